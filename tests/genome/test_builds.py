import subprocess
import sys

import bioframe
import numpy as np
import polars as pl
import pytest

from depthcall import call_bulk, call_cells
from depthcall.genome import assemblies
from depthcall.genome.bins import tile
from depthcall.genome.builds import recognise_build, with_true_lengths
from depthcall.genome.contigs import match_names

MAMMALS = ["GRCh38", "GRCh37", "T2T-CHM13v2.0", "GRCm39", "GRCm38"]
LENGTH = pl.col("length")


def contigs_of(build):
    return pl.DataFrame(list(assemblies.chromosome_lengths(build).items()), ["chrom", "length"], orient="row")


# bioframe's index sends danRer11 to the table of danRer10.
@pytest.mark.parametrize("build", [build for build in assemblies.UCSC_NAMES if build != "GRCz11"])
def test_the_tables_are_those_that_bioframe_gives(build):
    theirs = bioframe.assembly_info(assemblies.UCSC_NAMES[build], units=["primary"])
    assert assemblies.chromosome_lengths(build) == theirs.chromsizes.to_dict()
    bands = [] if theirs.cytobands is None else theirs.cytobands.dropna().to_numpy().tolist()
    assert assemblies.cytobands(build).rows() == [tuple(band) for band in bands]
    assert recognise_build(contigs_of(build)).name == build


@pytest.mark.parametrize("build", MAMMALS)
@pytest.mark.parametrize("size", [1000, 20_000, 500_000, 1_000_000])
@pytest.mark.parametrize("extra_bins", [1, 0, -1])
def test_a_last_bin_may_hang_over_or_stop_short(build, size, extra_bins):
    true = contigs_of(build).with_columns(pl.col("chrom").str.strip_prefix("chr"))
    ends = true.with_columns((LENGTH // size + extra_bins) * size)
    assert with_true_lengths(ends, bin_size=size).equals(true)


def test_other_genomes_are_left_alone():
    human = contigs_of("GRCh38")
    for other in (human.with_columns(LENGTH // 2), human.with_columns(LENGTH + 50_000)):
        assert recognise_build(other, bin_size=20_000) is None
    assert recognise_build(human.with_columns(LENGTH - 1)) is None
    assert recognise_build(human.head(2).with_columns(LENGTH - 1), bin_size=20_000) is None
    assert recognise_build(human.clear()) is None


def test_bands_come_under_the_names_of_the_sample():
    build = recognise_build(pl.DataFrame({"chrom": ["NC_000018.10", "chrM"], "length": [80_373_285, 16_569]}))
    assert (build.name, build.ucsc_name) == ("GRCh38", "hg38")
    assert build.centromeres.rows() == [("NC_000018.10", 15_400_000, 21_500_000)]
    assert build.arms.drop("chrom").rows() == [(0, 18_500_000, "p"), (18_500_000, 80_373_285, "q")]
    assert recognise_build(contigs_of("GRCm39")).arms.is_empty()


def test_accessions_match_the_names_of_chromosomes_and_scaffolds():
    names = {"NC_000086.8": "chrX", "CM000664.2": "2", "NC_060925.1": "chr1", "NT_187361.1": "KI270706.1"}
    assert match_names(names, names.values()) == names


def test_a_build_needs_no_pandas():
    script = (
        "import sys, polars as pl; from depthcall.genome.builds import recognise_build;"
        "assert len(recognise_build(pl.DataFrame({'chrom': ['1'], 'length': [248956422]})).arms) == 2;"
        "assert not {'pandas', 'bioframe'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("extra_bins", [1, 0])
def test_both_callers_give_the_true_lengths_and_stay_within_them(extra_bins):
    true = contigs_of("GRCh38").slice(18, 4)
    bins = tile(true.with_columns((LENGTH // 500_000 + extra_bins) * 500_000), 500_000)
    reads = np.random.default_rng(0).poisson(400, len(bins))
    sample = call_bulk(bins.with_columns(depth=reads / 10))
    cell = call_cells(bins.with_columns(gc=0.4, mappability=1.0, one=reads))
    for run in (sample, cell):
        assert run.contigs.select("chrom", "length").equals(true)
    assert sample.segments.join(true, "chrom").filter(pl.col("end") > LENGTH).is_empty()
