"""The choices that a user can make for a bulk call."""

from dataclasses import dataclass

import numpy as np

from depthcall import _core
from depthcall.bulk.scale.search import MIN_PURITY
from depthcall.errors import UsageError
from depthcall.model.ploidy import ploidy_bounds

MAX_GIVEN_SPREAD = 10
"""The highest σ or γ that may be given, in median depths. The table's cost grows with their square."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `call_bulk` that are not files. They are checked before any long work."""

    ploidy: float | None = None
    ploidy_range: tuple[float, float] | None = None
    purity: float | None = None
    germline: bool = False
    solution: int | None = None
    sex: str | None = None
    min_length: int | None = None
    search: str = "network"
    as_published: bool = False
    jump_prior: float | None = None
    depth_per_copy: float | None = None
    sigma: float | None = None
    gamma: float | None = None
    max_copy_number: int | None = None

    def __post_init__(self) -> None:
        ploidy_bounds(self.ploidy, self.ploidy_range)
        for name, low, high, advice in (
            ("purity", MIN_PURITY, 1, f"the share of tumour cells, from {MIN_PURITY} to 1"),
            ("solution", 1, np.inf, "a rank from solutions.parquet, which starts at 1"),
            ("min_length", 1, 10**9, "a number of bases from 1 to 1,000,000,000"),
            ("jump_prior", -1e9, 0, "a natural logarithm, at most 0"),
            ("depth_per_copy", 1e-6, 1e9, "a depth above 0"),
            ("sigma", 0, 1e8, "a standard deviation, at least 0"),
            ("gamma", 0, 1e4, "a standard deviation, from 0 to 10,000"),
            ("max_copy_number", 1, _core.MAX_STATES - 1, f"a number from 1 to {_core.MAX_STATES - 1}"),
        ):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise UsageError(f"{_flag(name)} is {value}, which is out of range.", f"give {advice}.")
        if self.search not in ("network", "scan"):
            raise UsageError(f"the search is {self.search!r}.", 'give "network" or "scan".')
        if self.sex not in ("female", "male", None):
            raise UsageError(f"the sex is {self.sex!r}.", 'give "female" or "male".')
        for name in ("sigma", "gamma", "max_copy_number"):
            if getattr(self, name) is not None and not self.as_published:
                raise UsageError(
                    f"{_flag(name)} belongs to the published table, which the default model does not use.",
                    "add --as-published, or leave it out.",
                )
        if self.depth_per_copy is not None and (self.ploidy, self.ploidy_range) != (None, None):
            raise UsageError("--depth-per-copy already fixes the ploidy.", "give only one of the two.")
        if self.germline and self.purity not in (None, 1):
            raise UsageError(
                "a germline sample has no tumour, and so no purity.", "leave out --purity or --germline."
            )
        if self.germline and self.ploidy is not None and self.ploidy % 1:
            raise UsageError(
                f"an organism cannot have a ploidy of {self.ploidy:g}.",
                "give a whole number with --germline.",
            )

    @property
    def is_germline(self) -> bool:
        """Whether the sample is known to hold no tumour, as a haploid one is."""
        return self.germline or (self.ploidy == 1 and self.purity in (None, 1))

    @property
    def is_anchored(self) -> bool:
        """Whether the user has said which multiple of the levels is meant."""
        return (self.ploidy, self.ploidy_range, self.depth_per_copy) != (None, None, None)

    @property
    def baseline(self) -> int:
        """The copies that the organism's normal cells have of an autosome."""
        return round(self.ploidy or 2) if self.is_germline else 2

    def check_spreads(self, median_depth: float) -> None:
        """Raise if a given σ or γ is far too wide for the sample."""
        limit = MAX_GIVEN_SPREAD * max(median_depth, 1)
        for name in ("sigma", "gamma"):
            if (value := getattr(self, name)) is not None and value > limit:
                raise UsageError(
                    f"{_flag(name)} is {value:g}, but the median depth is only {median_depth:.3g}.",
                    f"give at most {limit:.0f}, or leave it out to have it fitted.",
                )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
