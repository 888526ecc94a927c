"""Outputs that appear whole or not at all, and never in place of an input."""

from depthcall.staging.placing import check_file, check_folder, staged_file, staged_folder
from depthcall.staging.sources import PathLike, Sourced, guards_inputs, note_inputs

__all__ = [
    "PathLike",
    "Sourced",
    "check_file",
    "check_folder",
    "guards_inputs",
    "note_inputs",
    "staged_file",
    "staged_folder",
]
