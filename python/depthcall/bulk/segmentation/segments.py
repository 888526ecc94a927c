"""Segments with breakpoints at any base, and the model that they are scored by."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from depthcall.bulk.alleles.sites import Sites
from depthcall.bulk.scale.solutions import Scale
from depthcall.bulk.segmentation.levels import Path
from depthcall.bulk.signal.blocks import Blocks
from depthcall.bulk.signal.sample import Sample
from depthcall.bulk.signal.steps import BreakpointPrior, Steps
from depthcall.genome.axis import Flags, Floats, Ints, Stretches
from depthcall.model.noise import Noise
from depthcall.model.rescoring import CopyScale

CONTIG_PRIOR = -5.0
"""The log-odds that a contig starts one copy above the rest of the genome."""
LOG_LENGTH_RANGE = 9
"""The log of the longest event over the shortest. Lengths are about evenly spread on that scale."""

# Copies above the typical level up to which real depth tells each whole number from the next.
_DENSE_STATES = 10


@dataclass(frozen=True)
class Segments:
    """Segments in the order of the axis. They run through what is uncallable, which is cut out last.

    Attributes
    ----------
    copies
        The copy number whose level a segment has. It is a fraction in a subclone.
    is_first
        Whether a segment starts its run. Each other starts with a breakpoint, which the next three describe.
    low, high
        The interval for the start.
    step
        The index of the step at the start, or -1.
    """

    start: Ints
    end: Ints
    copies: Floats | Ints
    is_first: Flags
    low: Ints
    high: Ints
    step: Ints

    def __len__(self) -> int:
        return len(self.start)

    @property
    def is_last(self) -> Flags:
        return np.roll(self.is_first, -1)

    @classmethod
    def exact(cls, start: Ints, end: Ints, copies: Floats | Ints, is_first: Flags) -> Self:
        return cls(start, end, copies, is_first, start, start, np.full(len(start), -1))

    @classmethod
    def of_path(cls, path: Path, blocks: Blocks, copy_numbers: Floats | Ints) -> Self:
        first = path.bounds[:-1]
        start, end = blocks.start[first], blocks.end[path.bounds[1:] - 1]
        whole = cls.exact(start, end, copy_numbers[path.state], np.isin(first, blocks.runs))
        return whole.with_starts(start)

    def with_starts(self, start: Ints) -> Self:
        """Return the segments with their breakpoints moved."""
        return replace(self, start=start, end=np.where(self.is_last, self.end, np.roll(start, -1)))

    def cut(self, positions: Ints) -> Self:
        """Return the segments split at those of `positions` that lie inside one."""
        start = Stretches(self.start, self.end).cut(positions).start
        source = np.searchsorted(self.start, start, "right") - 1
        is_old = start == self.start[source]
        low, high = (np.where(is_old, bound[source], start) for bound in (self.low, self.high))
        is_first, step = is_old & self.is_first[source], np.where(is_old, self.step[source], -1)
        return type(self)(
            start, self.end[source], self.copies[source], is_first, low, high, step
        ).with_starts(start)

    def starting_at(self, kept: Ints) -> Self:
        """Return the segments with only the `kept` starts, which include the first of every run."""
        columns = {field.name: getattr(self, field.name)[kept] for field in fields(self)}
        return type(self)(**columns | {"end": self.end[np.append(kept[1:], len(self)) - 1]})

    def absorbed(self, short: Ints, goes_right: Flags) -> Self:
        """Return the segments with each of `short` made part of its neighbour on one side."""
        copies = self.copies.copy()
        copies[short[goes_right]] = copies[short[goes_right] + 1]
        return replace(self, copies=copies).starting_at(np.delete(np.arange(len(self)), short + goes_right))

    def means(self, blocks: Blocks) -> tuple[Floats, Floats]:
        """Return each segment's mean corrected depth, and its weight."""
        mean, weight = blocks.means(*blocks.within(self.start, self.end))
        return mean, np.where(
            self.end - self.start < blocks.size, np.minimum(weight, self.end - self.start), weight
        )


@dataclass(frozen=True)
class Model:
    """All that has been fitted to a sample.

    Attributes
    ----------
    main_copies
        The copy number of the typical depth.
    baseline
        The copy number that is no event on an autosome.
    alternatives
        The other purities and ploidies that may be true, each with its probability.
    jump_prior
        The user's log-prior for a breakpoint with no step, if any.
    target_noises
        The noise of targets and of off-target bins, for a sample that has both.
    with_spikes
        The blocks before spikes were masked, which show how rough a stretch is.
    sites
        The allele counts, if any.
    """

    sample: Sample
    noise: Noise
    scale: Scale
    steps: Steps
    prior: BreakpointPrior
    main_copies: int
    baseline: int
    alternatives: list[tuple[float, CopyScale]]
    jump_prior: float | None = None
    target_noises: tuple[Noise, Noise] | None = None
    with_spikes: Blocks | None = None
    sites: Sites | None = None

    @property
    def blocks(self) -> Blocks:
        return self.sample.blocks

    @property
    def highest_clonal(self) -> int:
        """The highest copy number that is always a state."""
        return self.main_copies + _DENSE_STATES

    @cached_property
    def breakpoint_width(self) -> float:
        """The bases over which levels alone leave a breakpoint open. Its prior is summed over them."""
        level, spacing = np.array([self.sample.first_pass.depth]), self.scale.spacing
        spread = 4 * float(self.noise.long_run_variance(level, np.array([spacing]))[0]) / spacing**2
        return max(self.blocks.size, self.noise.read_length, spread)

    @property
    def ordinary_prior(self) -> float:
        """The log-odds of a breakpoint with no step."""
        return (
            float(self.prior.without_step(self.breakpoint_width))
            if self.jump_prior is None
            else self.jump_prior
        )
