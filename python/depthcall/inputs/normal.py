"""Reads the matched normal of a bulk sample."""

import logging
from typing import Any

from depthcall.errors import DepthcallError
from depthcall.inputs.depth.values import Depth
from depthcall.inputs.loading import load_depth
from depthcall.inputs.tables.text import TableSource

_logger = logging.getLogger(__name__)


def load_normal(
    source: Depth | TableSource, sample: str | int | None, tumour: Depth, **options: Any
) -> Depth:
    """Return what `load_depth` does, with messages that name the normal's own option."""
    try:
        normal = load_depth(source, sample=sample, **options)
    except DepthcallError as error:
        if not error.hint or "--sample" not in error.hint:
            raise
        raise type(error)(error.message, error.hint.replace("--sample", "--normal-sample")) from error
    is_same_sample = normal.sample == tumour.sample and (sample is None or normal.sample is not None)
    if is_same_sample and normal.source == tumour.source and normal.sources:
        _logger.warning("%s is both the sample and its normal, so its events cancel out.", tumour.source)
    return normal
