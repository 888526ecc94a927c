"""Which reads go to which cell and bin."""

import gzip
import logging
import resource
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthcall import InputError, UsageError, bin_reads, count_cells, read_counts, reference_bins
from depthcall.inputs.alignments import sparse_counts
from depthcall.inputs.alignments.barcodes import least_cell_reads
from depthcall.inputs.naming import file_cell_names
from support.alignments import CONTIGS, Read, even_reads, nonzero_counts, samtools_counts, write_reads
from support.running import depthcall


def tagged(barcode, count):
    return even_reads(count, seed=count, tags={"CB": barcode})


def test_tallies_give_each_primary_read_one_fate(tmp_path):
    kinds = [(0, 60), (129, 60), (512, 60), (4, 0), (0, 29), (1024, 3), (1024, 60), (256, 60), (2048, 60)]
    reads = [Read(flag=flag, mapq=mapq, cigar="30M10S") for flag, mapq in kinds]
    counts = count_cells(write_reads(tmp_path / "cell.bam", reads))
    assert counts.tallies.rows() == [("cell", 7, 1, 2, 1, 40.0)]
    assert nonzero_counts(counts) == {("cell", "chr1", 0): 1}


def test_bins_tile_the_header_and_end_with_each_contig(bam):
    counts = count_cells(bam, bin_size=100_001)
    edges = [
        ("chr1", 0, 100_001),
        ("chr1", 100_001, 200_000),
        ("chr2", 0, 100_001),
        ("chr2", 100_001, 130_500),
    ]
    assert counts.bins.select("chrom", "start", "end").rows() == edges
    assert dict(counts.contigs.rows()) == CONTIGS


@given(
    edges=st.lists(st.integers(0, 30), min_size=2, max_size=8, unique=True).map(sorted)
    | st.builds(lambda width, end: [*range(0, end, width), end], st.integers(1, 9), st.integers(1, 30)),
    step=st.integers(1, 2),
    reads=st.lists(st.tuples(st.sampled_from("xy"), st.sampled_from("abc"), st.integers(-1, 32))),
)
def test_binning_matches_its_definition_for_even_and_uneven_bins(edges, step, reads):
    bins = [(chrom, *edges[at : at + 2]) for chrom in "ba" for at in range(0, len(edges) - 1, step)]
    expected = Counter(
        (cell, row)
        for cell, chrom, position in reads
        for row, (on, start, end) in enumerate(bins)
        if on == chrom and start <= position < end
    )
    binned = bin_reads(
        pl.DataFrame(reads, {"cell": pl.String, "chrom": pl.String, "position": pl.Int32}, orient="row"),
        pl.DataFrame(bins, ["chrom", "start", "end"], orient="row"),
    )
    assert binned.rows() == sorted((*key, count) for key, count in expected.items())


@pytest.mark.parametrize(
    "rows", [[], [("a", 0, 9), ("a", 5, 12)], [("a", 0, 5), ("b", 0, 5), ("a", 5, 9)], [("a", None, 5)]]
)
def test_binning_refuses_disorderly_bins(rows):
    bins = pl.DataFrame(rows, {"chrom": pl.String, "start": pl.Int64, "end": pl.Int64}, orient="row")
    with pytest.raises(InputError, match="out of order"):
        bin_reads(pl.DataFrame({"cell": ["x"], "chrom": ["a"], "position": [1]}), bins)


def test_unsorted_reads_count_as_sorted_ones(tmp_path, bam, reads):
    assert count_cells(write_reads(tmp_path / "u.bam", reads, sort=False)).table.equals(
        count_cells(bam).table
    )


def test_counts_are_the_same_in_many_parts_and_groups(tmp_path, monkeypatch):
    paths = [write_reads(tmp_path / f"{cell}.bam", even_reads(300, seed=cell)) for cell in range(7)]
    whole = count_cells(paths).table
    for name, value in [("_BINNED_READS", 400), ("_PART_ROWS", 40), ("_GROUP_VALUES", 50)]:
        monkeypatch.setattr(sparse_counts, name, value)
    assert count_cells(paths).table.equals(whole)


def test_5000_barcodes_equal_their_own_files_under_a_limit_of_64_open_files(tmp_path):
    header = "".join(f"@SQ\tSN:{name}\tLN:{length}\n" for name, length in CONTIGS.items())
    starts = np.random.default_rng(0).integers(1, 130_000, (5000, 2))
    lines = {
        f"c{cell:04}": [f"r\t0\tchr{n + 1}\t{start}\t60\t9M\t*\t0\t0\t*\t*" for n, start in enumerate(pair)]
        for cell, pair in enumerate(starts)
    }
    rows = (f"{line}\tCB:Z:{cell}\n" for cell, own in lines.items() for line in own)
    (tmp_path / "barcoded").write_text(header + "".join(rows))
    split = list(lines)[::25]
    for cell in split:
        (tmp_path / f"{cell}.sam").write_text(header + "\n".join(lines[cell]))

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    depthcall("count", "barcoded", "-o", "one.parquet", cwd=tmp_path, preexec_fn=limit)
    depthcall(
        "count", *(f"{cell}.sam" for cell in split), "-o", "many.parquet", cwd=tmp_path, preexec_fn=limit
    )
    one, many = (read_counts(tmp_path / name).table for name in ("one.parquet", "many.parquet"))
    assert one.width == 5006
    assert one.select(*one.columns[:6], *split).equals(many)


def test_untagged_reads_and_near_empty_barcodes_are_tallied_but_are_no_cells(tmp_path, caplog):
    background = [Read(start=n, tags={"CB": f"background{n}"}) for n in range(3000)]
    reads = [*tagged("a", 900), *tagged("b", 1500), *tagged("c", 400), *background, *even_reads(2000)]
    with caplog.at_level(logging.INFO):
        counts = count_cells(write_reads(tmp_path / "reads.bam", reads))
    assert counts.cells == ["a", "b", "c"]
    assert "kept 3 of the 3,003 barcodes" in caplog.text
    assert "at least 90 counted reads" in caplog.text
    assert "2,000 reads have no CB tag" in caplog.text


@pytest.mark.parametrize(
    ("cells", "background", "background_reads", "clump"),
    [(300, 100_000, 3, 0), (300, 0, 0, 0), (1, 1000, 3, 0), (5, 300_000, 3, 0), (20, 1000, 3, 300_000)],
    ids=["droplets", "no background", "one cell", "mostly background", "one clump"],
)
def test_cells_are_told_from_background(cells, background, background_reads, clump):
    rng = np.random.default_rng(0)
    true = np.append(10_000 * rng.lognormal(0, 0.5, cells), [clump] if clump else [])
    reads = np.append(true, rng.exponential(background_reads, background)).astype(np.int64)
    assert np.flatnonzero(reads >= least_cell_reads(reads)).tolist() == list(range(len(true)))


@pytest.mark.parametrize("text", ["b\nlost\nfaint\n", "barcode,cell_id\nb,0\nlost,1\nfaint,2\n"])
def test_list_sets_the_cells_whatever_their_counts(tmp_path, caplog, text):
    path = write_reads(tmp_path / "reads.bam", [*tagged("a", 900), *tagged("b", 800), *tagged("faint", 2)])
    (tmp_path / "cells.csv").write_text(text)
    counts = count_cells(path, barcodes=tmp_path / "cells.csv")
    assert dict(counts.tallies["cell", "total_reads"].rows()) == {"b": 800, "faint": 2, "lost": 0}
    assert counts.matrix(range(3)).sum(axis=1).tolist() == [800, 2, 0]
    assert "1 of the 3 listed barcodes" in caplog.text


def test_barcodes_that_differ_in_their_suffix_stay_distinct(bam):
    assert count_cells(bam).cells == ["*", "AAAC-1", "AAAC-2", "^a$"]


def test_one_barcode_in_two_libraries_is_two_cells(tmp_path):
    paths = [write_reads(tmp_path / f"{name}.bam", [*tagged("AC", 9), *tagged(name, 8)]) for name in "xy"]
    assert count_cells(paths).cells == ["x:AC", "x", "y:AC", "y"]


def test_files_named_alike_stay_distinct():
    paths = ["run/a/out/cell.bam", "run/b/out/cell.bam", "x.1.BAM", "y.bam.bed.gz", "z.bam", "z.cram"]
    assert file_cell_names(paths) == ["a/out/cell", "b/out/cell", "x.1", "y", "z.bam", "z.cram"]
    with pytest.raises(UsageError, match="twice"):
        file_cell_names(["a.bam", "b/../a.bam"])


def test_batches_of_files_merge_to_what_one_count_gives(tmp_path, fasta):
    cells = {"z": even_reads(300), "empty": [], "few": even_reads(2), "tagged": tagged("ACGT-1", 50)}
    paths = [write_reads(tmp_path / f"{name}.bam", reads) for name, reads in cells.items()]
    for name, inputs in [("all", paths), ("first", paths[:3]), ("second", paths[3:])]:
        depthcall("count", *inputs, "-o", tmp_path / name, "--reference", fasta)
    depthcall("count", tmp_path / "first", tmp_path / "second", "-o", tmp_path / "merged")
    whole, merged = read_counts(tmp_path / "all"), read_counts(tmp_path / "merged")
    assert whole.cells == ["z", "empty", "few", "ACGT-1"]
    assert merged.table.equals(whole.table)
    assert merged.tallies.equals(whole.tallies)
    assert merged.contigs.equals(whole.contigs)


def test_files_with_other_names_and_orders_of_contigs_are_joined_by_name(tmp_path):
    first = write_reads(tmp_path / "a.bam", [Read("chr2", 45_000)], CONTIGS | {"decoy": 900})
    second = write_reads(tmp_path / "b.bam", [Read("2", 45_000)], {"2": 130_500, "1": 200_000})
    counts = count_cells([first, second])
    assert nonzero_counts(counts) == {("a", "chr2", 40_000): 1, ("b", "chr2", 40_000): 1}
    assert dict(counts.contigs.rows()) == CONTIGS


@pytest.mark.parametrize("as_bins", [False, True])
def test_output_keeps_the_names_of_the_reads_and_the_gc_of_the_reference(tmp_path, fasta, as_bins):
    path = write_reads(tmp_path / "cell.bam", [Read("2", 7)], {"1": 200_000, "2": 130_500})
    counts = count_cells(path, reference=reference_bins(fasta) if as_bins else fasta)
    assert nonzero_counts(counts) == {("cell", "2", 0): 1}
    assert counts.bins["gc"].equals(reference_bins(fasta)["gc"])


def test_own_bins_may_cover_a_part_and_take_gc_from_the_reference(bam, fasta, caplog):
    bins = pl.DataFrame({"chrom": "chr2", "start": [3000, 9000], "end": [4000, 10_000]})
    counts = count_cells(bam, bins, reference=fasta)
    everywhere = samtools_counts(bam, 1000)
    expected = {
        key: n for key, n in everywhere.items() if key[0] and key[1:] in bins["chrom", "start"].rows()
    }
    assert nonzero_counts(counts) == expected
    assert counts.bins["gc"].is_between(0.4, 0.6).all(ignore_nulls=False)
    assert "outside the bins" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "2\t45000\t45050\n2\t45001\t45051\n",
        "track name=x\r\n#note\r\n2\t45000\t45050\r\n\r\n2\t45001\t45051",
        "chrom\tstart\tend\n2\t45000\t45050\n2\t45001\t45051\n",
        "2   45000   45050     1 42 +\n2   45001   45051     2 30 +\n2   45002   45052     3 29 +\n",
        "2\t45000\t45050\ta/1\t60\t+\n2\t45200\t45250\ta/2\t60\t-\n"
        "2\t45001\t45051\tb c\t.\t+\nscaffold\t1\t9\n",
    ],
    ids=["three columns", "windows", "header row", "padded", "mates"],
)
def test_bed_counts_each_confident_fragment_once(tmp_path, fasta, text):
    (tmp_path / "cell.bed.gz").write_bytes(gzip.compress(text.encode()))
    counts = count_cells(tmp_path / "cell.bed.gz", reference=fasta)
    assert nonzero_counts(counts) == {("cell", "2", 40_000): 2}
    assert counts.contigs.rows() == [("1", 200_000), ("2", 130_500)]
