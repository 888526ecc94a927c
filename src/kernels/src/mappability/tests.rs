use super::scoring::Scoring;

#[test]
fn longer_reads_need_more_mismatches_to_be_told_apart() {
    // The most mismatches at which bwa 0.7 gave a MAPQ under 30.
    let mismatches = [36, 49, 75, 100, 150, 250, 500].map(|length| Scoring::new(length).mismatches());
    assert_eq!(mismatches, [1, 1, 2, 2, 2, 3, 4]);
}
