import gzip
import re

import numpy as np
import polars as pl
import pysam
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthcall import InputError, reference_bins
from depthcall.genome.bins import measure_sequence
from depthcall.genome.cache import Cache
from depthcall.genome.sequence import GC_BLOCK, Genome, open_genome
from support.genomes import fasta_text, random_sequence, write_fasta
from support.running import depthcall

CONTIGS = {"chr1": random_sequence(70_000) + "N" * 500 + random_sequence(999, 1), "HLA-A*01:01": "ACGT" * 9}
CLEAN = fasta_text(CONTIGS)
RUNS = st.tuples(st.text("ACGTacgtNnRy", min_size=1, max_size=8), st.integers(1, 40))
SEQUENCES = st.lists(RUNS, min_size=1, max_size=6).map(lambda runs: "".join(unit * n for unit, n in runs))


@settings(max_examples=30)
@given(sequences=st.lists(SEQUENCES, min_size=1, max_size=4), bin_size=st.integers(1, 300))
def test_a_genome_agrees_with_its_text(tmp_path_factory, sequences, bin_size):
    written = {f"c{index}": bases for index, bases in enumerate(sequences)}
    fasta = write_fasta(tmp_path_factory.mktemp("text") / "genome.fa", written)
    contigs = {name: re.sub("[^ACGT]", "N", bases.upper()) for name, bases in written.items()}
    genome = open_genome(fasta)

    def gc(bases):
        return bases.count("G") + bases.count("C")

    assert genome.contigs.rows() == [(name, len(bases)) for name, bases in contigs.items()]
    gaps = [(name, *gap.span()) for name, bases in contigs.items() for gap in re.finditer("N{10,}", bases)]
    assert genome.gaps.rows() == gaps
    for name, bases in contigs.items():
        assert genome.gc(name).tolist() == [
            gc(bases[at : at + GC_BLOCK]) for at in range(0, len(bases), GC_BLOCK)
        ]
        assert "".join(genome.bases_at([name] * (len(bases) + 2), range(-1, len(bases) + 1))) == f"N{bases}N"
    bins = reference_bins(fasta, bin_size=bin_size)
    assert (bins["end"] - bins["start"]).sum() == sum(map(len, sequences))
    for name, start, end, share, mappability, n_fraction in bins.rows():
        known = contigs[name][start:end].replace("N", "")
        assert share == (pytest.approx(gc(known) / len(known)) if known else None)
        assert n_fraction == pytest.approx(1 - len(known) / (end - start))
        assert 0 <= mappability <= 1


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CLEAN.encode()),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", " \n\n").encode(),
        ("\n" + CLEAN.rstrip()).encode("utf-8-sig"),
        CLEAN.replace(">chr1", ">empty\n>chr1\tlength > 70 kb").encode(),
        fasta_text({name: bases.lower() for name, bases in CONTIGS.items()}, 10**6).encode(),
    ],
    ids=["gzip", "crlf", "cr", "blanks", "bom", "description", "lower case on one line"],
)
def test_a_fasta_saved_another_way_gives_the_same_bins(tmp_path, content):
    (tmp_path / "saved [1]*.fa").write_bytes(content)
    expected = reference_bins(write_fasta(tmp_path / "clean.fa", CONTIGS))
    assert reference_bins(tmp_path / "saved [1]*.fa").equals(expected)


def test_bgzip_a_stale_index_and_a_pipe_give_the_same_bins_and_nothing_is_written_beside_them(tmp_path):
    (folder := tmp_path / "read-only").mkdir()
    fasta = write_fasta(folder / "genome.fa", CONTIGS)
    pysam.tabix_compress(str(fasta), str(folder / "genome.fa.gz"))
    (folder / "genome.fa.gz.fai").write_text("chr1\t5\t6\t60\t61\n")
    before = folder.stat().st_mtime_ns
    depthcall("reference", "-", "-o", tmp_path / "bins.parquet", input=CLEAN)
    assert reference_bins(folder / "genome.fa.gz").equals(reference_bins(fasta))
    assert pl.read_parquet(tmp_path / "bins.parquet").equals(reference_bins(fasta))
    assert folder.stat().st_mtime_ns == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no sequence"),
        (b">a\n", "no sequence"),
        (b"@read\nACGT\n+\nIIII\n", "line 1: expected a FASTA header"),
        (b">a\nACGT\nMEEPQ\n", "line 3: 'E' is not a nucleotide"),
        (b">a\nACGT\n\0\0\0", "line 3: .* is not a nucleotide"),
        (b">a\nACGT\n>a again\nAC\n", 'line 3: contig "a" appears twice'),
        (b">a\nACGT>b\nAC\n", "line 2: a header starts in the middle"),
        (b">\nACGT\n", "line 1: a header has no name"),
        (b">" + b"a" * 100_000, "line 1: a header is over"),
        (gzip.compress(CLEAN.encode())[:-100], "truncated"),
    ],
    ids=range(10),
)
def test_a_bad_fasta_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "bad.fa").write_bytes(content)
    with pytest.raises(InputError, match=f"(?s)bad.fa.*{message}"):
        open_genome(tmp_path / "bad.fa")


def test_100_000_contigs_each_get_a_bin(tmp_path):
    bases = random_sequence(100_000 * 150)
    contigs = {f"scaffold_{index}": bases[index * 150 : index * 150 + 150] for index in range(100_000)}
    bins = reference_bins(write_fasta(tmp_path / "genome.fa", contigs))
    assert bins["chrom"].to_list() == list(contigs)
    assert bins["mappability"].median() == pytest.approx(51 / 150)


def test_positions_past_2_to_the_32_do_not_wrap(tmp_path):
    length = 2**31 + 2**30
    # Untouched zeros take no memory.
    words = np.zeros(2 * (2 * length // 64), np.uint64)
    words[-2] = 2**64 - 1
    unknown = np.array([[2 * length - 128, 2 * length - 64]])
    genome = Genome(
        pl.DataFrame({"chrom": ["a", "b"], "length": length}), words, unknown, Cache(tmp_path, None)
    )
    bins = pl.DataFrame({"chrom": ["b"], "start": length - 192, "end": length})
    assert measure_sequence(genome, bins, read_length=None).row(0) == pytest.approx((0.5, None, 1 / 3))
    assert genome.gaps.rows() == [("b", length - 128, length - 64)]
    assert genome.bases_at("bbb", [length - 129, length - 65, length - 1]) == ["A", "N", "C"]
