"""The default model's segments: propose, rescore, learn from the result, and do both again."""

from dataclasses import replace

import numpy as np

from depthcall.bulk.options import Options
from depthcall.bulk.scale.solutions import BIAS_PURITY
from depthcall.bulk.segmentation.breakpoints import place_breakpoints
from depthcall.bulk.segmentation.candidates import mask_spikes, propose
from depthcall.bulk.segmentation.rescoring import Calls, rescore_candidates
from depthcall.bulk.segmentation.segments import Model, Segments
from depthcall.bulk.signal.noise import residual_noise
from depthcall.genome.axis import Ints


def decode(model: Model, others: Ints, options: Options) -> tuple[Model, Calls]:
    """Return the calls, and the model as a first call has refined it.

    The first call shows the exact scale, the waves and how common breakpoints are. `others` are candidate
    breakpoints besides the network's.
    """
    # Until levels are known, breakpoints pass for waves and heavy tails, so the first call reckons with none.
    model = mask_spikes(replace(model, noise=replace(model.noise.calmed(0), tail=np.inf)))
    draft = rescore_candidates(model, propose(model, others[:0])).segments
    if model.scale.purity < BIAS_PURITY and model.sites is None:
        # One copy is then no more than a wave, and no alleles tell them apart, so the call hides many.
        draft = rescore_candidates(refined(model, draft, options), draft).segments
    model = refined(model, draft, options)
    calls = rescore_candidates(model, propose(model, others, is_scan=options.search == "scan"))
    return model, replace(calls, segments=place_breakpoints(model, calls.segments))


def refined(model: Model, draft: Segments, options: Options) -> Model:
    """Return the model with the scale, the noise and the prior that a first call shows."""
    blocks, scale, is_breakpoint = model.blocks, model.scale, ~draft.is_first
    lengths = np.diff(np.append(np.searchsorted(blocks.start, draft.start), len(blocks)))
    copies = np.maximum(np.rint(draft.copies), 0).astype(np.int64)
    if options.depth_per_copy is None and options.ploidy_range is None:
        mean, weight = draft.means(blocks)
        precision = model.sample.is_ordinary(draft.start) * (weight > 0) / model.noise.variance(mean, weight)
        scale = scale.refitted(mean, precision, copies)
    levels = np.repeat(scale.level(copies).astype(np.float32), lengths)
    return replace(
        model,
        scale=scale,
        noise=residual_noise(blocks, levels, model.sample.first_pass),
        prior=model.prior.learnt(model.steps, draft.step[is_breakpoint]),
    )
