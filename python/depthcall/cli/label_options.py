"""The options that add the user's own names to results: genes, and metadata."""

from pathlib import Path

import click

genes_option = click.option(
    "--genes", type=click.Path(path_type=Path), metavar="GTF|GFF3|BED", help="Genes, of the sample's build."
)
metadata_option = click.option(
    "--metadata",
    type=click.Path(path_type=Path),
    metavar="TABLE",
    help="A table of your own columns, joined by its column cell or sample.",
)
