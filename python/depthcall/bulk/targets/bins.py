"""What a targeted sample knows of each block, beyond what a whole genome does."""

from dataclasses import dataclass

import polars as pl

from depthcall.genome.axis import Flags, Floats


@dataclass(frozen=True)
class TargetBins:
    """Targets and the bins between them, in the order of the blocks. A weight is one over a variance.

    Attributes
    ----------
    sampling_share
        The share of a block's variance that comes from counting reads, and so shrinks less with its level.
    tail
        Degrees of freedom of the Student t that it follows in the normals. Infinite where they do not tell.
    room, odds
        Two factors of the odds of a breakpoint in the gap before it: from its length, and from its kind.
    is_controlled
        Whether a panel or a normal has taken out the bias of each gene.
    table
        `BulkRun.targets`.
    """

    is_target: Flags
    sampling_share: Floats
    tail: Floats
    table: pl.DataFrame
    room: Floats
    odds: Floats
    is_controlled: bool
