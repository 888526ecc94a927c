"""The cells' reads at heterozygous sites, and the model of their noise."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import _core
from depthcall.cells.arrays import Floats, Ints, Matrix
from depthcall.cells.layout import Layout
from depthcall.errors import InputError
from depthcall.inputs.threads import in_threads
from depthcall.model.alleles import AlleleCounts, AlleleModel, fit_allele_model

# Rows that are converted at once, so that tens of millions never stand in wide types.
_ROWS_AT_ONCE = 1 << 18
# The stretches on which the model is fitted.
_FITTED_STRETCHES = 100
# Sites in each of those: enough to show its imbalance, and within about a megabase.
_STRETCH_SITES = 400
# Sampled sites with several reads that it takes to tell how many sites are homozygous.
_FEWEST_REPEATED = 200
# Reads of a normal that show a site to be homozygous if all agree: a heterozygous one does so 1 time in 128.
_NORMAL_READS = 8
# The overdispersion of a pseudobulk, from sites that favour one allele in every cell.
_POOLED_OVERDISPERSION = 0.005


@dataclass(frozen=True, eq=False)
class SiteReads:
    """The reads of some owners, which are cells or pseudobulks. A bin of haplotype counts is one site.

    Attributes
    ----------
    places, offsets
        Each site's place on an axis with the contigs end to end, and where each contig starts on it.
    """

    kernel: _core.AlleleReads
    places: Ints
    offsets: dict[str, int]
    model: AlleleModel
    _laid_out: dict[Layout, Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, alleles: pl.DataFrame, cells: pl.Series, layout: Layout) -> Self:
        """Gather the `alleles` of those `cells` that lie in usable bins, and fit the model to their sums."""
        lengths = np.maximum.reduceat(layout.column("end"), layout.contig_edges[:-1]).astype(np.int64)
        offsets = dict(zip(layout.contig_names, (np.cumsum(lengths) - lengths).tolist(), strict=True))
        spans = _spans(layout, offsets)
        owners, contigs = _indices(alleles["cell"], cells), _indices(alleles["chrom"], list(offsets))
        starts, limits = np.r_[list(offsets.values()), 0][contigs], np.r_[lengths, 0][contigs]
        collector = _core.AlleleCollector(len(cells))

        def add(rows: pl.DataFrame) -> None:
            rows = _heterozygous(rows)
            contig = rows["chrom"].to_physical().to_numpy().astype(np.intp)
            owner, place = owners.take(rows["cell"].to_physical().to_numpy()), starts.take(contig)
            if "pos" in rows:
                position = rows["pos"].to_numpy() - 1
                place += position
            else:
                position = rows["start"].to_numpy()
                place = _usable_middles(place + position, place + rows["end"].to_numpy(), spans)
            columns: list[NDArray[Any]] = [owner.view(np.uint32), place, *_counts(rows)]
            if not (is_kept := (owner >= 0) & (position < limits.take(contig))).all():
                columns = [column[is_kept] for column in columns]
            collector.add(columns[0], columns[1], (columns[2], columns[3], columns[4]))

        list(in_threads(add, alleles.iter_slices(_ROWS_AT_ONCE)))
        kernel, places = collector.finish(spans)
        if not len(places):
            raise InputError(
                "no called cell has allele counts in a usable bin.", "check that --snps is of this sample."
            )
        return cls(
            kernel, places, offsets, _fitted(kernel, len(places)) if "pos" in alleles else AlleleModel()
        )

    def ranges(self, layout: Layout, edges: Ints) -> NDArray[np.uintp]:
        """Return the half-open range of the sites in each stretch of usable bins between `edges`."""
        if layout not in self._laid_out:
            self._laid_out[layout] = _spans(layout, self.offsets)
        spans = self._laid_out[layout]
        places = np.c_[spans[edges[:-1], 0], spans[edges[1:] - 1, 1]]
        return np.asarray(self.places.searchsorted(places), np.uintp)

    def pooled(self, labels: Ints, pools: int) -> Self:
        """Return the reads of pseudobulks. A cell with a negative label is in none."""
        kernel = self.kernel.pooled(labels.tolist(), pools, self.model.overdispersion)
        return replace(self, kernel=kernel, model=replace(self.model, overdispersion=_POOLED_OVERDISPERSION))

    def moments(self, ranges: NDArray[np.uintp], imbalances: Matrix | Floats) -> Matrix:
        """Return 4 × stretches × owners, under the phase that `imbalances` of that shape give.

        The first over the second estimates an imbalance, with the second as its precision. The third over the
        fourth estimates the overdispersion, where there is no imbalance.
        """
        flat = self.kernel.moments(self.model, ranges, np.ascontiguousarray(imbalances, np.float32))
        return np.moveaxis(flat.reshape(*imbalances.shape, -1), 2, 0)

    def curves(
        self, ranges: NDArray[np.uintp], imbalances: Matrix | Floats, tried: Floats
    ) -> tuple[Matrix, Matrix]:
        """Return stretches × owners × the log-likelihood at each of `tried`, and × the reads of A and B."""
        flat = self.kernel.curves(
            self.model, ranges, np.ascontiguousarray(imbalances, np.float32), tried.tolist()
        )
        both = flat.reshape(*imbalances.shape, len(tried) + 2)
        return both[..., : len(tried)], both[..., len(tried) :]


def _indices(column: pl.Series, names: pl.Series | list[str]) -> NDArray[np.int32]:
    """Return the place among `names`, or -1, of each category of an Enum."""
    categories: pl.Series = column.dtype.categories  # type: ignore[attr-defined]
    return categories.replace_strict(names, range(len(names)), default=-1, return_dtype=pl.Int32).to_numpy()


def _spans(layout: Layout, offsets: dict[str, int]) -> Ints:
    """Return where each usable bin starts and ends on the axis."""
    shifts = np.repeat([offsets[name] for name in layout.contig_names], np.diff(layout.contig_edges))
    return np.asarray(np.c_[layout.column("start"), layout.column("end")].astype(np.int64) + shifts[:, None])


def _usable_middles(starts: Ints, ends: Ints, spans: Ints) -> Ints:
    """Return each bin's middle, or else its first usable base."""
    middles = (starts + ends) // 2
    around, first = (spans[:-1, 1].searchsorted(places, side="right") for places in (middles, starts))
    return np.where(spans[around, 0] <= middles, middles, np.clip(spans[first, 0], starts, ends - 1))


def _heterozygous(rows: pl.DataFrame) -> pl.DataFrame:
    if "normal_ref_count" not in rows:
        return rows
    normal = pl.col("normal_ref_count", "normal_alt_count")
    return rows.filter((pl.min_horizontal(normal) > 0) | (pl.max_horizontal(normal) < _NORMAL_READS))


def _counts(rows: pl.DataFrame) -> AlleleCounts:
    names = ("ref_count", "alt_count") if "pos" in rows else ("b_count", "a_count")
    reference, alternative = (rows[name].to_numpy().astype(np.uint32) for name in names)
    phase = rows["phase"].fill_null(-1).to_numpy() if "phase" in rows else np.full(len(rows), -1, np.int8)
    return AlleleCounts(reference, alternative, phase)


def _fitted(kernel: _core.AlleleReads, sites: int) -> AlleleModel:
    """Return the model with the bias, homozygous sites and switches that all cells' reads together show."""
    count = int(np.clip(sites // _STRETCH_SITES, 1, _FITTED_STRETCHES))
    size = min(sites, _STRETCH_SITES)
    sampled = (np.arange(count)[:, None] * sites // count + np.arange(size)).ravel()
    counts = AlleleCounts(*kernel.totals(sampled.tolist()))
    reads, model = counts.reference + counts.alternative, AlleleModel(heterozygous=0.99)
    names = ["bias"] + ["switch"] * bool((counts.phase >= 0).any())
    if (reads > 1).sum() >= _FEWEST_REPEATED:
        # Each read more halves the chance that a heterozygous site shows one allele.
        weights = (1 - 2.0 ** (1 - reads.clip(1, 30).astype(int))) ** 8
        only = [(weights * (other == 0)).sum() + 1 for other in (counts.alternative, counts.reference)]
        model, names = replace(model, alternative_share=float(only[1] / sum(only))), ["heterozygous", *names]
    model = fit_allele_model(model, counts, np.arange(count + 1) * size, names)
    if model.heterozygous < 0.1:
        raise InputError(
            f"only {model.heterozygous:.0%} of the sites of --snps look heterozygous.",
            "give this person's heterozygous sites, or a population's common ones.",
        )
    return model
