"""``depthcall bulk``."""

from pathlib import Path
from typing import Any

import click

from depthcall.cli.calling import caller_options, deliver
from depthcall.cli.command import command, given
from depthcall.cli.help import Expert
from depthcall.cli.input_options import AMPLICONS, depth_options
from depthcall.cli.sizes import BASES

_PATH = click.Path(path_type=Path)


@command
@click.argument("source", metavar="INPUT", type=_PATH)
@caller_options
@depth_options
@click.option("--normal", type=_PATH, metavar="INPUT", help="A matched normal or another control.")
@click.option("--normal-sample", metavar="NAME", help="Which sample or column of --normal to read.")
@click.option("--snps", type=_PATH, metavar="FILE", help="Sites at which to count alleles, or their counts.")
@click.option("--targets", type=_PATH, metavar="BED", help="The targets of an exome or a gene panel.")
@AMPLICONS
@click.option("--pon", type=_PATH, metavar="FILE", help="A panel of normals, from `depthcall pon`.")
@click.option("--ploidy", type=float, metavar="X", help="The expected mean copy number.  [default: fitted]")
@click.option("--purity", type=float, metavar="P", help="The share of tumour cells.  [default: fitted]")
@click.option("--germline", is_flag=True, help="The sample holds no tumour, and --ploidy is the organism's.")
@click.option("--solution", type=int, metavar="N", help="Use the solution of this rank.  [default: 1]")
@click.option(
    "--min-length",
    cls=Expert,
    type=BASES,
    metavar="SIZE",
    help="The shortest segment, such as 5kb.  [default: from the data]",
)
@click.option(
    "--search",
    cls=Expert,
    type=click.Choice(["network", "scan"], case_sensitive=False),
    help="The exact best path, or the greedy scan.  [default: network]",
)
@click.option(
    "--jump-prior",
    cls=Expert,
    type=float,
    metavar="ALPHA",
    help="The log-prior of a breakpoint.  [default: fitted; -4 as published]",
)
@click.option(
    "--depth-per-copy", cls=Expert, type=float, metavar="NU", help="The depth of one copy.  [default: fitted]"
)
@click.option("--sigma", cls=Expert, type=float, help="With --as-published: the spread of the sampling rate.")
@click.option(
    "--gamma", cls=Expert, type=float, help="With --as-published: the spread of the alignment error."
)
@click.option(
    "--max-copy-number", cls=Expert, type=int, metavar="Q", help="With --as-published: the highest state."
)
def bulk(source: Path, output: Path, force: bool, no_report: bool, **options: Any) -> None:
    """Call one sample: a whole genome, an exome or a gene panel.

    INPUT is a BAM, CRAM or SAM file; depth as samtools, bedtools or mosdepth write it; a WIG or bigWig; or a
    table of counts. Give - to read standard input.

    Examples:
      depthcall bulk tumour.bam --reference genome.fa -o tumour
      depthcall bulk tumour.bam --normal normal.bam --reference genome.fa -o tumour
      depthcall bulk exome.bam --targets kit.bed --pon pon.parquet --germline -o exome
    """
    from depthcall.bulk.calling import call_bulk
    from depthcall.runs.folder import check_run_path

    check_run_path(output, force=force)
    deliver(call_bulk(source, **given(options)), output, force=force, no_report=no_report)
