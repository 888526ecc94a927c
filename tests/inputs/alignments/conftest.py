import pytest

from support.alignments import mixed_reads, write_genome, write_reads

BARCODES = ["AAAC-1", "AAAC-2", "^a$", "*"]


@pytest.fixture(scope="session")
def fasta(tmp_path_factory):
    return write_genome(tmp_path_factory.mktemp("genome") / "genome.fa")


@pytest.fixture(scope="session")
def reads():
    """Enough for several chunks of every format."""
    return mixed_reads(12_000, barcodes=BARCODES)


@pytest.fixture(scope="session")
def bam(tmp_path_factory, reads, fasta):
    return write_reads(tmp_path_factory.mktemp("reads [1]") / "mixed *.bam", reads, fasta=fasta)


@pytest.fixture(scope="session")
def cram(tmp_path_factory, reads, fasta):
    path = tmp_path_factory.mktemp("cram") / "mixed.cram"
    return write_reads(path, reads, fasta=fasta, options=["seqs_per_slice=2000"])
