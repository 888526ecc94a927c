"""Barcode lists, ploidy tables and BEDs, as people save them."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthcall import InputError
from depthcall.inputs.tables.lists import read_barcodes, read_ploidies
from depthcall.inputs.tables.regions import read_regions
from depthcall.inputs.tables.targets import read_targets

CONTIGS = pl.DataFrame({"chrom": ["chr2", "chr1"], "length": 10**6})


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "list.txt").write_bytes(text.encode())
        return tmp_path / "list.txt"

    return saved


@pytest.mark.parametrize(
    "text",
    [
        "AC-1\nAC-2",
        "\ufeffAC-1 \r\n\r\nAC-2\r\nAC-1\r\n",
        "cell_id,Barcode,is_noisy\n0,AC-1,0\n1,AC-2,1\n",
        '"","x"\n"1","AC-1"\n"2","AC-2"\n',
        '"x"\n"1" "AC-1"\n"2" "AC-2"\n',
        '"x"\n"1"\t"AC-1"\n"2"\t"AC-2"\n',
        ",0\n0,AC-1\n1,AC-2\n",
        "Cells of run 12;\n;\nbarcode;reads\nAC-1;5\nAC-2;6\n",
        "AC-1\t500\nAC-2\t600\n",
    ],
)
def test_barcode_lists(saved, text):
    assert read_barcodes(saved(text)) == ["AC-1", "AC-2"]


@pytest.mark.parametrize(
    "text",
    [
        "007\t2\nb\t3.5\n",
        "cell,ploidy\n007,2\nb,3.5\nc,NA\n007,2\n",
        "Ploidy;Barcode\r\n2;007\r\n3,5;b\r\n",
        '"cell" "ploidy"\n"1" "007" 2\n"2" "b" 3.5\n',
        "name,copies\n007,2\nb,3.5\n",
    ],
)
def test_ploidy_tables(saved, text):
    assert read_ploidies(saved(text)).rows() == [("007", 2), ("b", 3.5)]


@pytest.mark.parametrize(
    "text",
    [
        "chr1\t5\t100000\nchr2\t0\t9\n",
        'browser hide all\ntrack name="a 1 2"\n# note\n1 5 100000 a\n2   0\t9 b\nUn 1 2 c\n',
        'chr1\t5\t100000\tsaid "no"\t0\t+\r\nchr2\t0\t9\t5" end\r\n',
        '"","chrom","start","end"\n"1","chr1",5,1e+05\n"2","chr2",0,9\n',
        "Regions to skip\nchr1:6-100,000\nchr2:1-9\n",
        "@HD\tVN:1.6\n@SQ\tSN:chr1\tLN:1000000\nchr1\t6\t100000\t+\ta\nchr2\t1\t9\t-\t.\n",
        "Chromosome;Start;Stop\nchr1;5;100,000\nchr2;0;9\n",
    ],
)
def test_beds(saved, text):
    assert read_regions(saved(text), CONTIGS).rows() == [("chr2", 0, 9), ("chr1", 5, 100_000)]


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_barcodes, "\n", "no barcodes"),
        (read_ploidies, "a\t2\nb\t0\n", "line 2: ploidy"),
        (read_ploidies, "a\t2\na\t3\n", "line 2: .*second, different"),
        (read_ploidies, "a,2\nb,3,5\n", "line 2: there are more values"),
        (read_ploidies, "cell\tploidy\na\t3,125\n", "line 2: .*not a plain number"),
    ],
)
def test_bad_lists_are_refused(saved, read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("chr1\t1O\t20\nchr1\t30\t40\n", 'line 1: start "1O"'),
        ("chr1\t10\t20\nchr1\t30\n", "line 2: end has no value"),
        ("chr1\t20\t10\n", "line 1: .*before the start"),
        ("chr1\t1Mb\t2Mb\nchr2\t0\t9\n", 'line 1: start "1Mb"'),
        ("scaffold_3 1Mb 2Mb\nchr2 0 9\n", 'line 1: start "1Mb"'),
        ("chr1:10-20\nchr2\t0\t9\n", "line 1: start has no value"),
        ("Blacklist\nchr1\nchr2\t0\t9\n", "line 2: start has no value"),
        ("Chr1\tNA\tNA\nchr2\t0\t9\n", "line 1: start"),
        ("X\tfrom\tto\nchr2\t0\t9\n", 'line 1: start "from"'),
        ("chr2\t0\t9\nchr1:1-5\nchr1:10-20\n", "line 1: region .* is not a region"),
    ],
)
def test_bad_beds_are_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_regions(saved(text), CONTIGS)


def test_an_exclusion_bed_matching_no_contig_is_an_error(saved):
    with pytest.raises(InputError, match=r'"LG01".*"chr2"'):
        read_regions(saved("LG01\t1\t2\n"), CONTIGS)


def test_regions_past_a_chromosome_are_of_another_build(saved, caplog):
    assert len(read_regions(saved("chr1\t0\t999999999\n"), CONTIGS, has_true_lengths=True)) == 1
    beyond = saved("chr1\t5\t9\nchr2\t1000000\t1000009\n")
    with pytest.raises(InputError, match=r'list.txt has base 1,000,001 of "chr2".*another build'):
        read_regions(beyond, CONTIGS, has_true_lengths=True)
    read_regions(beyond, CONTIGS)
    assert "same build" in caplog.text
    with pytest.raises(InputError, match="different builds"):
        read_regions(saved("@SQ\tSN:1\tLN:999\n1\t1\t9\t+\ta\n"), CONTIGS, has_true_lengths=True)


@pytest.mark.parametrize(
    "text",
    [
        'browser position chr1:1-9\ntrack name="Covered" description="v7, hg38"\n'
        "1\t20\t30\tB\n1\t0\t9\tA\t0\t+\n1\t5\t20\tA\n1\t25\t40\tC\ntrack name=b\n2\t0\t9\t.\n",
        "@HD\tVN:1.6\nchr1\t1\t20\t+\tA\nchr1\t21\t30\t+\tB\nchr1\t26\t40\t-\tC\nchr2\t1\t9\t+\t.\n",
        "chromosome\tstart\tend\tgene\tlog2\nchr1\t0\t20\tA\t5\nchr1\t20\t40\tB,C\t5\n"
        "chr1\t500\t900\tAntitarget\t0\nchr2\t0\t9\t-\t4\n",
    ],
    ids=["vendor", "Picard", "CNVkit"],
)
def test_targets_that_overlap_merge_and_those_that_touch_do_not(saved, text):
    expected = [("chr2", 0, 9, None), ("chr1", 0, 20, "A"), ("chr1", 20, 40, "B,C")]
    assert read_targets(saved(text), CONTIGS).rows() == expected


@given(
    st.lists(st.tuples(st.sampled_from(["chr1", "chr2"]), st.integers(0, 30), st.integers(0, 8)), min_size=1)
)
def test_merged_regions_cover_the_same_bases_and_never_touch(rows):
    rows = [(chrom, start, start + width) for chrom, start, width in rows]
    merged = read_regions(pl.DataFrame(rows, ["chrom", "start", "end"], orient="row"), CONTIGS).rows()
    bases = {(chrom, base) for chrom, start, end in rows for base in range(start, end)}
    assert sorted((chrom, base) for chrom, start, end in merged for base in range(start, end)) == sorted(
        bases
    )
    assert not any((chrom, end) in bases for chrom, _, end in merged)


@pytest.mark.parametrize("read", [read_barcodes, read_ploidies])
@pytest.mark.parametrize("label", ["Total", "TOTAL:", "Grand Total"])
def test_a_totals_row_is_no_cell(saved, read, label):
    with pytest.raises(InputError, match=r"line 4: .* is not a cell"):
        read(saved(f"cell,ploidy\ntotal-1,2\nb,3\n{label},5\n"))


@pytest.mark.parametrize(
    "text", ["Good cells, plate 1\n\nAAACCTGA-1\nTTGACAGT-1\n", "AAACCTGA-1 1234\nTTGACAGT-1  99\n"]
)
def test_a_title_or_a_spaced_count_is_no_part_of_a_barcode(saved, text):
    assert read_barcodes(saved(text)) == ["AAACCTGA-1", "TTGACAGT-1"]


def test_a_name_may_start_with_a_hash(saved):
    assert read_ploidies(saved("cell,ploidy\n# later, more\n#3,2\n#note\n")).rows() == [("#3", 2)]


def test_other_names_keep_their_spaces(saved):
    assert read_barcodes(saved("well 1\nwell 2\n")) == ["well 1", "well 2"]


@pytest.mark.parametrize("first", ["aaacctga-1", "NAACCTGA-1", "lib2_AAACCTGA-1"])
def test_a_first_barcode_of_another_form_is_no_title(saved, first):
    assert read_barcodes(saved(f"{first}\nTTGACAGT-1\nCCGACAGT-1\n"))[0] == first


@pytest.mark.parametrize("row", ["2L", "2L\t100", "2L\tNA\tNA"])
def test_a_flawed_first_row_is_no_title_in_any_species(saved, row):
    with pytest.raises(InputError, match='line 1: the row of "2L"'):
        read_regions(saved(f"{row}\n3R\t0\t9\n"), pl.DataFrame({"chrom": ["2L", "3R"], "length": 99}))
