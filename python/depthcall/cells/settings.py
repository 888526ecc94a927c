"""The constants of the method that a user may set."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from depthcall.errors import UsageError

PUBLISHED_THRESHOLD = 5.0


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

    def threshold(self, bins: int) -> float:
        """Return the LLR that a breakpoint needs. The largest LLR of noise grows with the log of the bins."""
        if self.llr_threshold is not None:
            return self.llr_threshold
        return PUBLISHED_THRESHOLD if self.as_published else max(PUBLISHED_THRESHOLD, math.log(bins))
