"""``depthcall reference``: bins with GC and mappability, from a FASTA."""

from pathlib import Path

import click

from depthcall.cli.command import command
from depthcall.cli.help import Expert
from depthcall.cli.sizes import BASES
from depthcall.cli.terminal import say


@command
@click.argument("fasta", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    metavar="BINS",
    help="Parquet file to write.",
)
@click.option(
    "--bin-size", type=BASES, default="20kb", show_default=True, metavar="SIZE", help="Bases in a bin."
)
@click.option(
    "--read-length",
    type=BASES,
    cls=Expert,
    default=100,
    show_default=True,
    metavar="N",
    help="Read length for mappability.",
)
@click.option(
    "--mappability",
    cls=Expert,
    type=click.Path(path_type=Path),
    metavar="TRACK",
    help="Take mappability from this bigWig, bedGraph or WIG.",
)
def reference(
    fasta: Path, output: Path, bin_size: int, read_length: int, mappability: Path | None, force: bool
) -> None:
    """Make bins with GC and mappability from a FASTA.

    Other commands do this themselves when their --reference is a FASTA. Use it to choose the read length, or
    to share one file of bins between machines.

    Examples:
      depthcall reference genome.fa --read-length 150 -o bins.parquet
    """
    from depthcall.inputs.reference.bins import reference_bins
    from depthcall.staging import check_file, staged_file

    check_file(output, force=force)
    bins = reference_bins(fasta, bin_size=bin_size, read_length=read_length, mappability=mappability)
    with staged_file(output, force=force) as scratch, scratch.open("wb") as file:
        bins.write_parquet(file)
    widths = bins["end"] - bins["start"]
    share = float((widths * bins["mappability"]).sum()) / float(widths.sum())
    say(f"{output}: {len(bins):,} bins on {bins['chrom'].n_unique():,} contigs, {share:.1%} mappable")
