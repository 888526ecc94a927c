import os
import subprocess

import numpy as np
import polars as pl
import pytest

from depthcall import InputError, _core, reference_bins
from depthcall.genome.cache import open_cache
from support.genomes import random_sequence, write_fasta
from support.running import command_line


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DEPTHCALL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def fasta(tmp_path):
    return write_fasta(tmp_path / "genome.fa", {"a": random_sequence(200_000)})


def test_a_warm_cache_serves_any_bin_size_without_the_fasta_being_read(cache, fasta, monkeypatch):
    expected = reference_bins(fasta)
    monkeypatch.delattr(_core, "read_fasta")
    monkeypatch.delattr(_core, "confident_reads")
    assert reference_bins(fasta).equals(expected)
    assert len(reference_bins(fasta, bin_size=1_000)) == 200


def test_each_read_length_has_its_own_mappability(cache, fasta):
    last = [reference_bins(fasta, read_length=length)["mappability"][-1] for length in (101, 201)]
    assert last == pytest.approx([0.995, 0.99])


def test_a_change_that_keeps_size_and_time_is_seen_and_replaces_the_entry(cache, fasta):
    for unit, gc in [("AC", 0.5), ("GC", 1), ("AT", 0)]:
        write_fasta(fasta, {"a": unit * 500})
        os.utime(fasta, (1e9, 1e9))
        assert reference_bins(fasta)["gc"].to_list() == [gc]
    assert len(list(cache.glob("genomes/*"))) == 1


def test_a_file_that_changes_while_it_is_read_is_refused(cache, fasta):
    def compute():
        fasta.write_text(">b\nACGT\n")
        return [np.zeros(1)]

    with pytest.raises(InputError, match="changed while"):
        open_cache(fasta).arrays(["zeros"], compute)
    assert not cache.exists()


@pytest.mark.parametrize("kept_bytes", [None, 0, 50, -1], ids=["missing", "empty", "cut header", "cut data"])
def test_a_damaged_entry_is_made_again(cache, fasta, kept_bytes):
    expected = reference_bins(fasta)
    files = sorted(cache.rglob("*.npy"))
    assert len(files) == 5
    for file in files:
        content = file.read_bytes()
        file.unlink()
        if kept_bytes is not None:
            file.write_bytes(content[:kept_bytes])
        assert reference_bins(fasta).equals(expected)
        assert file.read_bytes() == content


@pytest.mark.parametrize("damage", ["bit", "zeros", "another file"])
def test_damage_that_keeps_the_size_and_time_is_mended(cache, fasta, damage):
    expected = reference_bins(fasta)
    files = sorted(cache.rglob("*.npy"))
    for file, other in zip(files, files[1:] + files[:1], strict=True):
        content, status = file.read_bytes(), file.stat()
        kept, rest = content[:128], content[128:]
        wrong = {"bit": kept + bytes([rest[0] ^ 1]) + rest[1:], "zeros": kept + bytes(len(rest))}
        file.write_bytes(wrong.get(damage, other.read_bytes()))
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert reference_bins(fasta).equals(expected)
        assert file.read_bytes() == content


def test_a_cache_that_cannot_be_written_only_warns(cache, fasta, caplog):
    cache.write_text("a file where the folder should be")
    assert len(reference_bins(fasta)) == 10
    assert "DEPTHCALL_CACHE" in caplog.text


def test_only_its_own_old_entries_are_swept(cache, fasta, tmp_path):
    reference_bins(fasta)
    (entry,) = cache.glob("genomes/*")
    (foreign := cache / "genomes" / "mine").mkdir()
    for folder in (entry, foreign):
        os.utime(folder, (1e9, 1e9))
    reference_bins(write_fasta(tmp_path / "other.fa", {"a": "ACGT"}))
    assert (entry.exists(), foreign.exists()) == (False, True)


def test_runs_that_race_on_an_empty_cache_agree(cache, fasta, tmp_path):
    outputs = [tmp_path / f"{number}.parquet" for number in range(3)]
    runs = [subprocess.Popen(command_line("reference", fasta, "-qo", output)) for output in outputs]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert all(pl.read_parquet(output).equals(reference_bins(fasta)) for output in outputs)
