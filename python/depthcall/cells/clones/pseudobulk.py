"""Sums each clone's cells, and calls these pseudobulks together with the bias that they share."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from depthcall.cells.arrays import Floats, Ints, Matrix, evenly
from depthcall.cells.batches import count_batches
from depthcall.cells.calls.caller import Caller, Priors, Template, painted
from depthcall.cells.layout import Layout
from depthcall.cells.settings import Settings
from depthcall.cells.signal.baseline import Copies, Karyotype
from depthcall.cells.signal.bias import BIAS_LIMITS, BiasPrior
from depthcall.cells.study import Study
from depthcall.inputs.counts.matrix import Counts
from depthcall.model.noise import CHI2_MEDIAN

# The weight of a chromosome where a cell has an event of its own, so that the sum keeps to whole copies.
_MISMATCH_WEIGHT = 0.05
# Multiples of the ploidy above which a call may be a copy out, and would teach the bias its own error.
_HIGHEST_SURE = 3
# The variance of an amplicon among a clone's cells, over that of their noise, that shows it to vary.
_VARIABLE = 2.5

# The share of its level by which a clone misses its call, if only some of the cells have the event.
_OFF_LEVEL = 0.12
# The share of the genome in events up to which a pseudobulk is flat, and shows the bias best.
_FLAT_SHARE = 0.1


def shares_in_blocks(study: Study, cells: Ints, layout: Layout) -> tuple[Matrix, Matrix]:
    """Return, for some good cells, the weight of each block and the share of their mean that one copy has.

    A cell of no clone has its own copy numbers taken out, to leave two.
    """
    clustering, per_copy = study.clustering, (1 / study.solutions.ploidies[cells, :1]).astype(np.float32)
    is_loose = clustering.labels[cells, None] < 0
    weights = np.where(clustering.is_match[cells] | is_loose, 1, _MISMATCH_WEIGHT).astype(np.float32)
    shares = np.where(is_loose, clustering.own[cells] / np.float32(2), 1) * per_copy
    return np.repeat(weights, np.diff(layout.chunk_edges), axis=1), shares


@dataclass(frozen=True, eq=False)
class Pseudobulks:
    """One for each clone, and a last one if some good cells fit none.

    Attributes
    ----------
    halves
        Pseudobulks × halves of their cells × reads and those expected of one copy × usable bins.
    priors
        Each has the solutions of the cell whose doubt about its ploidy is typical, and its cells' sex.
    """

    halves: Matrix
    priors: Priors
    clones: int
    layout: Layout
    baselines: Copies
    settings: Settings

    @classmethod
    def of(
        cls, counts: Counts, study: Study, layout: Layout, settings: Settings, karyotype: Karyotype
    ) -> "Pseudobulks":
        """Sum the good cells."""
        clones, solutions = study.clustering.labels.max() + 1, study.solutions
        labels = study.clustering.labels % (clones + 1)
        members = np.lexsort([solutions.log_errors(), labels])
        members = members[study.is_good[members]]
        sizes = np.bincount(labels[members])
        halves = np.zeros((len(sizes), 2, 2, len(layout)), np.float32)
        groups = 2 * labels[members] + np.arange(len(members)) % 2
        for batch, arrays in count_batches(counts, study.cells[members], "Summing clones"):
            weights, shares = shares_in_blocks(study, cells := members[batch], layout)
            factors = np.stack(
                [weights, weights * shares * study.first.depths[cells, None]], 2, dtype=np.float32
            )
            curves, blocks = study.first.curves[cells].tolist(), layout.block_edges.tolist()
            layout.kernel.add_members(arrays, curves, groups[batch].tolist(), factors, blocks, halves)
        typical = members[np.cumsum(sizes) - (sizes + 1) // 2]
        is_male = 2 * np.bincount(labels[members], study.sexes.of_baseline()[members]) > sizes
        priors = Priors(
            solutions.ploidies[typical], solutions.probabilities[typical], is_male.astype(np.int64), []
        )
        return cls(halves, priors, clones, layout, karyotype.baselines(layout), settings)

    def call(self) -> tuple[list[pl.DataFrame], Layout]:
        """Return each clone's calls, and the layout with the bias that they leave, less its outlier bins."""
        everyone, bulks = list(range(len(self.halves))), self
        calls = self._call(everyone, 1.0)
        first, second = sum(map(_tally, self.halves, calls), np.zeros(self.halves.shape[1:]))
        if not second.any():
            return calls[: self.clones], self.layout
        prior = BiasPrior.from_halves(first, second, self.layout.bin_size)
        is_kept = ~np.isin(prior.shrunk(first + second), BIAS_LIMITS)
        if is_kept.any() and not is_kept.all():
            halves, baselines = self.halves.compress(is_kept, -1), self.baselines[:, is_kept]
            bulks = replace(self, layout=self.layout.keeping(is_kept), halves=halves, baselines=baselines)
            calls = bulks._call(everyone, 1.0)
        bias = bulks._call_in_turn(calls, prior)
        return calls[: self.clones], bulks.layout.with_bias(bulks.layout.column("bias") * bias)

    def _call(
        self, which: list[int], bias: Floats | float, guide: pl.DataFrame | None = None, caution: float = 1
    ) -> list[pl.DataFrame]:
        observed, expected = (self.halves[which, :, side].sum(axis=1) for side in (0, 1))
        expected = np.maximum(expected * bias, 1e-9)
        ploidies = (observed.sum(axis=1) / expected.sum(axis=1))[:, None]
        guides, solutions = [] if guide is None else [Template(guide)], self.priors.ploidies[which]
        priors = Priors(
            solutions * ploidies / solutions[:, :1],
            self.priors.probabilities[which],
            self.priors.sexes[which],
            [list(range(len(guides)))] * len(which),
        )
        settings = replace(self.settings, llr_threshold=caution * self.settings.penalty(self.layout))
        caller = Caller(self.layout, settings, self.baselines, guides)
        return caller.call_sums(observed, (expected * ploidies).astype(np.float32), priors).partition_by(
            "owner"
        )

    def _call_in_turn(self, calls: list[pl.DataFrame], prior: BiasPrior) -> Floats:
        """Improve the `calls` in place, and return the bias that they leave.

        Each is called under the bias that the others show, never its own, which would hide its small events.
        Flat ones go first, since normal cells show the bias best, and then the largest.
        """
        sums, bins = self.halves.sum(axis=1), evenly(np.arange(len(self.layout)), 2000)
        copies = np.array([painted(own, pl.col("copy_number"))[bins] for own in calls])
        altered = (copies != self.baselines[:, bins][self.priors.sexes]).mean(axis=1)
        order = np.lexsort([-sums[:, 0].sum(axis=1), altered > _FLAT_SHARE])
        total = np.zeros(sums.shape[1:])
        tallies = [total] * len(calls)
        for turn, clone in enumerate(np.tile(order, min(len(calls), 2))):
            others = total - tallies[clone]
            if clone == order[0] and altered[clone] <= _FLAT_SHARE:
                # Normal cells have few events, and a tumour's errors would pass for theirs.
                calls[clone] = calls[clone] if turn else self._call([clone], 1.0, caution=2)[0]
            elif len(calls) > 1:
                done = np.setdiff1d(order[: turn or None], clone)
                distances = (copies[done] != copies[clone]).mean(axis=1)
                nearest = done[distances.argmin()]
                # A relative has most of the same small events, unless a flat genome is as near.
                is_related = distances.min() < min(altered[clone], altered[nearest])
                [calls[clone]] = self._call(
                    [clone], prior.shrunk(others), calls[nearest] if is_related else None
                )
            tallies[clone] = _tally(sums[clone], calls[clone])
            total = others + tallies[clone]
        return prior.shrunk(total)


def _tally(sums: Matrix, calls: pl.DataFrame) -> Floats:
    """Return the reads of `sums` and those that its calls predict, in the bins where these are sure."""
    copies = painted(calls, pl.col("copy_number"))
    is_sure = (copies > 0) & (copies <= _HIGHEST_SURE * max(2, copies.mean()))
    return np.asarray(sums * np.stack([is_sure, is_sure * copies]))


def templates(clones: list[pl.DataFrame], study: Study, block_edges: Floats) -> list[Template]:
    """Return each clone as its cells' prior. `block_edges` are the first pass's, in the calls' bins."""
    labels, found = study.clustering.labels, []
    for label, calls in enumerate(clones):
        members = np.flatnonzero(study.is_good & (labels == label))
        copies, measured = calls["copy_number"].to_numpy(), calls["fractional_copy_number"].to_numpy()
        is_variable = np.abs(measured - copies) > _OFF_LEVEL * np.maximum(copies, 2)
        high = calls.with_row_index().filter(
            pl.col("copy_number") > 2 * study.solutions.ploidies[members, 0].mean()
        )
        for row, first, end in high.select("index", "first", "end").iter_rows():
            blocks = slice(block_edges.searchsorted(first, side="right") - 1, block_edges.searchsorted(end))
            observed, expected = (
                own[members, blocks].sum(axis=1) for own in (study.first.observed, study.first.expected)
            )
            levels = observed / expected
            noise = (
                study.segments.dispersions[members] * levels.mean() / expected + (0.05 * levels.mean()) ** 2
            )
            is_variable[row] = np.median((levels - np.median(levels)) ** 2 / noise) > CHI2_MEDIAN * _VARIABLE
        found.append(Template(calls, len(members) / len(labels), is_variable))
    return found
