import polars as pl
import pytest
from polars.testing import assert_frame_equal

from depthcall import InputError, UsageError, load_counts, reference_bins
from depthcall.inputs.reference.bins import annotate_bins, load_bins
from support.genomes import random_sequence, write_fasta
from support.running import depthcall

REPEAT = random_sequence(7_000, 9)
CONTIGS = {
    "chr1": random_sequence(41_000) + REPEAT + "N" * 25_000 + random_sequence(32_025, 1),
    "chr2": REPEAT + random_sequence(53_500, 2),
}
MEASURES = ["gc", "mappability", "n_fraction"]


@pytest.fixture(scope="module")
def fasta(tmp_path_factory):
    return write_fasta(tmp_path_factory.mktemp("reference") / "genome.fa", CONTIGS)


@pytest.fixture(params=["fasta", "bins"])
def reference(request, fasta):
    return fasta if request.param == "fasta" else reference_bins(fasta, bin_size=1_000)


def edges(*rows):
    return pl.DataFrame(rows, ["chrom", "start", "end"], orient="row")


def test_the_command_writes_the_library_s_bins_and_keeps_an_earlier_file(fasta, tmp_path):
    arguments = (
        "reference",
        fasta,
        "-o",
        tmp_path / "bins.parquet",
        "--bin-size",
        7_777,
        "--read-length",
        50,
    )
    assert "22 bins on 2 contigs" in depthcall(*arguments).stdout
    assert load_bins(tmp_path / "bins.parquet").equals(reference_bins(fasta, bin_size=7_777, read_length=50))
    assert "--force" in depthcall(*arguments, status=1).stderr


def test_a_missing_fasta_leaves_no_output(tmp_path):
    assert "none.fa" in depthcall("reference", tmp_path / "none.fa", "-o", tmp_path / "out", status=1).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("size", [0, -5, 1.5, 2**70])
def test_a_senseless_bin_size_is_refused(reference, size):
    with pytest.raises(UsageError, match="bin size"):
        load_bins(reference, bin_size=size)


def test_finer_bins_merge_to_what_the_fasta_gives(fasta, tmp_path):
    reference_bins(fasta, bin_size=1_000).write_csv(tmp_path / "bins.csv")
    assert_frame_equal(load_bins(tmp_path / "bins.csv", bin_size=20_000), load_bins(fasta))


def test_bins_of_the_same_size_keep_their_values_exactly(fasta):
    bins = reference_bins(fasta, bin_size=777)
    assert annotate_bins(bins.drop(MEASURES), bins, source="counts").equals(bins)


def test_coarser_bins_are_never_split(fasta):
    with pytest.raises(UsageError, match="20,000 bases, which cannot be split"):
        load_bins(reference_bins(fasta), bin_size=10_000)
    counts = (
        reference_bins(fasta, bin_size=5_000)
        .drop(MEASURES)
        .with_columns(cell=pl.int_range(pl.len()) * 7 % 11)
    )
    with pytest.raises(UsageError, match="cannot be split"):
        load_counts(counts, reference=reference_bins(fasta))


def test_bins_keep_their_own_names_and_order(fasta, reference, caplog):
    expected = reference_bins(fasta).with_columns(pl.col("chrom").str.strip_prefix("chr"))
    expected = expected.sort("chrom", descending=True, maintain_order=True)
    found = annotate_bins(
        pl.concat([edges(("extra", 0, 5)), expected.drop(MEASURES)]), reference, source="counts"
    )
    assert_frame_equal(found[1:], expected)
    assert found.row(0)[3:] == (None, 0, 1)
    assert 'lacks "extra"' in caplog.text


def test_uneven_bins_are_measured(reference):
    bins = edges(("chr1", 0, 40_000), ("chr1", 41_000, 47_000), ("chr1", 50_000, 70_000))
    found = annotate_bins(bins, reference, source="counts")
    assert found["mappability"].to_list() == pytest.approx([1, 0, 0], abs=0.01)
    assert found["gc"].is_null().to_list() == [False, False, True]


def test_a_last_bin_may_hang_over_the_end_and_bins_may_stop_early(reference):
    bins = edges(("chr1", 0, 40_000), ("chr2", 0, 40_000), ("chr2", 40_000, 80_000))
    found = annotate_bins(bins, reference, source="counts")
    assert found["mappability"][2] == pytest.approx(20_401 / 40_000)


@pytest.mark.parametrize(("length", "shown"), [(60_100, "60,100"), (61_000, "61,000"), (100_000, "at least")])
def test_bins_of_another_build_are_refused(reference, length, shown):
    bins = edges(*(("chr2", start, min(start + 20_000, length)) for start in range(0, length, 20_000)))
    with pytest.raises(InputError, match=f"{shown}.* in counts.*60,500"):
        annotate_bins(bins, reference, source="counts")


@pytest.mark.parametrize(
    "text",
    [
        "2\t0\t10000\t1\n1\t10000\t30000\t0.5\n",
        "fixedStep chrom=2 start=1 step=10000 span=10000\n1\nvariableStep chrom=1 span=20000\n10001 0.5\n",
    ],
    ids=["bedgraph", "wig"],
)
def test_a_track_replaces_mappability_by_name_and_its_holes_are_zero(reference, tmp_path, text):
    (tmp_path / "track").write_text(text)
    bins = load_bins(reference, bin_size=20_000, mappability=tmp_path / "track")
    assert bins["mappability"].to_list() == [0.25, 0.25, 0, 0, 0, 0, 0.5, 0, 0, 0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("chr1 0 10 95", "from 0 to 1"),
        ("LG1 0 10 1", "no contig in common"),
        ("chr2 90000 90010 1", "builds"),
    ],
)
def test_a_wrong_track_is_refused(fasta, tmp_path, row, message):
    (tmp_path / "track").write_text(row.replace(" ", "\t") + "\n")
    with pytest.raises(InputError, match=message):
        reference_bins(fasta, mappability=tmp_path / "track")
