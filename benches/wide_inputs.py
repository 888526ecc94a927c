"""The inputs of `wide.py`: each format, made at any size."""

import subprocess
from pathlib import Path

import inputs
import numpy as np
import polars as pl
import targets
from inputs import stored
from timing import depthcall

from depthcall import read_counts
from depthcall.demo.alleles import cell_alleles
from depthcall.demo.sequencing import sequence_cells
from depthcall.demo.tumour import grow_tumour

TABS = {"separator": "\t", "include_header": False}
PLACE = ("chrom", "start", "end")
# Bases in a bin of `library`, which keep 10,000 cells quick to call.
WIDE_BIN = 500_000
# Bases in a scaffold of `draft_fasta`.
SCAFFOLD = 2000
# Bases in the gene that starts each scaffold.
GENE = 500


def made(name: str, *arguments: object) -> Path:
    """Return the output of a command, which is run on first use."""
    path = inputs.DATA / name
    if not path.exists():
        subprocess.run(depthcall(*arguments, "-o", path), shell=True, check=True)
    return path


@stored("{}.gz")
def gzipped(path: Path, name: str) -> None:
    with path.open("wb") as file:
        subprocess.run(["gzip", "-1", "-c", inputs.DATA / name], stdout=file, check=True)


@stored("depth-{}x.bedgraph")
def deep_amplicon(path: Path, depth: int) -> None:
    """A virus of 30 kb."""
    rows = pl.select(chrom=pl.lit("virus"), start=pl.int_range(30_000), end=pl.int_range(1, 30_001))
    rows.with_columns(depth=np.random.default_rng(1).poisson(depth, len(rows))).write_csv(path, **TABS)


@stored("{}mb-short.sam")
def sam(path: Path, megabases: int) -> None:
    subprocess.run(["samtools", "view", "-h", "-o", path, inputs.bam(megabases, "short")], check=True)


@stored("{}mb.wig")
def wig(path: Path, megabases: int) -> None:
    depth = pl.read_csv(inputs.depth_text(megabases), separator="\t", has_header=False)
    with path.open("wb", buffering=0) as file:
        for contig in depth.partition_by(depth.columns[0]):
            file.write(f"fixedStep chrom={contig[0, 0]} start=1 step=1\n".encode())
            contig.select(pl.last()).write_csv(file, include_header=False)


def cell_bams(cells: int) -> list[Path]:
    """One BAM for each cell, all with the same reads."""
    folder = inputs.DATA / f"{cells}-files"
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"cell{cell}.bam" for cell in range(cells)]
    for path in paths:
        if not path.exists():
            path.hardlink_to(inputs.bam(1, "short"))
    return paths


@stored("{}-wide-cells.parquet")
def library(path: Path, cells: int) -> None:
    """Cells of 250,000 reads in wide bins. Their alleles at 100,000 sites are beside them."""
    rng = np.random.default_rng(11)
    tumour = grow_tumour(inputs.HUMAN_SIZED, rng)
    table, truth = sequence_cells(tumour, rng, cells=cells, reads_per_bin=40, bin_size=WIDE_BIN)
    table.write_parquet(path)
    cell_alleles(tumour, truth, rng, sites=100_000, reads=2000).write_parquet(path.with_suffix(".snps"))


def alleles(cells: int) -> Path:
    return library(cells).with_suffix(".snps")


@stored("{}-cells-{}")
def layout(path: Path, cells: int, name: str) -> None:
    """`library` as `wide.tsv`, HMMcopy's `long.csv`, or R's `matrix.csv` with regions for row names."""
    table = pl.read_parquet(library(cells))
    names = read_counts(table).cells
    if name == "long.csv":
        table = table.unpivot(names, index=[*PLACE, "gc"], variable_name="cell_id", value_name="reads")
    elif name == "matrix.csv":
        table = table.select(pl.format("{}:{}-{}", "chrom", pl.col("start") + 1, "end").alias(""), *names)
    table.write_csv(path, separator="\t" if name.endswith("tsv") else ",")


def gatk_files(cells: int) -> list[Path]:
    """`library` as a table of `CollectReadCounts` for each cell."""
    table, folder = pl.read_parquet(library(cells)), inputs.DATA / f"{cells}-gatk"
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{cell}.tsv" for cell in read_counts(table).cells]
    for path in paths:
        if not path.exists():
            rows = table.select(CONTIG="chrom", START=pl.col("start") + 1, END="end", COUNT=path.stem)
            path.write_text(f"@HD\tVN:1.6\n@RG\tID:1\tSM:{path.stem}\n" + rows.write_csv(separator="\t"))
    return paths


def cellsnp(cells: int) -> Path:
    """The `alleles` as cellsnp-lite's folder."""
    folder = inputs.DATA / f"{cells}-cellsnp"
    if folder.exists():
        return folder
    rows = pl.read_parquet(alleles(cells)).cast({"cell": pl.String, "chrom": pl.String})
    sites, names = (rows.select(keys).unique().sort(keys) for keys in (["chrom", "pos"], "cell"))
    rows = rows.join(sites.with_row_index("site", 1), sites.columns)
    rows = rows.join(names.with_row_index("column", 1), "cell").sort("site", "column")
    folder.mkdir()
    names.write_csv(folder / "cellSNP.samples.tsv", include_header=False)
    _write_vcf(folder / "cellSNP.base.vcf", sites)
    for tag, reads in (("AD", pl.col("alt_count")), ("DP", pl.col("alt_count") + pl.col("ref_count"))):
        entries = rows.select("site", "column", reads).filter(pl.col("alt_count") > 0)
        header = (
            f"%%MatrixMarket matrix coordinate integer general\n{len(sites)} {len(names)} {len(entries)}\n"
        )
        (folder / f"cellSNP.tag.{tag}.mtx").write_text(header + entries.write_csv(**TABS))
    return folder


def _write_vcf(path: Path, sites: pl.DataFrame, *samples: pl.Expr) -> None:
    fixed = {"ID": ".", "REF": "A", "ALT": "C", "QUAL": ".", "FILTER": "PASS", "INFO": "."}
    fixed |= {"FORMAT": "AD"} if samples else {}
    columns = (pl.lit(text).alias(name) for name, text in fixed.items())
    rows = sites.select(pl.col("chrom").alias("#CHROM"), pl.col("pos").alias("POS"), *columns, *samples)
    path.write_text("##fileformat=VCFv4.2\n" + rows.write_csv(separator="\t"))


@stored("{}-cells-{}-columns.csv")
def metadata(path: Path, cells: int, columns: int) -> None:
    """A sample for each 50 cells of `library`, then columns of numbers and of labels by turns."""
    rng, names = np.random.default_rng(12), read_counts(library(cells)).cells
    table = {"cell": names, "sample": [f"S{row // 50}" for row in range(cells)]}
    for column in range(columns):
        values = rng.integers(1, 3 + column**2, cells)
        table[f"trait{column}"] = [f"kind{value}" for value in values] if column % 2 else values / 7
    pl.DataFrame(table).write_csv(path)


@stored("{}-made-genes.{}")
def genes(path: Path, count: int, suffix: str) -> None:
    """Genes G0, G1 and so on, in the first 45 Mb of chr1 to chr22, as `bed`, `gtf` or `gff3`."""
    rng = np.random.default_rng(13)
    rows = pl.DataFrame({"chrom": rng.integers(1, 23, count), "start": rng.integers(1, 44e6, count)})
    rows = rows.with_row_index("name").with_columns(
        chrom=pl.format("chr{}", "chrom"),
        end=pl.col("start") + rng.lognormal(9.5, 1.2, count).clip(100, 1e6).astype(int),
        name=pl.format("G{}", "name"),
    )
    if suffix == "bed":
        rows.select(*PLACE, "name").write_csv(path, **TABS)
        return
    tags = 'gene_id "{}"; gene_name "{}";' if suffix == "gtf" else "ID={};Name={}"
    line = pl.format("{}\tmade\tgene\t{}\t{}\t.\t+\t.\t" + tags, *PLACE, "name", "name")
    rows.select(line).write_csv(path, include_header=False, quote_style="never")


@stored("{}-targets-{}-samples.parquet")
def exomes(path: Path, count: int, samples: int) -> None:
    """Counts in the targets of `kit`. The first sample has a deletion in each 500 targets."""
    rng = np.random.default_rng(14)
    table = targets.counts(_targets(count).drop("name"), samples, 0.5, rng)
    kept = np.repeat(rng.choice([0.5, 1], count // 5, p=[0.01, 0.99]), 5)
    table.with_columns(s0=rng.binomial(table["s0"], kept)).write_parquet(path)


@stored("{}-targets.{}")
def kit(path: Path, count: int, suffix: str) -> None:
    """Ten targets to a gene, as `bed`, as Picard's `interval_list`, or with depths as CNVkit's `cnn`."""
    rows = _targets(count)
    if suffix == "bed":
        rows.write_csv(path, **TABS)
    elif suffix == "interval_list":
        rows = rows.select("chrom", pl.col("start") + 1, "end", pl.lit("+"), "name")
        path.write_text("@HD\tVN:1.6\n" + rows.write_csv(**TABS))
    else:
        depth = pl.read_parquet(exomes(count, 10))["s0"] * 100 / 180
        rows = rows.rename({"chrom": "chromosome", "name": "gene"})
        rows.with_columns(depth=depth, log2=(depth + 1e-6).log(2)).write_csv(path, separator="\t")


def _targets(count: int) -> pl.DataFrame:
    steps = 300 + np.random.default_rng(15).lognormal(7.5, 1.5, count).astype(int)
    return targets.placed(steps, 180).with_columns(name=pl.format("G{}", pl.int_range(count) // 10))


@stored("{}-bins-{}-samples.parquet")
def genomes(path: Path, bins: int, samples: int) -> None:
    """Counts over 3 Gb. The first sample has gains and losses."""
    rng, size = np.random.default_rng(16), 3_000_000_000 // bins
    places = targets.placed(np.full(bins, size), size)
    table = targets.counts(places, samples, 0.05, rng)
    kept = np.repeat(rng.choice([0.5, 0.75, 0.75, 1], 100), bins // 100)
    table.with_columns(s0=rng.binomial(table["s0"], kept)).write_parquet(path)


@stored("{}-sites.{}")
def sites(path: Path, count: int, suffix: str) -> None:
    """Heterozygous sites over `genomes`, as a `tsv` or as a `vcf` of a tumour and its normal."""
    rng = np.random.default_rng(17)
    rows = targets.placed(np.full(count, 3_000_000_000 // count), 1).select("chrom", pos="start")
    names = ("ref_count", "alt_count", "normal_ref_count", "normal_alt_count")
    rows = rows.with_columns(pl.Series(name, rng.poisson(20, count)) for name in names)
    if suffix == "tsv":
        rows.write_csv(path, separator="\t")
    else:
        tumour, normal = (pl.format("{},{}", *pair) for pair in (names[:2], names[2:]))
        _write_vcf(path, rows, tumour.alias("s0"), normal.alias("normal"))


@stored("{}-scaffolds.fa")
def draft_fasta(path: Path, contigs: int) -> None:
    """A draft assembly of short scaffolds."""
    bases = np.frombuffer(b"ACGT", np.uint8)[
        np.random.default_rng(18).integers(0, 4, contigs * SCAFFOLD, "u1")
    ]
    texts = inputs.texts(bases, SCAFFOLD * np.arange(contigs), SCAFFOLD)
    lines = _scaffolds(contigs).select(pl.format(">{}\n{}", "chrom", pl.lit(texts)))
    lines.write_csv(path, include_header=False, quote_style="never")


@stored("{}-scaffolds-{}.bam")
def draft_bam(path: Path, contigs: int, span: int) -> None:
    """About 20 reads of 20 cells in each scaffold's first `span` bases. A tenth have twice as many."""
    rng, names = np.random.default_rng(19), _scaffolds(contigs)["chrom"]
    contig = np.repeat(np.arange(contigs), rng.poisson(rng.choice([20, 40], contigs, p=[0.9, 0.1])))
    reads = pl.DataFrame({"contig": contig, "position": rng.integers(1, span - 100, len(contig))})
    records = reads.sort(pl.all()).select(
        name=pl.lit("read\t0"),
        chrom=names.gather(contig),
        position="position",
        rest=pl.lit(f"60\t100M\t*\t0\t0\t{'A' * 100}\t{'F' * 100}"),
        tag=pl.format("CB:Z:cell{}", pl.Series(rng.integers(0, 20, len(contig)))),
    )
    inputs.write_bam(path, dict.fromkeys(names, np.empty(SCAFFOLD, np.uint8)), [records])


@stored("{}-scaffolds.{}")
def draft_marks(path: Path, contigs: int, suffix: str) -> None:
    """A site on each scaffold as a `vcf`, or a gene on each as a `bed`."""
    names = _scaffolds(contigs)
    if suffix == "vcf":
        _write_vcf(path, names.with_columns(pos=GENE // 2))
    else:
        names.with_columns(start=0, end=GENE, name=pl.format("G{}", pl.int_range(contigs))).write_csv(
            path, **TABS
        )


@stored("{}-contigs.bedgraph")
def draft_depth(path: Path, contigs: int) -> None:
    """The scaffolds in runs of 10 to 90 bases."""
    rng, runs = np.random.default_rng(1), SCAFFOLD // 50
    row = pl.int_range(contigs * runs)
    cut = lambda at: at * 50 + at % 2 * 40  # noqa: E731
    rows = pl.select(
        chrom=pl.format("scaffold_{}", row // runs), start=cut(row % runs), end=cut(row % runs + 1)
    )
    rows.with_columns(depth=rng.poisson(30, len(rows))).write_csv(path, **TABS)


@stored("{}-scaffolds.parquet")
def draft_counts(path: Path, contigs: int) -> None:
    """Twenty samples in two bins of each scaffold."""
    bins = _scaffolds(contigs).join(
        pl.DataFrame({"start": [0, SCAFFOLD // 2]}), how="cross", maintain_order="left"
    )
    bins = bins.with_columns(end=pl.col("start") + SCAFFOLD // 2)
    targets.counts(bins, 20, 0.05, np.random.default_rng(20)).write_parquet(path)


def _scaffolds(contigs: int) -> pl.DataFrame:
    return pl.select(chrom=pl.format("scaffold_{}", pl.int_range(contigs)))
