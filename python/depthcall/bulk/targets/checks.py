"""Refuses targets that the reads do not fit, and a panel of normals of another kit."""

import numpy as np

from depthcall.errors import InputError
from depthcall.genome.axis import Flags, Floats
from depthcall.normals.matching import Matched

# Share of the targets that may differ between two files of one kit, as they do between its versions.
_DIFFERING_SHARE = 0.1
# Share of the targets with next to no reads above which they are another kit's. A poor exome has a twentieth.
_EMPTY_SHARE = 0.3
# Share of the deeper targets' depth under which a target has next to no reads.
_EMPTY_LEVEL = 0.02
# Times the depth between targets that a capture gives them at least. It is usually over a hundred.
_LEAST_ENRICHMENT = 2.0

_OTHER_KIT = "give the BED of the kit that the sample was captured with, in the build that it was aligned to."


def check_targets(source: str, bed: str, covered_share: float, on: Floats, off: Floats) -> None:
    """Raise unless the BED's targets have bins, and the depth `on` them stands above that `off` them."""
    if covered_share < 1 - _EMPTY_SHARE or len(on) == 0:
        raise InputError(
            f"{source} has data for only {covered_share:.0%} of the targets of {bed}.", _OTHER_KIT
        )
    if (empty := np.mean(on <= _EMPTY_LEVEL * np.quantile(on, 0.9))) > _EMPTY_SHARE:
        raise InputError(f"{source} has next to no reads on {empty:.0%} of the targets of {bed}.", _OTHER_KIT)
    if len(off) and (enrichment := float(np.median(on) / (np.median(off) + 1e-30))) < _LEAST_ENRICHMENT:
        raise InputError(
            f"the targets of {bed} are only {enrichment:.1f} times as deep in {source} as the rest.",
            f"for a whole genome, leave out --targets. Otherwise {_OTHER_KIT}",
        )


def check_kit(matched: Matched, is_target: Flags, source: str, bed: str) -> None:
    """Raise unless the panel's targets are the sample's."""
    panel = matched.panel
    theirs = int(panel.bins["is_target"].sum())
    if theirs == 0:
        raise InputError(
            f"{panel.source} was made without --targets, and {source} is called with them.",
            f"make it again, with --targets {bed}.",
        )
    both = len(np.unique(matched.rows[is_target & (matched.column("is_target", 0) > 0)]))
    if both < (1 - _DIFFERING_SHARE) * max(is_target.sum(), theirs):
        raise InputError(
            f"{panel.source} is of another kit than {bed}: it has {theirs:,} targets, the sample has "
            f"{is_target.sum():,}, and {both:,} are in both.",
            "use normals that were captured as the sample was, and the same BED for both.",
        )
