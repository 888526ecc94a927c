"""The constants of the method that a user may set."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from depthcall.cells.layout import Layout
from depthcall.errors import UsageError

PUBLISHED_THRESHOLD = 5.0
"""The log-likelihood ratio that a breakpoint needs in Cell Ranger DNA."""

# The usable bases of a human genome.
_GENOME_BASES = 2_700_000_000
# Bases within which a cell's reads do not place a breakpoint.
_FINEST_BASES = 20_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See `call_cells` for each field."""

    as_published: bool = False
    min_mappability: float = 0.7
    window_reads: float = 200
    llr_threshold: float | None = None
    max_imputed: int = 500_000

    def __post_init__(self) -> None:
        for name, is_valid, expected in (
            ("min_mappability", 0 <= self.min_mappability < 1, "at least 0 and below 1"),
            ("window_reads", 1 <= self.window_reads < math.inf, "at least 1"),
            ("llr_threshold", self.llr_threshold is None or 0 < self.llr_threshold < math.inf, "above 0"),
            ("max_imputed", 0 <= self.max_imputed < math.inf, "at least 0"),
        ):
            if not is_valid:
                raise UsageError(f"{name} is {getattr(self, name)}.", f"give a number that is {expected}.")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Settings":
        """Return the settings among a run's options."""
        return cls(**{field.name: options[field.name] for field in fields(cls)})

    def penalty(self, layout: Layout) -> float:
        """Return the nats that a breakpoint costs: less than the log of its places, as a cell has many."""
        # Part of a genome is no richer in events than the whole, and finer bins place them no better.
        places = max(layout.bases[-1], _GENOME_BASES) / max(layout.bin_size, _FINEST_BASES)
        return self.llr_threshold or max(3.0, 0.7 * math.log(places))

    def search(self, layout: Layout) -> tuple[list[int], float, float]:
        """Return how to segment blocks. The largest LLR of noise grows with the log of their count."""
        threshold = self.llr_threshold or max(PUBLISHED_THRESHOLD, math.log(len(layout.block_edges)))
        return layout.block_contig_edges.tolist(), self.window_reads, threshold
