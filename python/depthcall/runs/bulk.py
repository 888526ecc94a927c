"""The result of calling a bulk sample."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from depthcall.errors import UsageError
from depthcall.genes.calls import with_calls
from depthcall.genes.labels import with_labels
from depthcall.genes.table import gene_table
from depthcall.runs.changes import ADVISED_CONFIDENCE, Shares, change, genome_shares, is_passing
from depthcall.runs.events import bulk_events
from depthcall.runs.folder import Run
from depthcall.runs.wording import bases, counted, source

_CHANGES = {
    "gain": ("gain", "gains"),
    "loss": ("loss", "losses"),
    "loh": ("copy-neutral LOH", "copy-neutral LOH"),
}


@dataclass(frozen=True, repr=False, eq=False)
class BulkRun(Run):
    """The copy number of one sample.

    ``info["fitted"]`` has at least ``depth_per_copy``, ``purity``, ``ploidy``, ``is_ambiguous``, ``sex``
    and ``min_length``. The purity is null where no gain or loss determines it.

    Attributes
    ----------
    segments
        ``chrom start end copy_number confidence start_low start_high end_low end_high
        fractional_copy_number is_subclonal baseline depth reference_base``. A null copy number is a
        no-call. ``baseline`` is the copy number that is no event there, given the sex. ``depth`` is the
        corrected mean. ``reference_base`` is the base before ``start``, or the first base, or N.
    solutions
        ``rank ploidy purity probability depth_per_copy fit``, as from `rank_scales`. Rank 1 is the one used.
    depth
        The depth in bins, for figures: ``chrom start end depth corrected_depth fractional_copy_number
        log2_ratio``.
    alleles
        The allele fractions in bins, for figures: ``chrom start end allele_fraction reads``, or None.
    surface
        ``purity ploidy log_likelihood``, or None.
    targets
        ``chrom start end name reads expected log2_ratio normal_low normal_high is_callable``, or None.
    """

    kind = "bulk"

    depth: pl.DataFrame
    alleles: pl.DataFrame | None = None
    surface: pl.DataFrame | None = None
    targets: pl.DataFrame | None = None

    @cached_property
    def events(self) -> pl.DataFrame:
        """Each stretch that differs from its baseline, with its ``cytobands`` and ``genes``."""
        return self._labelled(bulk_events(self.segments))

    def shares(self) -> Shares:
        """Return the shares of the genome that are ``altered`` and in ``loh`` (None without alleles)."""
        return genome_shares(self.segments)

    def relative_segments(self, by: str | None = None) -> pl.DataFrame:
        if by is not None:
            raise UsageError("a bulk run has no cells or clones.", "leave out --by.")
        fitted, baseline = self.info["fitted"], pl.col("baseline")
        share = baseline / (fitted["baseline"] or baseline.max())
        return with_calls(self.segments, pl.lit(fitted["ploidy"], pl.Float64), share)

    def _labelled(self, events: pl.DataFrame) -> pl.DataFrame:
        """The genes are text with commas, so that any writer of tables takes the frame."""
        return with_labels(events, self.contigs, self.annotation).with_columns(pl.col("genes").list.join(","))

    def _gene_table(self, annotation: pl.DataFrame, by: str | None) -> pl.DataFrame:
        return gene_table(self.relative_segments(by), annotation)

    def _measured(self) -> pl.DataFrame:
        return self.depth.filter(pl.col("depth") > 0) if self.targets is None else self.targets

    def summary(self) -> dict[str, str]:
        """Return what was read, found and flagged: a short line of text under each heading."""
        fitted, events = self.info["fitted"], self.events
        # A female's Y is no part of her genome.
        called = self.segments.drop_nulls("copy_number").filter(pl.col("baseline").ne_missing(0))
        passing = events.filter(is_passing())
        changes = ", ".join(
            f"{len(part):,} {one if len(part) == 1 else many} over {_total(part)}"
            for kind, (one, many) in _CHANGES.items()
            if len(part := passing.filter(change() == kind))
        )
        if unsure := len(passing.filter(pl.col("event_confidence") < ADVISED_CONFIDENCE)):
            changes += f"; {unsure:,} of {len(passing):,} scored under {ADVISED_CONFIDENCE}"
        if filtered := len(events) - len(passing):
            changes = f"{changes or 'none that pass'}; {filtered:,} filtered"
        altered, loh = self.shares()
        flags = ["the purity and ploidy are ambiguous"] if fitted["is_ambiguous"] else []
        if fitted.get("is_poor_fit"):
            flags.append("the fit is poor")
        if len(subclonal := called.filter("is_subclonal")):
            flags.append(f"{counted(len(subclonal), 'subclonal segment')} over {_total(subclonal)}")
        depth = (
            fitted["median_depth"]
            if self.targets is None
            else self.targets["reads"].quantile(0.5, "linear") or 0
        )
        contigs, depth = called["chrom"].n_unique(), float(f"{depth:.3g}")
        shortest = bases(fitted["min_length"]) if self.targets is None else "one target"
        return {
            "Read": f"{counted(contigs, 'contig')}{source([self.info['inputs']['depth']])}, "
            f"with {_total(called)} called at a median depth of {depth:,g}"
            + ("" if self.targets is None else " on a target"),
            "Ploidy": ", ".join(filter(None, [f"{fitted['ploidy']:.2f}", _purity(fitted), fitted["sex"]])),
            **_tumour(fitted),
            "Events": f"{changes or 'none'}; the shortest sought is {shortest}",
            "Genome": f"{altered:.1%} gained or lost" + ("" if loh is None else f", and {loh:.1%} in LOH"),
            **({} if self.targets is None else {"Targets": _callable(self.targets)}),
            "Flagged": "; ".join(flags) or "nothing",
        }

    def __repr__(self) -> str:
        return (
            f"<BulkRun {self.info['sample']!r}: ploidy {self.info['fitted']['ploidy']:.2f}, "
            f"{len(self.events):,} events; .{' .'.join(self._table_names())} .events>"
        )


def _purity(fitted: dict[str, Any]) -> str | None:
    """With no tumour the model's purity is 1, which would read as all tumour."""
    if fitted["purity"] is None:
        return "purity undetermined"
    return (
        None if (fitted["tumour_fraction"], fitted["purity"]) == (0, 1) else f"purity {fitted['purity']:.2f}"
    )


def _tumour(fitted: dict[str, Any]) -> dict[str, str]:
    if fitted["tumour_fraction"] is None:
        return {}
    fraction, limit = fitted["tumour_fraction"], fitted["detection_limit"]
    found = f"fraction {fraction:.3g}" + ", doubled" * bool(fitted["is_doubled"]) if fraction else "none seen"
    found = "none, as stated" if limit is None else f"{found}; the detection limit is {limit:.2g}"
    return {"Tumour": found, "Baseline": f"copy number {fitted['baseline']}"}


def _callable(targets: pl.DataFrame) -> str:
    poor = len(targets) - int(targets["is_callable"].sum())
    listed = f"{poor:,} of {len(targets):,} are too poor to call alone, as uncallable_targets.bed lists"
    return listed if poor else f"all {len(targets):,} are callable"


def _total(segments: pl.DataFrame) -> str:
    return bases(float((segments["end"] - segments["start"]).sum()))
