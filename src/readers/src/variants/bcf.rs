//! BCF records.

use std::panic::{self, AssertUnwindSafe};

use noodles_bcf as bcf;
use noodles_vcf::Header;
use noodles_vcf::variant::record::samples::series::Value;
use noodles_vcf::variant::record::samples::series::value::Array;
use noodles_vcf::variant::record::samples::series::value::genotype::Phasing;
use noodles_vcf::variant::record::{AlternateBases as _, Filters as _};

use super::columns::{Sites, snv};
use crate::stream::fault::{Decoded, Fault};

/// A record starts with the sizes of its two parts.
pub fn take_record<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let sizes = bytes.first_chunk::<8>()?.as_chunks().0.iter().map(|&size| u32::from_le_bytes(size) as usize);
    bytes.split_off(..8 + sizes.sum::<usize>())
}

pub fn decode(mut bytes: &[u8], header: &Header, samples: &[usize], batch: &mut Sites) -> Decoded<()> {
    let mut record = bcf::Record::default();
    while let Some(stored) = take_record(&mut bytes) {
        // noodles trusts the types and sizes within a record.
        let decoded = panic::catch_unwind(AssertUnwindSafe(|| {
            match bcf::io::Reader::from(stored).read_record(&mut record) {
                Ok(1..) => Some(push(&record, header, samples, batch)),
                _ => None,
            }
        }));
        decoded.ok().flatten().ok_or_else(|| Fault::malformed("a record's fields do not fit it"))??;
    }
    if bytes.is_empty() { Ok(()) } else { Err(Fault::Truncated) }
}

fn push(record: &bcf::Record, header: &Header, samples: &[usize], batch: &mut Sites) -> Decoded<()> {
    let alternatives = record.alternate_bases();
    let bases = snv(record.reference_bases().as_ref(), alternatives.iter().map(Result::unwrap_or_default));
    let Some((position, bases)) = record.variant_start().transpose()?.zip(bases) else { return Ok(()) };
    let is_pass = record.filters().iter(header).all(|filter| matches!(filter, Ok("PASS")));
    batch.push(record.reference_sequence_name(header.string_maps())?, position.get(), bases, is_pass)?;
    let columns = record.samples()?;
    for (calls, &index) in batch.calls.iter_mut().zip(samples) {
        let value = |key: &str| columns.select(header, key)?.ok()?.get(header, index)??.ok();
        let genotype = match value("GT") {
            Some(Value::Genotype(alleles)) => alleles.iter().collect::<Result<Vec<_>, _>>()?,
            _ => Vec::new(),
        };
        let is_phased = matches!(genotype[..], [_, (_, Phasing::Phased)]);
        calls.push(genotype.iter().map(|&(allele, _)| allele), is_phased, |key| match value(key) {
            Some(Value::Integer(number)) => [Some(number), None],
            Some(Value::Array(Array::Integer(numbers))) => {
                let mut numbers = numbers.iter();
                [(); 2].map(|()| numbers.next()?.ok()?)
            }
            _ => [None; 2],
        });
    }
    Ok(())
}
