"""Times whole commands beside their peers, on 2 threads. Name parts to run only those.

In place of the part `cells`, name a Parquet table of 1,000 cells at 20 kb to time that.
Needs samtools, mosdepth, GNU time, R with DNAcopy and ASCAT, 8 GB of memory and 12 GB of disk.
"""

import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import allele_tables
import inputs
import paired_reads
import polars as pl
from accuracy.cases import case_folder
from accuracy.data import NoDataError
from accuracy.simulate.cells import simulate as simulate_cells
from ascat import ascat_command
from timing import DEPTHCALL, Timing, depthcall, once, print_row, side_by_side

from depthcall import call_cells, read_counts

MEGABASES = 120
CALL = ("-o", "run", "--no-report")
REPORTED = "The same, with the report"
# A sample that has a tumour, in both cases that are timed.
SAMPLE = "s20.parquet"


def report(
    work: str, ours: object, peer: str, ratio: str, one_thread: tuple[Timing, Timing] | None = None
) -> None:
    gain = f"{one_thread[0].seconds / one_thread[1].seconds:.2f}x" if one_thread else ""
    print_row(work, ours, peer, ratio, gain)


def beside(work: str, arguments: tuple[object, ...], peer_name: str, peer_command: str) -> None:
    ours, single, peer = side_by_side(depthcall(*arguments), depthcall(*arguments, threads=1), peer_command)
    report(
        work, ours, f"{peer_name}: {peer}", f"{ours.seconds / peer.seconds:.2f} of its time", (single, ours)
    )


def beside_samtools(work: str, command: str, bam: Path, *options: object) -> None:
    peer = shlex.join(["samtools", "view", "-c", "-@2", str(bam)])
    beside(work, (command, bam, *options), "`samtools view -c -@2`", peer)


def dnacopy_seconds(cell: pl.DataFrame) -> float:
    """Time only the segmentation, on one core."""
    script = (
        "cell <- read.csv(commandArgs(TRUE)); ratios <- DNAcopy::CNA(cell$log2, cell$chrom, cell$start);"
        "cat(system.time(DNAcopy::segment(ratios, verbose = 0))[['elapsed']])"
    )
    reads = (pl.last() + 1) / pl.col("mappability")
    with tempfile.NamedTemporaryFile() as table:
        cell.select("chrom", "start", log2=(reads / reads.mean()).log(2)).write_csv(table.name)
        return float(subprocess.check_output(["Rscript", "-e", script, table.name]))


def call_seconds(cell: pl.DataFrame) -> float:
    """Time only the call, once the counts are read."""
    counts = read_counts(cell)
    return statistics.median(timeit.repeat(lambda: call_cells(counts), number=1, repeat=5))


@inputs.stored("1000-droplet-cells.parquet")
def droplet_counts(path: Path) -> None:
    """The accuracy case `droplet`, which is simulated on the real bins of GRCh38."""
    with tempfile.TemporaryDirectory() as scratch:
        simulate_cells("droplet", Path(scratch), seed=1, cells=1000)
        shutil.move(Path(scratch, "counts.parquet"), path)


def cells() -> None:
    time_cells(inputs.counts(1000), "")


def droplet() -> None:
    time_cells(droplet_counts(), " of `droplet`")


def time_cells(thousand_cells: Path, case: str) -> None:
    table = pl.scan_parquet(thousand_cells).filter(pl.col("mappability") > 0.7)
    bins = ["chrom", "start", "end", "gc", "mappability"]
    # DNAcopy's time varies fourfold between cells.
    sample = [table.select(*bins, cell).collect() for cell in table.collect_schema().names()[-10:]]
    peer, ours = (statistics.mean(map(seconds, sample)) for seconds in (dnacopy_seconds, call_seconds))
    report(
        f"`call_cells`, one cell{case}, in {round(len(sample[0]), -3):,} bins",
        f"{ours:.3f} s",
        f"DNAcopy: {peer:.2f} s",
        f"{peer / ours:.0f}x as fast",
    )

    arguments = ("cells", thousand_cells, *CALL)
    reported = depthcall("cells", thousand_cells, "-o", "run")
    thousand, single, whole = side_by_side(depthcall(*arguments), depthcall(*arguments, threads=1), reported)
    on_both_cores = peer * 1000 / 2
    speed = f"{on_both_cores / thousand.seconds:.0f}x as fast"
    report(
        f"`cells`, 1,000 cells{case}",
        thousand,
        f"DNAcopy, scaled: {on_both_cores:.0f} s",
        speed,
        (single, thousand),
    )
    report(REPORTED, whole, "", f"{on_both_cores / whole.seconds:.0f}x as fast")


def cohort() -> None:
    small, large = (once(depthcall("cells", inputs.counts(n), *CALL)) for n in (1000, 10_000))
    report("`cells`, 10,000 cells", large, "", f"{large.seconds / small.seconds:.1f}x 1,000 cells")


def text() -> None:
    path = inputs.depth_text(MEGABASES)
    table = f"pl.scan_csv({str(path)!r}, separator='\\t', has_header=False)"
    scan = f"import polars as pl; {table}.select(pl.nth(2).sum()).collect()"
    peer = shlex.join(["env", "POLARS_MAX_THREADS=2", sys.executable, "-c", scan])
    beside("`bulk`, 120 million lines", ("bulk", path, *CALL), "Polars, summing", peer)


def reads() -> None:
    reference = ("--reference", inputs.fasta(MEGABASES))
    for kind, command, output in [
        ("short", "bulk", CALL),
        ("long", "bulk", CALL),
        ("barcoded", "count", ("-o", "counts.parquet")),
    ]:
        path = inputs.bam(MEGABASES, kind)
        work = f"`{command}`, {kind} reads, BAM of {path.stat().st_size / 1e9:.1f} GB"
        beside_samtools(work, command, path, *reference, *output)


def sites() -> None:
    path, snps = paired_reads.bam(MEGABASES, "genome"), paired_reads.sites(MEGABASES)
    work = f"`bulk --snps`, a site in each 1.5 kb, BAM of {path.stat().st_size / 1e9:.1f} GB"
    beside_samtools(work, "bulk", path, "--reference", inputs.fasta(MEGABASES), "--snps", snps, *CALL)


def exome() -> None:
    path, targets = paired_reads.bam(MEGABASES, "exome"), paired_reads.targets(MEGABASES)
    work = f"`bulk --targets`, 20,000 targets, BAM of {path.stat().st_size / 1e9:.1f} GB"
    beside_samtools(work, "bulk", path, "--reference", inputs.fasta(MEGABASES), "--targets", targets, *CALL)


def alleles() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        allele_tables.write_tumour(folder)
        for name, work in (("paired", "with"), ("alone", "without")):
            call = depthcall("bulk", folder / "depth.tsv", "--snps", folder / f"{name}.tsv", *CALL)
            report(
                f"`bulk`, a table of two million sites, {work} a normal's counts", *side_by_side(call), "", ""
            )


def tumour() -> None:
    files = [case_folder("samples/tumours", 1) / role / SAMPLE for role in ("input", "normal", "snps")]
    arguments = ("bulk", files[0], "--normal", files[1], "--snps", files[2], "-o", "run")
    with tempfile.TemporaryDirectory() as scratch:
        *ours, peer = side_by_side(
            depthcall(*arguments, "--no-report"), depthcall(*arguments), ascat_command(*files, Path(scratch))
        )
    for work, own in zip(("`bulk`, a tumour with its normal and 47,000 sites", REPORTED), ours, strict=True):
        report(work, own, f"ASCAT: {peer}", f"{peer.seconds / own.seconds:.1f}x as fast")


def plasma() -> None:
    folder = case_folder("samples/plasma", 1)
    with tempfile.TemporaryDirectory() as scratch:
        once(depthcall("pon", folder / "normals.parquet", "-o", panel := Path(scratch, "pon.parquet")))
        arguments = ("bulk", folder / "input" / SAMPLE, "--pon", panel, "-o", "run")
        ours = side_by_side(depthcall(*arguments, "--no-report"), depthcall(*arguments))
    for work, own in zip(("`bulk`, a plasma with its panel", REPORTED), ours, strict=True):
        report(work, own, "", "")


def haplotypes() -> None:
    arguments = ("cells", inputs.counts(1000), *CALL)
    with_sites = (*arguments, "--snps", inputs.cell_snps(1000))
    beside(
        "`cells`, 1,000 cells with two million sites", with_sites, "without `--snps`", depthcall(*arguments)
    )


def depth() -> None:
    path = inputs.bam(MEGABASES, "short")
    peer = shlex.join(["mosdepth", "-t", "2", "out", str(path)])
    beside("`depth`, short reads", ("depth", path, "-o", "depth.bedgraph.gz"), "mosdepth, per base", peer)


def cram() -> None:
    path, fasta = inputs.cram(MEGABASES), inputs.fasta(MEGABASES)
    peer = shlex.join(["mosdepth", "-t", "2", "-n", "--by", "1000", "-f", str(fasta), "out", str(path)])
    beside(
        "`bulk`, short reads, CRAM", ("bulk", path, "--reference", fasta, *CALL), "mosdepth, in windows", peer
    )


def genome() -> None:
    for preset in [(), ("--as-published",)]:
        fifth, whole = (
            once(depthcall("bulk", "-", *preset, *CALL), inputs.whole_genome_text(n)) for n in (5, 25)
        )
        growth = f"{whole.seconds / fifth.seconds:.1f}x a fifth of it"
        report(f"`{' '.join(['bulk', *preset])}`, 3.1 billion lines piped in", whole, "", growth)


def start() -> None:
    usage, one_cell = side_by_side(
        shlex.join([str(DEPTHCALL), "--help"]), depthcall("cells", inputs.counts(1), *CALL)
    )
    report("`depthcall --help`", usage, "", "")
    report("`cells`, one cell", one_cell, "", "")


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (
            start,
            cells,
            droplet,
            cohort,
            text,
            reads,
            sites,
            alleles,
            tumour,
            plasma,
            haplotypes,
            exome,
            depth,
            cram,
            genome,
        )
    }
    print_row("Work", "depthcall", "Peer", "Ratio", "2 threads against 1")
    print_row(*["---"] * 5)
    for name in sys.argv[1:] or parts:
        try:
            parts[name]() if name in parts else time_cells(Path(name).resolve(strict=True), f" of {name}")
        except NoDataError as error:
            print(f"Skipped {name}: {error}", file=sys.stderr)
