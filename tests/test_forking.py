"""A forked worker gives a result or says to spawn, and never hangs."""

import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing, depthcall, polars as pl
from depthcall import bin_reads, read_counts

bins = pl.DataFrame({{"chrom": ["chr1"] * 2, "start": [0, 1000], "end": [1000, 2000], "a": [3, 4]}})
reads = pl.DataFrame({{"cell": ["a"] * 2, "chrom": ["chr1"] * 2, "position": [5, 1000]}})

def call():
    return bin_reads(reads, bins).height

def method():
    return counts.table.height

{before}
with multiprocessing.get_context("fork").Pool(1) as pool:
    try:
        print(pool.apply_async({task}).get(30))
    except depthcall.UsageError as error:
        print(error)
"""


@pytest.mark.parametrize(
    ("before", "task", "answer"),
    [
        ("", "call", "2"),
        ("call()", "call", "spawn"),
        ("call()", "depthcall.load_depth, ['missing.bam']", "spawn"),
        ("counts = read_counts(bins)", "method", "spawn"),
        pytest.param(
            "bins.group_by('chrom').len()",
            "call",
            "spawn",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists threads"),
        ),
    ],
)
def test_a_forked_worker_works_or_says_to_spawn(before, task, answer):
    script = SCRIPT.format(before=before, task=task)
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.strip() == answer if answer.isdigit() else answer in result.stdout
