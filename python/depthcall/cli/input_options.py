"""The options that say how to read counts and depth."""

from collections.abc import Callable
from pathlib import Path

import click

from depthcall.cli.help import Expert
from depthcall.cli.sizes import BASES
from depthcall.inputs.format_names import COUNTS_FORMATS, DEPTH_FORMATS

Body = Callable[..., None]

_PATH = click.Path(path_type=Path)
MAPPABILITY = click.option(
    "--mappability",
    cls=Expert,
    type=_PATH,
    metavar="TRACK",
    help="A bigWig, bedGraph or WIG to use in place of the computed mappability.",
)

MIN_MAPQ = click.option(
    "--min-mapq",
    cls=Expert,
    type=click.IntRange(0, 255),
    metavar="N",
    help="The lowest mapping quality to keep.  [default: 30 for counts and alleles; 0 for depth]",
)
READ_SAMPLE = click.option(
    "--sample", cls=Expert, metavar="NAME|N", help="Which of a file's several samples to read, by its SM."
)
SITES = click.option(
    "--snps", type=_PATH, metavar="VCF", help="Sites at which to count alleles, into FILE.alleles.parquet."
)
AMPLICONS = click.option(
    "--amplicons/--no-amplicons",
    cls=Expert,
    default=None,
    help="With --targets: keep duplicates, and use no reads off target.  [default: told from the reads]",
)


def counts_options(body: Body) -> Body:
    """Add the keyword options of `load_counts`. One that is not given is None."""
    options = (
        click.option(
            "-r", "--reference", type=_PATH, metavar="FASTA|BINS", help="The genome, for GC and mappability."
        ),
        click.option(
            "--barcodes",
            type=_PATH,
            metavar="FILE",
            help="The cells: a list, or a 10x metrics CSV.  [default: told from the counts]",
        ),
        click.option(
            "--barcode-tag", cls=Expert, metavar="TAG", help="The tag with a read's cell.  [default: CB]"
        ),
        click.option(
            "--bin-size",
            type=BASES,
            metavar="SIZE",
            help="Bases in a bin. Finer counts are merged.  [default: 20kb, or as in the input]",
        ),
        READ_SAMPLE,
        MIN_MAPQ,
        MAPPABILITY,
        _format_option(COUNTS_FORMATS),
    )
    return _add(options, body)


def depth_options(body: Body) -> Body:
    """Add the keyword options of `load_depth`. One that is not given is None."""
    options = (
        click.option(
            "-r",
            "--reference",
            type=_PATH,
            metavar="FASTA|BINS",
            help="The genome, for its gaps and GC, and for CRAM; or a table of bins, or a WIG of their GC.",
        ),
        click.option(
            "--sample", metavar="NAME|N", help="Which column or sample to call, by its name or its number."
        ),
        MIN_MAPQ,
        MAPPABILITY,
        _format_option(DEPTH_FORMATS),
    )
    return _add(options, body)


def _format_option(formats: tuple[str, ...]) -> Callable[[Body], Body]:
    return click.option(
        "--input-format",
        cls=Expert,
        type=click.Choice(formats, case_sensitive=False),
        help="What the input holds.  [default: told from its content]",
    )


def _add(options: tuple[Callable[[Body], Body], ...], body: Body) -> Body:
    for option in reversed(options):
        body = option(body)
    return body
