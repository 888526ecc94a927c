"""Which sites are heterozygous, how their reads stray, and whether they are all one person's."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from depthcall.bulk.alleles.sites import Sites
from depthcall.bulk.scale.levels import find_levels
from depthcall.bulk.signal.sample import Sample
from depthcall.errors import InputError
from depthcall.genome.axis import Flags, Floats, Ints
from depthcall.genome.contigs import match_names
from depthcall.inputs.depth.values import Depth
from depthcall.model.alleles import FRACTIONS, AlleleCounts, AlleleModel, fit_allele_model

_logger = logging.getLogger(__name__)

# Share of a homozygous site's reads that may show the other allele, in a normal with a trace of tumour.
_STRAY_READS = 0.03
# Log-odds of one genotype against the other that a normal's reads need to settle it.
_CLEAR_GENOTYPE = 3.0
# Share of the normal's heterozygous sites that are so in its own tumour, at least. A stranger has under half.
_SAME_PERSON = 0.8
# Heterozygous sites that a sample needs.
_FEWEST_SITES = 10
# Sites on which copy-neutral breakpoints are sought for the fit of the model.
_SAMPLED_SITES = 60_000
# Reads, and the alternative allele's share of them, that show a site to be homozygous with no normal.
_DEEP_SITE, _HOMOZYGOUS_SHARE = 20, 0.8
# Minor allele fraction above which a segment's heterozygous sites cannot pass for homozygous.
_NEARLY_BALANCED = 0.43
# Homozygous sites that it takes to measure the reads of another person.
_FEWEST_HOMOZYGOUS = 50
# Share of a stranger's reads with the reference allele, at sites where the sample has only the alternative.
_STRANGERS_REFERENCE = 1 / 3
# Contamination above which there is a warning. Errors in long reads can pass for nearly this much.
_CONTAMINATED = 0.04


class Alleles(NamedTuple):
    """Allele counts by site or by bin, and their name in messages."""

    table: pl.DataFrame
    source: str


def alleles_of(depth: Depth, normal: Depth | None, source: str) -> Alleles | None:
    """Return the sample's counts, beside those of its normal if both are by site and the table has none."""
    table, other = depth.alleles, None if normal is None else normal.alleles
    if table is None:
        return None
    if other is not None and "normal_ref_count" not in table and "pos" in table and "pos" in other:
        names = match_names(other["chrom"].unique(), table["chrom"].unique())
        chrom = pl.col("chrom").replace_strict(names, default=None, return_dtype=pl.String)
        theirs = other.select(chrom, "pos", normal_ref_count="ref_count", normal_alt_count="alt_count")
        table = table.join(theirs, on=["chrom", "pos"], how="left", maintain_order="left")
    return Alleles(table, source)


def find_sites(sample: Sample, given: Alleles) -> Sites:
    """Return the sites that count, with their model.

    Raises
    ------
    InputError
        If next to no site is heterozygous.
    """
    alleles, source = given
    cuts = _cuts(sample, None)
    position, counts, normal = _on_axis(sample, alleles)
    notes: list[str] = []
    if "pos" not in alleles:
        sites = _fitted(Sites(position, counts, AlleleModel(), True), cuts, ["overdispersion"], source)
        return _refitted(replace(sites, is_genotyped=False), sample)

    names = ["heterozygous", "bias", "overdispersion", *(["switch"] if (counts.phase >= 0).any() else [])]
    if normal is not None:
        odds = _heterozygous_odds(*normal)
        kept = np.flatnonzero(odds > _CLEAR_GENOTYPE)
        sites = _fitted(Sites(position[kept], counts.take(kept), AlleleModel(), True), cuts, names, source)
        is_alternative = (odds < -_CLEAR_GENOTYPE) & (normal[1] > normal[0])
        if sites.model.heterozygous < _SAME_PERSON:
            notes.append(
                f"only {sites.model.heterozygous:.0%} of the normal's heterozygous sites are so in the sample, so "
                "it is of another person. Its genotypes are not used; check that the two files belong together."
            )
    if normal is None or notes:
        is_alternative = counts.alternative > _HOMOZYGOUS_SHARE * (counts.reference + counts.alternative)
        is_reference = counts.reference > _HOMOZYGOUS_SHARE * (counts.reference + counts.alternative)
        share = (is_alternative.sum() + 1) / (is_alternative.sum() + is_reference.sum() + 2)
        sites = _fitted(
            Sites(position, counts, AlleleModel(alternative_share=share), False), cuts, names, source
        )
        is_alternative &= (counts.reference + counts.alternative >= _DEEP_SITE) & _is_balanced(sites, cuts)

    if is_alternative.sum() >= _FEWEST_HOMOZYGOUS:
        reference, alternative = (int(reads[is_alternative].sum()) for reads in counts[:2])
        stray = reference / (reference + alternative)
        sites = replace(sites, contamination=round(min(stray / _STRANGERS_REFERENCE, 1), 4))
        if stray / _STRANGERS_REFERENCE > _CONTAMINATED:
            sites = replace(sites, model=replace(sites.model, error=min(stray, 1 - _HOMOZYGOUS_SHARE)))
            notes.append(
                f"{stray:.1%} of the reads at homozygous sites show the other allele, so the sample seems "
                f"contaminated: about {sites.contamination:.0%} of it is another person's, and counts as normal cells."
            )
    for text in notes:
        _logger.warning("%s", text)
    return _refitted(replace(sites, notes=tuple(notes)), sample)


def _on_axis(
    sample: Sample, alleles: pl.DataFrame
) -> tuple[Ints, AlleleCounts, tuple[Floats, Floats] | None]:
    """The sites with reads where normal cells have two copies, their counts, and any normal's counts."""
    if "pos" in alleles:
        place, columns = pl.col("pos").cast(pl.Int64) - 1, ["ref_count", "alt_count"]
    else:
        place, columns = (pl.col("start").cast(pl.Int64) + pl.col("end")) // 2, ["a_count", "b_count"]
    position = sample.regions.axis.positions(alleles.select("chrom", start=place, end=place))[0]
    reference, alternative = (alleles[name].cast(pl.UInt32).to_numpy() for name in columns)
    kept = np.flatnonzero(sample.regions.callable.holds(position) & (reference + alternative > 0))
    kept = kept[sample.is_ordinary(position[kept])]
    kept = kept[np.argsort(position[kept], kind="stable")]
    phase = (
        alleles["phase"].cast(pl.Int8).fill_null(-1).to_numpy()
        if "phase" in alleles
        else np.full(len(alleles), -1, np.int8)
    )
    normal = None
    if "normal_ref_count" in alleles:
        first, second = (
            alleles[f"normal_{name}"].fill_null(0).to_numpy()[kept].astype(np.float32) for name in columns
        )
        normal = first, second
    return position[kept], AlleleCounts(reference, alternative, phase).take(kept), normal


def _heterozygous_odds(reference: Floats, alternative: Floats) -> Floats:
    """The log-odds of each site in a normal, against the likelier homozygous genotype."""
    fewer, more = np.minimum(reference, alternative), np.maximum(reference, alternative)
    return np.asarray(fewer * np.log(0.5 / _STRAY_READS) + more * np.log(0.5 / (1 - _STRAY_READS)))


def _fitted(sites: Sites, cuts: Ints, names: list[str], source: str) -> Sites:
    counts = sites.counts
    if np.count_nonzero(_heterozygous_odds(counts.reference, counts.alternative) > 0) < _FEWEST_SITES and (
        len(sites.position) < _FEWEST_SITES or not sites.is_genotyped
    ):
        raise InputError(
            f"{source} has fewer than {_FEWEST_SITES} heterozygous sites where the sample can be called.",
            "give the person's germline SNVs or a population's common ones, on the build of the reads.",
        )
    return _fitted_between(sites, cuts, names)


def _refitted(sites: Sites, sample: Sample) -> Sites:
    """A change of alleles at even depth passes for overdispersion, until a sample of the sites has shown it."""
    kept = np.arange(0, len(sites.position), -(-len(sites.position) // _SAMPLED_SITES))
    sampled = replace(sites, position=sites.position[kept], counts=sites.counts.take(kept))
    return _fitted_between(sites, _cuts(sample, sampled), ["overdispersion"])


def _cuts(sample: Sample, sites: Sites | None) -> Ints:
    return np.union1d(find_levels(sample, sites).cuts, sample.regions.parts.start)


def _fitted_between(sites: Sites, cuts: Ints, names: list[str]) -> Sites:
    bounds = np.unique([0, *np.searchsorted(sites.position, cuts), len(sites.position)])
    return replace(sites, model=fit_allele_model(sites.model, sites.counts, bounds, names))


def _is_balanced(sites: Sites, cuts: Ints) -> Flags:
    curves = sites.log_likelihoods(cuts, np.append(cuts[1:], np.iinfo(np.int64).max))
    is_balanced = FRACTIONS[curves.argmax(axis=1)] > _NEARLY_BALANCED
    return np.asarray(is_balanced[np.searchsorted(cuts, sites.position, "right") - 1])
