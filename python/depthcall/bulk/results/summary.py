"""What a bulk run says about itself: its fitted parameters, and its notes."""

import logging
from typing import Any

import numpy as np
import polars as pl

from depthcall.bulk.fitting import Fit
from depthcall.bulk.options import Options
from depthcall.bulk.scale.summary import describe_scale

_logger = logging.getLogger(__name__)


def describe(
    fit: Fit, segments: pl.DataFrame, options: Options, *, has_gc: bool
) -> tuple[pl.DataFrame, dict[str, Any], list[str]]:
    """Return the run's solutions, its fitted parameters, and its notes, which are also logged."""
    model, first_pass = fit.model, fit.model.sample.first_pass
    solutions, fitted, notes = describe_scale(fit.choice, model.scale, model.sample, segments, options)
    if model.sample.regions.genome is None and not has_gc:
        text = "without --reference, GC is not corrected, and stretches with no reads get no call."
        notes.append((logging.INFO, text))
    if (
        model.sites is not None
        and not model.sites.is_genotyped
        and model.scale.purity == 1
        and fit.choice.is_tumour
    ):
        notes.append((logging.INFO, "with no normal, LOH in a pure sample may be inherited."))
    for level, text in notes:
        _logger.log(level, "%s", text)

    fitted |= {
        "min_length": first_pass.min_length,
        "median_depth": first_pass.depth,
        "correlation_length": first_pass.read_length,
        "dispersion": model.noise.dispersion,
        "block_size": model.blocks.size,
    }
    if (sites := model.sites) is not None:
        fitted |= {
            "heterozygous_sites": round(len(sites.position) * sites.model.heterozygous),
            "reference_bias": 1 / sites.model.bias,
            "allele_overdispersion": sites.model.overdispersion,
            "contamination": sites.contamination,
        }
    if fit.table is None:
        fitted |= {
            "unevenness": float(np.sqrt(max(model.noise.waves, default=0))),
            "jump_prior": model.ordinary_prior,
        }
    else:
        fitted |= {"sigma": fit.table.sigma, "gamma": fit.table.gamma}
    return solutions, fitted, [*(model.sites.notes if model.sites else ()), *(text for _, text in notes)]
