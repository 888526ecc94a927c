"""Which sites are heterozygous, how their reads stray, and whether they are all one person's."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from depthcall.bulk.alleles.sites import LOCUS_LENGTH, Sites
from depthcall.bulk.scale.levels import find_levels
from depthcall.bulk.signal.sample import Sample
from depthcall.errors import InputError
from depthcall.genome.axis import Flags, Floats, Ints
from depthcall.genome.contigs import match_names
from depthcall.inputs.depth.values import Depth
from depthcall.model.alleles import AlleleCounts, AlleleModel, fit_allele_model

_logger = logging.getLogger(__name__)

# Share of a homozygous site's reads that may show the other allele, in a normal with a trace of tumour.
_STRAY_READS = 0.03
# Log-odds of one genotype against the other that a normal's reads need to settle it.
_CLEAR_GENOTYPE = 3.0
# Difference of the two alleles' shares that reference bias may give a heterozygous site, beyond chance.
_UNEVEN_SHARE = 0.1
# Share of the normal's heterozygous sites that are so in its own tumour, at least. A stranger has under half.
_SAME_PERSON = 0.8
# Heterozygous sites that a sample needs.
_FEWEST_SITES = 10
# Sites on which copy-neutral breakpoints are sought for the fit of the model.
_SAMPLED_SITES = 60_000
# Reads, and the alternative allele's share of them, that show a site to be homozygous with no normal.
_DEEP_SITE, _HOMOZYGOUS_SHARE = 20, 0.8
# Mean squared deviation from a half, in binomial variances, below which a segment's alleles are balanced.
_BALANCED_SQUARE = 2.0
# Multiple of the usual sites in a locus to which a crowded one is thinned. Paralogues make such crowds.
_CROWDED = 5
# Homozygous sites that it takes to measure the reads of another person.
_FEWEST_HOMOZYGOUS = 50
# Sites that look homozygous by chance, at most, for each heterozygous one. Some lists have no others.
_CHANCE_HOMOZYGOUS = 0.02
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
    cuts, (position, counts, normal) = _cuts(sample, None), _on_axis(sample, alleles)
    if "pos" not in alleles:
        return _refitted(_fitted(Sites(position, counts, AlleleModel(), False), cuts, [], source), sample)

    names = ["heterozygous", "bias", *(["switch"] if (counts.phase >= 0).any() else [])]
    notes = []
    if normal is not None:
        odds, depth = _heterozygous_odds(*normal), normal[0] + normal[1]
        # A paralogue's reads give a site a fraction of a quarter or a third, in every sample.
        is_even = np.abs(normal[0] - normal[1]) <= 3 * np.sqrt(depth) + _UNEVEN_SHARE * depth
        sites = Sites(position, counts, AlleleModel(), True).take((odds > _CLEAR_GENOTYPE) & is_even)
        stray = _stray_share(counts, (odds < -_CLEAR_GENOTYPE) & (normal[1] > normal[0]))
        sites = _fitted(sites, cuts, names, source)
        if sites.model.heterozygous < _SAME_PERSON:
            notes.append(
                f"only {sites.model.heterozygous:.0%} of the normal's heterozygous sites are so in the "
                "sample, so it is of another person. Its genotypes are not used; check both files."
            )
    if normal is None or notes:
        reads = counts.reference + counts.alternative
        is_reference, is_alternative = (own > _HOMOZYGOUS_SHARE * reads for own in counts[:2])
        is_middle = ~is_reference & ~is_alternative & (reads >= _DEEP_SITE)
        is_clear = (reads >= _DEEP_SITE) & _is_balanced(position, counts, is_middle, cuts)
        has_homozygous = (is_alternative & is_clear).sum() > _CHANCE_HOMOZYGOUS * (is_middle & is_clear).sum()
        stray = _stray_share(counts, is_alternative & is_clear) if has_homozygous else None
        share = (is_alternative.sum() + 1) / (is_alternative.sum() + is_reference.sum() + 2)
        model = AlleleModel(alternative_share=share, error=max(stray or 0, AlleleModel.error))
        sites = _fitted(Sites(position, counts, model, False), cuts, names, source)

    contamination = None if stray is None else round(min(stray / _STRANGERS_REFERENCE, 1), 4)
    if stray is not None and stray / _STRANGERS_REFERENCE > _CONTAMINATED:
        sites = replace(sites, model=replace(sites.model, error=min(stray, 1 - _HOMOZYGOUS_SHARE)))
        notes.append(
            f"{stray:.1%} of the reads at homozygous sites show the other allele, so the sample seems "
            f"contaminated: about {contamination:.0%} of it is another person's, and counts as normal cells."
        )
    for text in notes:
        _logger.warning("%s", text)
    return _refitted(replace(sites, contamination=contamination, notes=tuple(notes)), sample)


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
    """The sites, thinned where they crowd, with the likeliest values of `names` and of the overdispersion."""
    odds = _heterozygous_odds(*(reads.astype(np.float32) for reads in sites.counts[:2]))
    if (len(odds) if sites.is_genotyped else np.count_nonzero(odds > 0)) < _FEWEST_SITES:
        raise InputError(
            f"{source} has fewer than {_FEWEST_SITES} heterozygous sites where the sample can be called.",
            "give the person's germline SNVs or a population's common ones, on the build of the reads.",
        )
    _, first, sizes = np.unique(sites.position // LOCUS_LENGTH, return_index=True, return_counts=True)
    strides = np.repeat(np.ceil(sizes / (_CROWDED * np.median(sizes))).astype(np.int64), sizes)
    sites = sites.take((np.arange(len(odds)) - np.repeat(first, sizes)) % strides == 0)
    return _fitted_between(sites, cuts, [*names, "overdispersion"])


def _refitted(sites: Sites, sample: Sample) -> Sites:
    """A change of alleles at even depth passes for overdispersion, until some sites have shown it."""
    sampled = sites.take(np.arange(len(sites.position)) % -(-len(sites.position) // _SAMPLED_SITES) == 0)
    return _fitted_between(sites, _cuts(sample, sampled), ["overdispersion"])


def _cuts(sample: Sample, sites: Sites | None) -> Ints:
    return np.union1d(find_levels(sample, sites).cuts, sample.regions.parts.start)


def _fitted_between(sites: Sites, cuts: Ints, names: list[str]) -> Sites:
    bounds = np.unique([0, *np.searchsorted(sites.position, cuts), len(sites.position)])
    return replace(sites, model=fit_allele_model(sites.model, sites.counts, bounds, names))


def _stray_share(counts: AlleleCounts, is_alternative: Flags) -> float | None:
    """The share of reference reads at sites that have only the alternative allele, if there are enough."""
    reference, alternative = (int(reads[is_alternative].sum()) for reads in counts[:2])
    return reference / (reference + alternative) if is_alternative.sum() >= _FEWEST_HOMOZYGOUS else None


def _is_balanced(position: Ints, counts: AlleleCounts, is_middle: Flags, cuts: Ints) -> Flags:
    """Whether each site lies between `cuts` whose heterozygous sites cannot pass for homozygous ones."""
    segment = np.searchsorted(cuts, position)
    reference, alternative = (reads.astype(np.float32) for reads in counts[:2])
    squares = np.bincount(segment, is_middle * (reference - alternative) ** 2 / (reference + alternative))
    return np.asarray((squares < _BALANCED_SQUARE * np.bincount(segment, is_middle))[segment])
