"""Make whole human samples with real noise and known copy number.

The noise is that of real healthy plasmas, and the karyotypes are those of real cancer cell lines.

  healthy         the plasmas as they are
  plasma          healthy ones, and ones thinned to a tumour fraction of 2-30%; with a panel of normals
  tumours         30x at purity 0.15-1, half with a subclone; with a matched normal and allele counts
  tumours-alone   the same with no normal, at sites of which only some are heterozygous
  tumours-depth   the same with depth alone

Writes samples.tsv, truth.parquet, and input/, normal/, snps/ and normals.parquet where they apply.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from accuracy import data
from accuracy.simulate.bulk import smooth_noise

BINS = ["chrom", "start", "end", "gc", "mappability"]
SCENARIOS = ["healthy", "plasma", "tumours", "tumours-alone", "tumours-depth"]
DEEP_READS = 11_000  # in one bin, at 30x
SITE_DEPTH = 40


@dataclass(frozen=True)
class Sources:
    """A plasma's name starts with its sex, F or M."""

    plasmas: pl.DataFrame
    normals: pl.DataFrame
    karyotypes: pl.DataFrame

    @property
    def names(self) -> list[str]:
        return self.plasmas.columns[len(BINS) :]


@dataclass(frozen=True)
class Sample:
    sex: str
    purity: float  # 0 for a healthy one
    alleles: np.ndarray  # (2, bins) copies in the tumour cells, fractional where subclonal
    tables: dict[str, pl.DataFrame]


def read_sources() -> Sources:
    return Sources(
        *(
            pl.read_parquet(data.folder() / "sources" / f"{name}.parquet")
            for name in ["plasmas", "normals", "karyotypes"]
        )
    )


def germline(bins: pl.DataFrame, sex: str) -> np.ndarray:
    is_x, is_y = (bins["chrom"] == "chrX").to_numpy(), (bins["chrom"] == "chrY").to_numpy()
    return np.stack([~is_y, ~is_x if sex == "M" else ~is_y]).astype(float)


def autosomal(bins: pl.DataFrame) -> np.ndarray:
    return ~bins["chrom"].is_in(["chrX", "chrY"]).to_numpy()


def karyotypes(rng, sources: Sources, most_ploidy: float) -> Iterator[np.ndarray]:
    """Major and minor copies by autosomal bin, of lines that are altered enough to show their scale."""
    centres = sources.plasmas.select("chrom", start=(pl.col("start") + pl.col("end")) // 2)
    for line in rng.permutation(sources.karyotypes["line"].unique(maintain_order=True).to_list()):
        rows = sources.karyotypes.filter(pl.col("line") == line)
        painted = centres.join_asof(rows, on="start", by="chrom", check_sortedness=False)
        alleles = painted.select(pl.col("major", "minor").fill_null(1)).to_numpy().T.astype(float)
        own = alleles[:, autosomal(sources.plasmas)]
        total = own.sum(0)
        if (
            total.mean() <= most_ploidy
            and (own % 2).any(0).mean() > 0.2
            and (total != np.median(total)).mean() > 0.15
        ):
            yield alleles


def tumour(rng, bins: pl.DataFrame, karyotype: np.ndarray, sex: str) -> np.ndarray:
    """Gives the karyotype sex chromosomes. A third of the men's tumours have lost Y."""
    is_autosome = autosomal(bins)
    doubling = np.round(karyotype[:, is_autosome].mean())
    alleles = np.where(is_autosome, karyotype, germline(bins, sex) * doubling)
    if rng.random() < 1 / 3:
        alleles[:, (bins["chrom"] == "chrY").to_numpy()] = 0
    return alleles


def with_subclone(rng, bins: pl.DataFrame, alleles: np.ndarray) -> np.ndarray:
    alleles, share = alleles.copy(), rng.uniform(0.25, 0.5)
    for number in rng.choice(22, 4, replace=False) + 1:
        arm = np.array_split(np.flatnonzero(bins["chrom"] == f"chr{number}"), 2)[rng.integers(2)]
        side, step = rng.integers(2), rng.choice([-share, share])
        alleles[side, arm] += step * (alleles[side, arm] > 0) * (alleles[:, arm].sum(0) > 1)
    return alleles


def dosage(bins: pl.DataFrame, sex: str, purity: float, alleles: np.ndarray) -> np.ndarray:
    """Depth relative to a healthy person's of that sex."""
    normal = germline(bins, sex).sum(0)
    return np.divide(
        purity * alleles.sum(0) + (1 - purity) * normal, normal, np.ones(len(bins)), where=normal > 0
    )


def healthy(sources: Sources) -> Iterator[Sample]:
    for name in sources.names:
        counts = sources.plasmas.select(*BINS, count=name)
        yield Sample(name[0], 0, germline(counts, name[0]), {"input": counts})


def plasma(rng, sources: Sources) -> Iterator[Sample]:
    yield from healthy(sources)
    bins, lines = sources.plasmas.select(BINS), karyotypes(rng, sources, most_ploidy=2.5)
    for i, fraction in enumerate(np.geomspace(0.02, 0.3, 18)):
        name = sources.names[i % len(sources.names)]
        alleles = tumour(rng, bins, next(lines), name[0]).clip(max=4)
        kept = dosage(bins, name[0], fraction, alleles)
        reads = rng.binomial(sources.plasmas[name].to_numpy(), kept / kept.max())
        yield Sample(name[0], fraction, alleles, {"input": bins.with_columns(count=reads)})


def deep_counts(rng, plasmas: np.ndarray, gc: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Reads at 30x, with the mean bias of some plasmas, and a GC response and waves of their own."""
    bias = (plasmas / plasmas.mean(0)).mean(1)
    own = rng.normal(0, 0.7) * (gc - 0.41) + rng.normal(-2, 2) * (gc - 0.41) ** 2
    own += 0.015 * smooth_noise(rng, len(gc), 20) + 0.008 * smooth_noise(rng, len(gc), 600)
    mean = bias * np.exp(own) * depth
    return rng.poisson(mean * DEEP_READS / mean.mean())


def allele_counts(rng, bins: pl.DataFrame, mixed: np.ndarray, is_paired: bool) -> pl.DataFrame:
    """One site in each autosomal bin, with a reference bias, overdispersion and errors."""
    copies = mixed.sum(0)
    on_first = rng.random(len(bins)) < 0.5
    fraction = np.where(on_first, mixed[0], mixed[1]) / copies.clip(1e-9)
    if not is_paired:
        genotype = rng.choice(3, len(bins), p=[0.25, 0.6, 0.15])
        fraction = np.choose(genotype, [0, fraction, 1])

    def draw(prefix: str, fraction: np.ndarray, depth: np.ndarray) -> dict[str, np.ndarray]:
        seen = (0.95 * fraction / (1 - 0.05 * fraction)).clip(0.002, 0.998)
        reads = rng.poisson(depth * rng.gamma(40, 1 / 40, len(bins)))
        alt = rng.binomial(reads, rng.beta(300 * seen, 300 * (1 - seen)))
        return {f"{prefix}ref_count": reads - alt, f"{prefix}alt_count": alt}

    columns = draw("", fraction, SITE_DEPTH * copies / copies.mean())
    if is_paired:
        columns |= draw("normal_", np.full(len(bins), 0.5), np.full(len(bins), SITE_DEPTH))
    sites = bins.select("chrom", pos=(pl.col("start") + pl.col("end")) // 2 + 1, **columns)
    return sites.filter(autosomal(bins))


def tumours(seed: int, sources: Sources, scenario: str) -> Iterator[Sample]:
    """The three scenarios hold the same tumours."""
    rng, sites_rng = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    bins, lines = sources.plasmas.select(BINS), karyotypes(rng, sources, most_ploidy=5)
    pool = sources.plasmas.hstack(sources.normals.drop(BINS))
    gc = bins["gc"].to_numpy()
    for i, purity in enumerate(np.linspace(0.15, 1, 30)):
        sex = rng.choice(["F", "M"])
        alleles = tumour(rng, bins, next(lines), sex)
        if i % 2:
            alleles = with_subclone(rng, bins, alleles)
        donors = pool.select(
            rng.choice(pool.select(f"^{sex}.*$").columns, 8, replace=False).tolist()
        ).to_numpy()
        tables = {
            "input": bins.with_columns(
                count=deep_counts(rng, donors[:, :4], gc, dosage(bins, sex, purity, alleles))
            ),
            "normal": bins.with_columns(count=deep_counts(rng, donors[:, 4:], gc, np.ones(len(bins)))),
        }
        mixed = purity * alleles + (1 - purity) * germline(bins, sex)
        tables["snps"] = allele_counts(sites_rng, bins, mixed, is_paired=scenario == "tumours")
        given = {"tumours": list(tables), "tumours-alone": ["input", "snps"], "tumours-depth": ["input"]}[
            scenario
        ]
        yield Sample(sex, purity, alleles, {name: tables[name] for name in given})


def simulate(scenario: str, out: Path, seed: int) -> None:
    sources = read_sources()
    out.mkdir(parents=True, exist_ok=True)
    if scenario == "healthy":
        samples = healthy(sources)
    elif scenario == "plasma":
        samples = plasma(np.random.default_rng(seed), sources)
        sources.normals.write_parquet(out / "normals.parquet")
    else:
        samples = tumours(seed, sources, scenario)

    bins, rows, truths = sources.plasmas.select(BINS), [], []
    for i, sample in enumerate(samples):
        name = f"s{i:02d}"
        for role, table in sample.tables.items():
            (out / role).mkdir(exist_ok=True)
            table.write_parquet(out / role / f"{name}.parquet")
        is_judged = (
            autosomal(bins) & (sample.alleles % 1 == 0).all(0) & (bins["mappability"] > 0.9).to_numpy()
        )
        major, minor = sample.alleles.max(0).astype(np.int16), sample.alleles.min(0).astype(np.int16)
        truths.append(
            bins.select("chrom", "start", "end", sample=pl.lit(name), major=major, minor=minor).filter(
                is_judged
            )
        )
        ploidy = sample.alleles[:, autosomal(bins)].sum(0).mean()
        sex = {"F": "female", "M": "male"}[sample.sex]
        rows.append(
            {"sample": name, "sex": sex, "purity": round(float(sample.purity), 4), "ploidy": round(ploidy, 3)}
        )
    pl.concat(truths).write_parquet(out / "truth.parquet")
    pl.DataFrame(rows).write_csv(out / "samples.tsv", separator="\t")
