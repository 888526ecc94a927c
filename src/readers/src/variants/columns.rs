//! Sites and their calls as columns, whatever the format.

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::limits::MAX_CONTIGS;
use crate::stream::fault::{Decoded, Fault};
use crate::stream::records::Records;

/// The 1000 Genomes Project lists about 110 million SNVs, the rarest included.
const MAX_SITES: usize = 200_000_000;
/// Stands for a missing number.
const MISSING: i8 = -1;

/// Biallelic SNVs.
#[derive(Default)]
pub struct Sites {
    /// The contigs that have sites.
    pub names: IndexSet<String, RandomState>,
    /// Each site's index in `names`.
    pub contigs: Vec<u32>,
    /// Each site's position, from 1.
    pub positions: Vec<u32>,
    /// The reference and the alternative base, in upper case.
    pub bases: [Vec<u8>; 2],
    /// Whether `FILTER` is `PASS` or missing.
    pub is_pass: Vec<bool>,
    /// One for each chosen sample.
    pub calls: Vec<Calls>,
    lines: u64,
}

/// One sample at each site. A missing value is -1.
#[derive(Default)]
pub struct Calls {
    /// The reads of the reference and of the alternative allele.
    pub reads: [Vec<i32>; 2],
    /// 0 and 2 for the two homozygous genotypes, and 1 for a heterozygous one.
    pub alt_copies: Vec<i8>,
    /// The haplotype with the alternative allele, 0 or 1, where the genotype is heterozygous and phased.
    pub phase: Vec<i8>,
    /// `PS`.
    pub phase_sets: Vec<i32>,
}

/// The two bases of a biallelic SNV. The symbol for all unseen alleles, as in a gVCF, is no third allele.
pub(super) fn snv<'a>(reference: &[u8], mut alternatives: impl Iterator<Item = &'a str>) -> Option<[u8; 2]> {
    let (&[reference], &[alternative]) = (reference, alternatives.next()?.as_bytes()) else { return None };
    let bases = [reference, alternative].map(|base| base.to_ascii_uppercase());
    let is_snv = bases[0] != bases[1] && bases.iter().all(|base| b"ACGT".contains(base));
    (is_snv && alternatives.all(|other| matches!(other, "<*>" | "<NON_REF>" | "<X>"))).then_some(bases)
}

impl Sites {
    pub(super) fn push(
        &mut self,
        contig: &str,
        position: usize,
        bases: [u8; 2],
        is_pass: bool,
    ) -> Decoded<()> {
        let position = position.try_into().map_err(|_| Fault::past_limit("a site's position", u32::MAX))?;
        let same = self.contigs.last().copied().filter(|&last| self.names[last as usize] == contig);
        let contig = same.unwrap_or_else(|| self.number(contig));
        self.contigs.push(contig);
        self.positions.push(position);
        self.bases.iter_mut().zip(bases).for_each(|(column, base)| column.push(base));
        self.is_pass.push(is_pass);
        Ok(())
    }

    pub(super) fn append(&mut self, batch: &Self) -> Decoded<()> {
        let numbers: Vec<_> = batch.names.iter().map(|name| self.number(name)).collect();
        self.contigs.extend(batch.contigs.iter().map(|&contig| numbers[contig as usize]));
        self.positions.extend(&batch.positions);
        self.bases.iter_mut().zip(&batch.bases).for_each(|(column, more)| column.extend(more));
        self.is_pass.extend(&batch.is_pass);
        for (calls, more) in self.calls.iter_mut().zip(&batch.calls) {
            calls.reads.iter_mut().zip(&more.reads).for_each(|(column, more)| column.extend(more));
            calls.alt_copies.extend(&more.alt_copies);
            calls.phase.extend(&more.phase);
            calls.phase_sets.extend(&more.phase_sets);
        }
        if self.positions.len() > MAX_SITES {
            let cause = format!("the number of sites is past the limit of {MAX_SITES}");
            return Err(Fault::Refused(
                cause,
                "keep the common ones, as with `bcftools view -i 'AF > 0.01'`",
            ));
        }
        if self.names.len() > MAX_CONTIGS {
            return Err(Fault::past_limit("the number of contigs", MAX_CONTIGS));
        }
        Ok(())
    }

    fn number(&mut self, contig: &str) -> u32 {
        self.names.get_index_of(contig).unwrap_or_else(|| self.names.insert_full(contig.to_owned()).0) as u32
    }
}

impl Records for Sites {
    fn clear(&mut self) {
        *self = Self::default();
    }

    fn lines(&mut self) -> &mut u64 {
        &mut self.lines
    }
}

impl Calls {
    /// Adds a call. `genotype` has the index of each allele, and `numbers` gives the first two under a key.
    pub(super) fn push(
        &mut self,
        genotype: impl Iterator<Item = Option<usize>>,
        is_phased: bool,
        numbers: impl Fn(&str) -> [Option<i32>; 2],
    ) {
        let reads = match numbers("AD") {
            [Some(reference), Some(alternative)] => Some((reference, alternative)),
            // VarScan's AD is of the alternative allele alone.
            [Some(alternative), None] => numbers("RD")[0].zip(Some(alternative)),
            // Older releases of freebayes have these in its place.
            _ => numbers("RO")[0].zip(numbers("AO")[0]),
        };
        let reads = reads.filter(|&(reference, alternative)| reference >= 0 && alternative >= 0);
        let reads: [i32; 2] = reads.map_or([MISSING.into(); 2], Into::into);
        self.reads.iter_mut().zip(reads).for_each(|(column, reads)| column.push(reads));

        // How many alleles are the reference, the alternative and unknown, and the place of the alternative.
        let (mut alleles, mut place) = ([0usize; 3], 0);
        for (index, allele) in genotype.enumerate() {
            alleles[allele.map_or(2, |allele| allele.min(2))] += 1;
            place = if allele == Some(1) { index } else { place };
        }
        self.alt_copies.push(match alleles {
            [(1..), 0, 0] => 0,
            [(1..), (1..), 0] => 1,
            [0, (1..), 0] => 2,
            _ => MISSING,
        });
        self.phase.push(if is_phased && alleles == [1, 1, 0] { place as i8 } else { MISSING });
        self.phase_sets.push(numbers("PS")[0].unwrap_or(MISSING.into()));
    }
}
