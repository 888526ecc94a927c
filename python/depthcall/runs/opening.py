"""Opens a run folder."""

from pathlib import Path

import polars as pl

from depthcall.errors import InputError
from depthcall.runs import format_1
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun
from depthcall.runs.folder import FOLDER_KEYS, FORMAT_VERSION, MANIFEST, read_manifest
from depthcall.staging import PathLike, guards_inputs, note_inputs

_KINDS: dict[str, type[CellRun | BulkRun]] = {CellRun.kind: CellRun, BulkRun.kind: BulkRun}
_REQUIRED_KEYS = ("sample", "inputs", "options", "fitted", "notes")


@guards_inputs()
def open_run(path: PathLike) -> CellRun | BulkRun:
    """Return the run that `CellRun.write`, `BulkRun.write` or a command stored in the folder `path`."""
    folder = Path(path)
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(
            f"{path} is not a depthcall run: it has no readable {MANIFEST}.",
            "give the folder that `depthcall cells` or `depthcall bulk` wrote.",
        )
    try:
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has run format {manifest['format_version']}, and this depthcall reads formats up "
                f"to {FORMAT_VERSION}.",
                f"upgrade depthcall to {manifest.get('program_version')} or later.",
            )
        kind = _KINDS[manifest["kind"]]
        info = {key: value for key, value in manifest.items() if key not in FOLDER_KEYS}
        info |= {key: manifest[key] for key in _REQUIRED_KEYS}
        files = [folder / name for name in manifest["files"] if name.endswith(".parquet")]
        note_inputs(folder / MANIFEST, files)
        tables = kind._read_tables(folder, [file.stem for file in files])
        if manifest["format_version"] == 1:
            format_1.upgrade(kind.kind, info, tables)
        return kind(info=info, **tables)
    except (AttributeError, KeyError, TypeError, OSError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{path} is a damaged run: {error}", "copy the whole folder again, or repeat the call."
        ) from error
