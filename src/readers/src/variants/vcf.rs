//! VCF records. Values are parsed as they stand, since headers often declare them wrongly or not at all.

use noodles_vcf as vcf;

use super::columns::{Sites, snv};
use crate::stream::fault::{Decoded, Fault};
use crate::stream::records::for_each_line;

pub fn decode(bytes: &[u8], samples: &[usize], batch: &mut Sites) -> Decoded<()> {
    let mut record = vcf::Record::default();
    for_each_line(bytes, batch, |line, batch| {
        if line.starts_with(b"#") {
            return Ok(());
        }
        vcf::io::Reader::new(line).read_record(&mut record).map_err(|_| {
            Fault::malformed(
                "expected the 8 or more fields of a VCF record in UTF-8, with a tab between each",
            )
        })?;
        let position =
            record.variant_start().transpose().map_err(|_| Fault::malformed("POS is not valid"))?;
        let bases = snv(record.reference_bases().as_bytes(), record.alternate_bases().as_ref().split(','));
        let Some((position, bases)) = position.zip(bases) else { return Ok(()) };
        let is_pass = matches!(record.filters().as_ref(), "" | "." | "PASS");
        batch.push(record.reference_sequence_name(), position.get(), bases, is_pass)?;
        let columns = record.samples();
        for (calls, &index) in batch.calls.iter_mut().zip(samples) {
            let sample = columns.get_index(index);
            let values = sample.as_ref().ok_or_else(|| Fault::malformed("a sample's column is missing"))?;
            let value = |key: &str| {
                let mut pairs = columns.keys().iter().zip(values.as_ref().split(':'));
                pairs.find_map(|(own, value)| (own == key).then_some(value)).unwrap_or_default()
            };
            let genotype = value("GT").trim_start_matches(['/', '|']);
            calls.push(
                genotype.split(['/', '|']).map(|allele| allele.parse().ok()),
                genotype.contains('|'),
                |key| {
                    let mut numbers = value(key).split(',');
                    [(); 2].map(|()| numbers.next()?.parse().ok())
                },
            );
        }
        Ok(())
    })
}
