"""Times an exome of 200,000 targets from counts beside CNVkit, and a panel of 200 normals of 150,000 bins.

Needs GNU time. CNVkit is timed if `cnvkit.py` is on the PATH; its default segmentation needs R with DNAcopy.
"""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import depthcall, once, print_row, side_by_side

CHROMOSOMES = 22
TARGETS = 200_000
EXOME_NORMALS = 20


def counts(bins: pl.DataFrame, samples: int, spread: float, rng: np.random.Generator) -> pl.DataFrame:
    """Samples with a bias of `spread` in common, and a GC slope and some of a batch's pattern each."""
    gc = rng.normal(0.45, 0.06, len(bins)).clip(0.2, 0.8)
    bias, pattern = rng.normal(0, spread, len(bins)), rng.normal(0, 0.05, len(bins))
    columns = {
        f"s{n}": rng.poisson(150 * np.exp(bias + rng.normal() * pattern + rng.normal() * (gc - 0.45)))
        for n in range(samples)
    }
    return bins.with_columns(gc=gc, mappability=1.0).hstack(pl.DataFrame(columns).cast(pl.UInt32))


def placed(steps: np.ndarray, size: int) -> pl.DataFrame:
    chrom = np.arange(len(steps)) * CHROMOSOMES // len(steps) + 1
    frame = pl.DataFrame({"chrom": [f"chr{n}" for n in chrom], "start": steps})
    return frame.with_columns(pl.col("start").cum_sum().over("chrom")).with_columns(
        end=pl.col("start") + size
    )


def exome(folder: Path) -> None:
    rng = np.random.default_rng(1)
    bins = placed(300 + rng.lognormal(8, 1.6, TARGETS).astype(int), 180)
    table = counts(bins, EXOME_NORMALS + 1, 0.5, rng)
    kept = np.ones(TARGETS)
    for first in rng.integers(0, TARGETS, 100):
        kept[first : first + rng.choice([1, 3, 12])] = 0.5
    table = table.with_columns(s0=rng.binomial(table["s0"], kept))
    bed, sample, normals, pon = (
        folder / name for name in ("kit.bed", "s0.parquet", "normals.parquet", "pon.parquet")
    )
    bins.write_csv(bed, separator="\t", include_header=False)
    table[:, :6].write_parquet(sample)
    table.drop("s0").write_parquet(normals)

    built = once(depthcall("pon", normals, "--targets", bed, "-o", pon))
    call = depthcall("bulk", sample, "--targets", bed, "--pon", pon, "--germline", "-o", "run", "--no-report")
    peer_built, peer_called = cnvkit(table, folder) if shutil.which("cnvkit.py") else ("not installed",) * 2
    print_row(f"Panel of {EXOME_NORMALS} exomes", built, f"CNVkit reference: {peer_built}")
    print_row(
        f"{TARGETS:,} targets from counts", *side_by_side(call), f"CNVkit fix and segment: {peer_called}"
    )


def cnvkit(table: pl.DataFrame, folder: Path) -> tuple[object, object]:
    paths = [folder / f"{name}.targetcoverage.cnn" for name in table.columns[5:]]
    for name, path in zip(table.columns[5:], paths, strict=True):
        depth = pl.col(name) * 100 / 180
        coverage = table.select(
            pl.col("chrom").alias("chromosome"),
            "start",
            "end",
            gene=pl.lit("-"),
            depth=depth,
            log2=(depth + 1e-6).log(2),
        )
        coverage.write_csv(path, separator="\t")
    empty, reference = folder / "none.antitargetcoverage.cnn", folder / "reference.cnn"
    coverage.clear().write_csv(empty, separator="\t")
    built = once(shlex.join(map(str, ["cnvkit.py", "reference", *paths[1:], "-o", reference])))
    fix = shlex.join(map(str, ["cnvkit.py", "fix", paths[0], empty, reference, "-o", "s.cnr"]))
    return built, once(shlex.join(["sh", "-c", f"{fix} && cnvkit.py segment s.cnr -p 2 -o s.cns"]))


def panel(folder: Path) -> None:
    bins = placed(np.full(150_000, 20_000), 20_000)
    counts(bins, 200, 0.05, np.random.default_rng(2)).write_parquet(normals := folder / "genomes.parquet")
    print_row(
        "Panel of 200 genomes in 150,000 bins", once(depthcall("pon", normals, "-o", "pon.parquet")), ""
    )


if __name__ == "__main__":
    print_row("Work", "depthcall", "Peer")
    print_row(*["---"] * 3)
    parts = {"exome": exome, "panel": panel}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
