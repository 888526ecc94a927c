"""``depthcall export``."""

from pathlib import Path
from typing import Any

import click

from depthcall.cli.command import command
from depthcall.cli.help import Expert
from depthcall.cli.label_options import genes_option, metadata_option
from depthcall.cli.sizes import BASES
from depthcall.cli.terminal import say
from depthcall.export.formats import FORMATS, OWNERS, TABLES

_PATH = click.Path(path_type=Path)


@command
@click.argument("run", type=_PATH)
@click.option(
    "--format",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    required=True,
    metavar="FORMAT",
    help="One of those above.",
)
@click.option(
    "-o",
    "--output",
    type=_PATH,
    required=True,
    metavar="PATH",
    help="File to write, or folder for tenx and tsv.",
)
@click.option("--sample", metavar="NAME", help="The sample's name in the export.  [default: the run's]")
@click.option(
    "--by",
    type=click.Choice(OWNERS, case_sensitive=False),
    help="Whose segments to write.  [default: cells for bed and seg, clones for medicc2]",
)
@click.option(
    "--bin-size",
    cls=Expert,
    type=BASES,
    metavar="SIZE",
    help="For cnbins and matrix: wider bins.  [default: the run's]",
)
@click.option(
    "--table",
    type=click.Choice(list(dict.fromkeys(TABLES["cells"] + TABLES["bulk"])), case_sensitive=False),
    help="For tsv: the table to write.  [default: all in a folder, or the segments in a .tsv]",
)
@genes_option
@metadata_option
def export(run: Path, format: str, output: Path, **options: Any) -> None:
    """Write a run in another tool's format.

    \b
    tsv      both   plain tables: quality, segments, events, and what sets clones apart
    matrix   cells  copy numbers of cells or clones by bins
    vcf      bulk   the events, as VCF 4.2
    bed      both   every segment
    seg      both   log2 ratios, for IGV
    tenx     cells  a folder laid out as Cell Ranger DNA's
    h5ad     cells  AnnData, for scgenome and scanpy
    cnbins   cells  a row for each cell and bin, for signals
    medicc2  cells  segments that all clones or cells share, for MEDICC2
    newick   cells  the tree
    multiqc  both   the run's summary; end the name in _mqc.json

    A table whose name ends in .gz is compressed, and a VCF or BED is then indexed too.

    Examples:
      depthcall export cells --format seg --by clones -o clones.seg
      depthcall export cells --format tsv -o tables
    """
    from depthcall.export.exporting import export_run

    export_run(run, format, output, **options)
    say(f"Wrote {output}.")
