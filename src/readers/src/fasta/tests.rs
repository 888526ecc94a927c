use std::io::BufReader;
use std::path::Path;

use super::parse;

#[test]
fn where_chunks_end_does_not_matter() {
    let text = format!("\u{feff}>a first\r\nACgt\r\nNR\n\n>empty\n>b\nnn{}\n", "GATTACA".repeat(5_000));
    let whole = parse(Path::new("x.fa"), text.as_bytes()).unwrap();
    assert_eq!(whole.contigs, [("a".to_owned(), 6), ("b".to_owned(), 35_002)]);
    assert_eq!(whole.unknown, [4..6, 6..8]);
    assert_eq!(whole.words[0].map(|plane| plane & 0x1ff), [0b1_0000_0110, 0b1_0000_1100]);
    for size in [1, 2, 7, 64, 1_000] {
        assert_eq!(parse(Path::new("x.fa"), BufReader::with_capacity(size, text.as_bytes())).unwrap(), whole);
    }
}
