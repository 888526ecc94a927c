"""What a bulk run says about itself: its fitted parameters, and its notes."""

import logging
from typing import Any

import numpy as np
import polars as pl

from depthcall.bulk.fitting import Fit
from depthcall.bulk.options import Options
from depthcall.genome.sex import sex_chromosomes

_logger = logging.getLogger(__name__)

# The best solution needs this probability to stand alone.
_CLEAR_PROBABILITY = 0.9
# Chance puts half of the genome within a quarter of a copy of an integer. A scale has to do clearly better.
_WHOLE, _GOOD_FIT = 0.25, 0.7


def describe(
    fit: Fit, segments: pl.DataFrame, options: Options, *, has_gc: bool
) -> tuple[pl.DataFrame, dict[str, Any], list[str]]:
    """Return the run's solutions, its fitted parameters, and its notes, which are also logged."""
    model, solutions = fit.model, fit.solutions
    first_pass, karyotype = model.sample.first_pass, model.sample.karyotype
    notes: list[str] = []

    def note(level: int, text: str) -> None:
        notes.append(text)
        _logger.log(level, "%s", text)

    is_baseline = pl.col("chrom").is_in(model.sample.regions.contigs.filter("is_baseline")["chrom"].implode())
    called = segments.filter(is_baseline).drop_nulls("copy_number")
    is_flat = called.filter(pl.col("copy_number") != pl.col("baseline")).is_empty()
    is_anchored = options.ploidy is not None or options.depth_per_copy is not None
    is_ambiguous = not is_flat and solutions["probability"][0] < _CLEAR_PROBABILITY
    if is_flat and options.purity is None and not options.as_published:
        solutions = solutions.head(1).with_columns(purity=pl.lit(None, pl.Float64), probability=1.0)
        assumed = "" if is_anchored else f", and the ploidy of {solutions['ploidy'][0]:.0f} is assumed"
        note(logging.INFO, f"there is no gain or loss, so the purity is undetermined{assumed}.")
    if is_ambiguous:
        rivals = " and ".join(
            f"ploidy {ploidy:.2f} at purity {purity:.2f}"
            for ploidy, purity in solutions.select("ploidy", "purity").head(2).iter_rows()
        )
        note(
            logging.WARNING,
            f"depth cannot choose between {rivals}. The first is used; --purity or --ploidy settles it.",
        )
    lengths = called["end"] - called["start"]
    is_whole = (called["fractional_copy_number"].clip(lower_bound=0) - called["copy_number"]).abs() < _WHOLE
    share = int(lengths.filter(is_whole).sum()) / max(int(lengths.sum()), 1)
    if is_poor_fit := share < _GOOD_FIT and not called.is_empty():
        note(
            logging.WARNING,
            f"the fit is poor: only {share:.0%} of the genome lies on a whole copy number. The sample "
            "may be subclonal or uneven, or its ploidy or purity may be outside what was searched.",
        )
    if karyotype.sex is None and karyotype.x_level is not None and karyotype.x_level < 0.7:
        note(logging.WARNING, "X is low, and the input has no Y to tell a male from a loss. Give --sex.")
    if model.sample.regions.genome is None and not has_gc:
        note(
            logging.INFO, "without --reference, GC is not corrected, and stretches with no reads get no call."
        )

    x, y = (_main_copies(segments, name) for name in sex_chromosomes(model.sample.regions.contigs))
    fitted = {
        "depth_per_copy": model.scale.depth_per_copy,
        "purity": solutions["purity"][0],
        "ploidy": solutions["ploidy"][0],
        "is_ambiguous": is_ambiguous,
        "is_poor_fit": is_poor_fit,
        "sex": karyotype.sex,
        "x_copies": x,
        "y_copies": y,
        "min_length": first_pass.min_length,
        "median_depth": first_pass.depth,
        "correlation_length": first_pass.read_length,
        "dispersion": model.noise.dispersion,
        "block_size": model.blocks.size,
    }
    if fit.table is None:
        fitted |= {
            "unevenness": float(np.sqrt(max(model.noise.waves, default=0))),
            "jump_prior": model.ordinary_prior,
        }
    else:
        fitted |= {"sigma": fit.table.sigma, "gamma": fit.table.gamma}
    return solutions, fitted, notes


def _main_copies(segments: pl.DataFrame, chrom: str | None) -> int | None:
    called = segments.filter(pl.col("chrom").eq_missing(chrom)).drop_nulls("copy_number")
    bases = called.group_by("copy_number").agg(bases=(pl.col("end") - pl.col("start")).sum())
    return bases.sort("bases", "copy_number")["copy_number"][-1] if len(bases) else None
