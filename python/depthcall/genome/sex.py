"""Finds the sex chromosomes, and the copies that a normal cell has of each part of the genome."""

import logging
import re

import numpy as np
import polars as pl

from depthcall.errors import UsageError
from depthcall.genome.axis import Flags, Floats
from depthcall.genome.contigs import list_names, match_names

_logger = logging.getLogger(__name__)

# Y's level, as a share of X's, above which a sample is male. A woman's stray reads give about 0.01.
_MALE_Y_SHARE = 0.1
# X's level, as a share of the autosomes', below which most cells have one X.
_ONE_X_LEVEL = 0.7

# A chromosome's length identifies its build, whatever it is named.
_PARS = {
    155_270_560: [(60_000, 2_699_520), (154_931_043, 155_260_560)],  # GRCh37 X
    59_373_566: [(10_000, 2_649_520), (59_034_049, 59_363_566)],  # GRCh37 Y
    156_040_895: [(10_000, 2_781_479), (155_701_382, 156_030_895)],  # GRCh38 X
    57_227_415: [(10_000, 2_781_479), (56_887_902, 57_217_415)],  # GRCh38 Y
    154_259_566: [(0, 2_394_410), (153_925_834, 154_259_566)],  # T2T-CHM13v2 X
    62_460_029: [(0, 2_458_320), (62_122_809, 62_460_029)],  # T2T-CHM13v2 Y
    171_031_299: [(169_969_758, 170_931_299)],  # GRCm38 X
    91_744_698: [(90_745_844, 91_644_698)],  # GRCm38 Y
    169_476_592: [(168_752_754, 169_376_592)],  # GRCm39 X
    91_455_967: [(90_757_113, 91_355_967)],  # GRCm39 Y
}
_LETTER_OR_ACCESSION = re.compile(r"(?i)(chr)?[ixyzw]{1,2}|[a-z]{2}_?\d{6}(\.\d+)?")
_PREFIXED = re.compile(r"(?i)(?:[^a-z0-9]|chr|chromosome)(ix|xi|[xyzw])$")
# Contigs, the longest first, among which the sex chromosomes are sought. Matching 100,000 would take seconds.
_MOST_NAMED = 5000
_REGION_SCHEMA = pl.Schema({"chrom": pl.String, "start": pl.Int64, "end": pl.Int64})


def infer_sex(x: Floats, y: Floats) -> tuple[Flags, Flags]:
    """Return whether each sample is male, and whether its sex is in doubt.

    Only Y makes a male. One X with no Y is in doubt, since a tumour may have lost either.

    Parameters
    ----------
    x, y
        The median levels outside the pseudoautosomal regions, where the autosomes have 1. NaN is unknown.
    """
    # Stray reads on Y come from X and from the autosomes, so a lost X does not take them all away.
    is_male = y > _MALE_Y_SHARE * np.where(np.isnan(x), 1, np.maximum(x, 0.5))
    return is_male, ~is_male & ~(x >= _ONE_X_LEVEL)


def warn_if_unusable(contigs: pl.DataFrame, sex: str | None) -> list[str]:
    """Log and return a warning if `sex` is stated, but no contig of ``chrom`` is a sex chromosome."""
    if sex is None or _sex_contigs(contigs):
        return []
    text = (
        f"--sex {sex} changes nothing, since no X, Y, Z or W is among "
        f"{list_names(contigs['chrom'].to_list())}. Rename them, or leave them out with --exclude."
    )
    _logger.warning("%s", text)
    return [text]


def has_sex_chromosomes(contigs: pl.DataFrame) -> bool:
    """Return whether ``chrom`` has an X, Y, Z or W, which marks a diploid organism."""
    return bool(_sex_contigs(contigs))


def sex_chromosomes(contigs: pl.DataFrame) -> tuple[str | None, str | None]:
    """Return the names of X and Y among ``chrom``, or None for one that is missing."""
    found = _sex_contigs(contigs)
    return found.get("X"), found.get("Y")


def pseudoautosomal(contigs: pl.DataFrame) -> pl.DataFrame:
    """Return ``chrom start end`` of the regions that X and Y share, if ``chrom length`` is a known build."""
    names = [name for name in sex_chromosomes(contigs) if name is not None]
    lengths = [row for row in contigs[["chrom", "length"]].rows() if row[0] in names] if names else []
    regions = [(name, *region) for name, length in lengths for region in _PARS.get(length, [])]
    return pl.DataFrame(regions, schema=_REGION_SCHEMA, orient="row")


def normal_copies(contigs: pl.DataFrame, sex: str | None, *, autosomal: int = 2) -> pl.DataFrame:
    """Return ``chrom start end copies`` of a cell with no event, tiling each of ``chrom length`` in order.

    A male's pseudoautosomal regions count on X, where aligners put their reads when Y's are masked.

    Parameters
    ----------
    sex
        ``"female"`` or ``"male"``. With None, the sex chromosomes are like the others.
    autosomal
        The copies of the other chromosomes.
    """
    if sex not in ("female", "male", None):
        raise UsageError(f"the sex is {sex!r}.", 'give "female" or "male".')
    x, y, z, w = map(_sex_contigs(contigs).get, "XYZW")
    half = max(1, autosomal // 2)
    special = {"female": {y: 0, z: half, w: half}, "male": {x: half, y: half, w: 0}, None: {}}[sex]
    shared = pseudoautosomal(contigs).rows() if sex == "male" else []

    tiles = []
    for name, length in contigs.select("chrom", "length").iter_rows():
        copies, position = special.get(name, autosomal), 0
        for _, start, end in (region for region in shared if region[0] == name):
            tiles += [(name, position, start, copies), (name, start, end, autosomal if name == x else 0)]
            position = end
        tiles.append((name, position, length, copies))
    frame = pl.DataFrame(tiles, schema={**_REGION_SCHEMA, "copies": pl.Int64}, orient="row")
    return frame.filter(pl.col("start") < pl.col("end"))


def _sex_contigs(contigs: pl.DataFrame) -> dict[str, str]:
    """The contigs that are X, Y, Z or W: by name or accession, or else after a prefix, as in ``AgamP4_X``."""
    names = contigs["chrom"].cast(pl.String)
    if len(names) > _MOST_NAMED and "length" in contigs:
        names = names.gather(contigs["length"].fill_null(0).arg_sort(descending=True).head(_MOST_NAMED))
    letters = ["X", "Y", "Z", "W", "IX", "XI"]
    found = match_names(letters, filter(_LETTER_OR_ACCESSION.fullmatch, names.drop_nulls().to_list()))
    if not found:
        endings = [match for match in map(_PREFIXED.search, names.drop_nulls().to_list()) if match]
        found = {match[1].upper(): match.string for match in endings}
        found = found if len(found) == len(endings) else {}
    # An X beside IX or XI, as in yeast, is the tenth chromosome.
    is_numeral = "IX" in found or "XI" in found
    return {key: found[key] for key in "XYZW" if key in found and not (key == "X" and is_numeral)}
