"""Recognises a genome build from its chromosomes' lengths, and gives its centromeres, arms and bands."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from depthcall.genome import assemblies
from depthcall.genome.contigs import match_names

# Chromosomes that must end near a build's, when none ends exactly with it. One or two could be chance.
_FEWEST_NEAR = 3
# Bins that may be missing from a chromosome's end: the partial one, and one that was dropped as unmappable.
_MISSING_BINS = 2
# Share of a chromosome, at its end, that may have no reads: about 150 kb of telomere and repeats in a human.
_UNREAD_SHARE = 0.001
# Contigs, the longest first, among which the chromosomes are sought. Known builds have at most 25.
_LONGEST_CONTIGS = 200
# Bases beside heterochromatin that are mostly segmental duplications.
_FLANK = 1_000_000


@dataclass(frozen=True, eq=False)
class Build:
    """A known genome build. Its frames hold the chromosomes that the sample has, under the sample's names.

    Attributes
    ----------
    name
        Such as ``GRCh38``.
    chromosomes
        UCSC's name for each of the sample's chromosomes.
    """

    name: str
    chromosomes: dict[str, str]

    @property
    def ucsc_name(self) -> str:
        """Such as ``hg38``."""
        return assemblies.UCSC_NAMES[self.name]

    @property
    def lengths(self) -> dict[str, int]:
        """The true length of each chromosome."""
        lengths = assemblies.chromosome_lengths(self.name)
        return {own: lengths[name] for own, name in self.chromosomes.items()}

    @cached_property
    def cytobands(self) -> pl.DataFrame:
        """``chrom start end name stain``, with names such as ``p36.33``. Empty but for human builds."""
        names = pl.DataFrame({"own": list(self.chromosomes), "chrom": list(self.chromosomes.values())})
        bands = names.join(assemblies.cytobands(self.name), "chrom", maintain_order="left_right")
        return bands.drop("chrom").rename({"own": "chrom"})

    @cached_property
    def centromeres(self) -> pl.DataFrame:
        """``chrom start end`` of each chromosome's centromeric bands."""
        return _spans(self.cytobands.filter(stain="acen"), "chrom")

    @cached_property
    def pericentromeres(self) -> pl.DataFrame:
        """``chrom start end`` of centromeres and heterochromatin, with their flanks. Rows may overlap."""
        bands = self.cytobands.filter(pl.col("stain").is_in(["acen", "gvar", "stalk"]))
        return bands.select("chrom", (pl.col("start") - _FLANK).clip(0), pl.col("end") + _FLANK)

    @cached_property
    def arms(self) -> pl.DataFrame:
        """``chrom start end arm``, where `arm` is ``p`` or ``q``. The two meet within the centromere."""
        arms = _spans(self.cytobands.with_columns(arm=pl.col("name").str.head(1)), "chrom", "arm")
        return arms.select("chrom", "start", "end", "arm")


def recognise_build(contigs: pl.DataFrame, *, bin_size: int | None = None) -> Build | None:
    """Return the one known build that ``chrom length`` fits best, or None.

    Parameters
    ----------
    bin_size
        Give it if the lengths are only where the data end, which is 1 for depth by base. The last bin may
        then hang over a chromosome's end or stop short of it, and several chromosomes have to agree.
    """
    longest = contigs.drop_nulls("length").sort("length", descending=True, maintain_order=True)
    kept = contigs.join(longest.head(_LONGEST_CONTIGS), "chrom", how="semi", maintain_order="left")
    ends: dict[str, int] = dict(kept.select("chrom", "length").iter_rows())
    fits = [fit for name in assemblies.UCSC_NAMES if (fit := _fit(name, ends, bin_size))]
    fits.sort(key=lambda fit: fit[0], reverse=True)
    return fits[0][1] if len(fits) == 1 or (fits and fits[0][0] > fits[1][0]) else None


def with_true_lengths(contigs: pl.DataFrame, *, bin_size: int) -> pl.DataFrame:
    """Return ``chrom length``, where the data end, with the lengths of its build if that is known."""
    build = recognise_build(contigs, bin_size=bin_size)
    if build is None:
        return contigs
    true = pl.col("chrom").cast(pl.String).replace_strict(build.lengths, default=None, return_dtype=pl.Int64)
    return contigs.with_columns(length=pl.coalesce(true, "length"))


def _fit(name: str, ends: dict[str, int], bin_size: int | None) -> tuple[tuple[int, int, int], Build] | None:
    """Return how many chromosomes end where the build's do, near there, and alike, if the build fits."""
    lengths = assemblies.chromosome_lengths(name)
    matched = match_names(ends, lengths)
    shortfalls = {own: lengths[other] - ends[own] for own, other in matched.items()}
    exact = [own for own, shortfall in shortfalls.items() if shortfall == 0]
    if bin_size is None:
        # A reference may take chromosomes from elsewhere, as T2T's first versions took GRCh38's Y.
        return ((len(exact), 0, 0), Build(name, {own: matched[own] for own in exact})) if exact else None
    if not matched or min(shortfalls.values()) <= -bin_size:
        return None
    near = sum(
        shortfall < _MISSING_BINS * bin_size + _UNREAD_SHARE * ends[own]
        for own, shortfall in shortfalls.items()
    )
    if 2 * near <= len(matched) or (not exact and near < _FEWEST_NEAR):
        return None
    # One rule made every last bin, so the true build's shortfalls lie within a bin of each other.
    alike = max(sum(0 <= b - a < bin_size for b in shortfalls.values()) for a in shortfalls.values())
    return (len(exact), near, alike), Build(name, matched)


def _spans(bands: pl.DataFrame, *by: str) -> pl.DataFrame:
    return bands.group_by(by, maintain_order=True).agg(pl.col("start").min(), pl.col("end").max())
