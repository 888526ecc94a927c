"""Finds the sex chromosomes, and the copies that a normal cell has of each part of the genome."""

import polars as pl

from depthcall.errors import UsageError
from depthcall.genome.contigs import match_names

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
_REGION_SCHEMA = pl.Schema({"chrom": pl.String, "start": pl.Int64, "end": pl.Int64})


def sex_chromosomes(contigs: pl.DataFrame) -> tuple[str | None, str | None]:
    """Return the names of X and Y among ``chrom``, or None for one that is missing.

    An X beside IX or XI, as in yeast, is the tenth chromosome.
    """
    found = match_names(["X", "Y", "IX", "XI"], _lettered(contigs))
    is_numeral = "IX" in found or "XI" in found
    return None if is_numeral else found.get("X"), found.get("Y")


def pseudoautosomal(contigs: pl.DataFrame) -> pl.DataFrame:
    """Return ``chrom start end`` of the regions that X and Y share, if ``chrom length`` is a known build."""
    names = [name for name in sex_chromosomes(contigs) if name is not None]
    lengths = contigs.filter(pl.col("chrom").is_in(names)).select("chrom", "length")
    regions = [(name, *region) for name, length in lengths.iter_rows() for region in _PARS.get(length, [])]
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
    x, y = sex_chromosomes(contigs)
    birds = match_names(["Z", "W"], _lettered(contigs))
    z, w = birds.get("Z"), birds.get("W")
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


def _lettered(contigs: pl.DataFrame) -> pl.Series:
    """The names that may be a sex chromosome's. Matching all of 100,000 scaffolds would take seconds."""
    names = contigs["chrom"].cast(pl.String)
    return names.filter(names.str.contains(r"(?i)^(chr)?[ixyzw]{1,2}$|nc_00002[34]"))
