"""Checks that reads were enriched for the targets that they are counted on."""

import logging

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import _core
from depthcall.errors import InputError

_logger = logging.getLogger(__name__)

# A captured target has at least this many times the depth elsewhere. Real kits give thirty times or more.
_LEAST_ENRICHMENT = 3
# The share of the targets that must be captured. With the right BED, only some in a hundred are not.
_LEAST_CAPTURED = 0.5
# The share of the targets that is captured in any usual library, a female's lack of Y included.
_USUALLY_CAPTURED = 0.8
# The least share of a usual library's fragments that lies on target.
_USUALLY_ON_TARGET = 0.05


def check_fit(
    pieces: pl.DataFrame,
    fragments: NDArray[np.uint32],
    counted: int,
    contigs: pl.DataFrame,
    names: tuple[str, str],
) -> None:
    """Raise unless most `pieces` have far more `fragments` than the rest of the genome has of the `counted`.

    Contigs with nothing on target are not judged, as a file may hold part of a genome. `names` are those of
    the reads and of the targets.
    """
    source, bed = names
    reach = pl.col("end") - pl.col("start") + _core.FRAGMENT_BASES
    judged = pieces.select("chrom", reach=reach, fragments=fragments).filter(
        pl.col("fragments").max().over("chrom") > 0
    )
    on_target = int(fragments.sum(dtype=np.int64))
    bases = int(contigs.join(judged, "chrom", how="semi")["length"].sum())
    elsewhere = (counted - on_target) / max(bases - int(judged["reach"].sum()), bases / 2, 1)
    captured = int((judged["fragments"] > _LEAST_ENRICHMENT * elsewhere * judged["reach"]).sum())
    share = captured / max(len(judged), 1)
    found = (
        f"{share:.0%} of the targets in {bed} are deeper than the rest of the genome in {source}, and "
        f"{on_target / counted:.1%} of its fragments lie on them"
    )
    if share < _LEAST_CAPTURED:
        raise InputError(
            f"the reads do not fit the targets: only {found}.",
            "give the BED of this library's kit, for the build that the reads were aligned to. For a whole "
            "genome, leave out --targets.",
        )
    if share < _USUALLY_CAPTURED or on_target < _USUALLY_ON_TARGET * counted:
        _logger.warning("%s. Check that the BED is that of this library's kit.", found)
