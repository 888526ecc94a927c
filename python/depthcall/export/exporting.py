"""Exports a run in a format that another tool opens."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from depthcall.errors import UsageError
from depthcall.export.formats import FORMATS, OWNERS
from depthcall.export.text import INDEX_SUFFIXES, is_compressed
from depthcall.genes.reading import GeneSource
from depthcall.inputs.sizes import Size, optional_size
from depthcall.inputs.tables.metadata import MetadataSource
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun
from depthcall.runs.opening import open_run
from depthcall.staging import PathLike, guards_inputs, staged_file, staged_folder


@guards_inputs(output="path")
def export_run(
    run: CellRun | BulkRun | PathLike,
    format: str,
    path: PathLike,
    *,
    sample: str | None = None,
    by: str | None = None,
    bin_size: Size | None = None,
    table: str | None = None,
    genes: GeneSource | None = None,
    metadata: MetadataSource | None = None,
    force: bool = False,
) -> None:
    """Write a run, or the run in a folder, in another tool's format. The output appears whole or not at all.

    Parameters
    ----------
    format
        ``vcf`` for bulk; ``matrix``, ``tenx``, ``h5ad``, ``cnbins``, ``medicc2`` or ``newick`` for cells;
        ``tsv``, ``bed``, ``seg`` or ``multiqc`` for either.
    path
        The file to write, or the folder for ``tenx``. A table whose name ends in ``.gz`` is compressed, and
        a VCF or BED is then indexed too.
    sample
        A name in place of the run's, which comes from its input file and may be that of other runs too.
    by
        ``"cells"`` or ``"clones"``. By default ``bed`` and ``seg`` hold cells, and ``medicc2`` clones.
    bin_size
        For ``cnbins`` and ``matrix``: wider bins than the run's.
    table
        For ``tsv``: the one table to write. A `path` that is no table's name is a folder for all of them.
    genes, metadata
        As for `with_genes` and `with_metadata` of a run, for this export alone.
    force
        Replace an earlier output.

    Raises
    ------
    UsageError
        If the format does not fit the run, an option does not fit the format, or an extra is missing.
    InputError
        If the format cannot hold what the run has, or the output cannot be written.
    """
    if not isinstance(run, CellRun | BulkRun):
        run = open_run(run)
    if isinstance(run, CellRun):
        run = run.with_metadata(metadata)
    elif metadata is not None:
        raise UsageError("--metadata does not apply to a bulk run.", "leave it out; it is for cells.")
    run = run.with_genes(genes)
    if sample:
        run = replace(run, info=run.info | {"sample": sample})
    bin_size = optional_size(bin_size, "the bin size")
    stated = {"by": by, "bin_size": bin_size, "table": table}
    options = {name: value for name, value in stated.items() if value is not None}
    _check_request(run.kind, format, Path(path), options)
    writer = import_module(f"depthcall.export.{'tenx.folder' if format == 'tenx' else format}")
    if format == "tenx":
        with staged_folder(path, writer.own_files, force=force) as folder:
            writer.write(run, folder)
        return
    if format == "tsv" and not options and writer.names_folder(Path(path)):
        with staged_folder(path, writer.own_files, force=force) as folder:
            writer.write_folder(run, folder)
        return
    # An earlier index of the other kind would send readers to the wrong rows.
    indexes = INDEX_SUFFIXES if is_compressed(Path(path)) else ()
    with staged_file(path, force=force, companions=indexes) as scratch:
        writer.write(run, scratch, **options)


def _check_request(kind: str, format: str, path: Path, options: dict[str, str | int]) -> None:
    fitting = [name for name, spec in FORMATS.items() if kind in spec.kinds]
    if format not in fitting:
        fault = f"does not fit a {kind} run" if format in FORMATS else "is unknown"
        raise UsageError(f'the format "{format}" {fault}.', f"choose from {', '.join(fitting)}.")
    for option in options:
        takers = [name for name, spec in FORMATS.items() if option in spec.options]
        if format not in takers or (kind != CellRun.kind and option != "table"):
            raise UsageError(
                f"--{option.replace('_', '-')} does not apply to the {format} export of a {kind} run.",
                f"leave it out; it is for cells exported as {', '.join(takers)}.",
            )
    if options.get("by", OWNERS[0]) not in OWNERS:
        raise UsageError(f"--by is {options['by']!r}.", 'give "cells" or "clones".')
    if is_compressed(path) and not FORMATS[format].can_compress:
        raise UsageError(f"a {format} export is not gzipped.", f"give a name without {path.suffix}.")
