"""A command that is stopped, starved or raced leaves whole results or none."""

import resource
import signal
import subprocess
import time

import polars as pl
import pytest

from depthcall import open_run
from support.running import command_line, depthcall
from support.runs import cell_counts


@pytest.fixture
def call(tmp_path):
    cell_counts().write_parquet(tmp_path / "counts.parquet")
    return ("cells", tmp_path / "counts.parquet", "-o", tmp_path / "run", "--no-report")


def stored(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_full_disk_leaves_the_earlier_run(call, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    depthcall(*call)
    earlier = stored(tmp_path / "run")
    result = depthcall(*call, "--force", "--ploidy", 4, status=1, preexec_fn=limit_files)
    assert f"cannot write {tmp_path / 'run'}" in result.stderr
    assert stored(tmp_path / "run") == earlier
    assert {entry.name for entry in tmp_path.iterdir()} == {"counts.parquet", "run"}


def test_a_run_killed_while_it_writes_leaves_a_whole_run(call, tmp_path):
    depthcall(*call)
    earlier = stored(tmp_path / "run")
    with subprocess.Popen(command_line(*call, "--force", "--quiet")) as process:
        while process.poll() is None and not any(tmp_path.glob(".depthcall-partial-*")):
            time.sleep(0.001)
        process.kill()
    assert stored(tmp_path / "run") == earlier


def test_of_two_runs_on_one_output_one_wins_whole(call, tmp_path):
    runs = {ploidy: subprocess.Popen(command_line(*call, "--quiet", "--ploidy", ploidy)) for ploidy in (2, 4)}
    statuses = {process.wait(): ploidy for ploidy, process in runs.items()}
    assert set(statuses) == {0, 1}
    assert open_run(tmp_path / "run").info["options"]["ploidy"] == statuses[0]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_run_that_waits_on_a_pipe(stop, tmp_path):
    def obey_ctrl_c():
        # A test runner in the background ignores it, and its children inherit that.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    lines = pl.select(chrom=pl.lit("chr1"), position=pl.int_range(1, 200_000), depth=30)
    command, pipes = (
        command_line("bulk", "-", "-o", tmp_path / "run"),
        {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE},
    )
    with subprocess.Popen(command, text=True, preexec_fn=obey_ctrl_c, **pipes) as process:
        # More than a pipe holds, so this returns only once the command is reading.
        process.stdin.write(lines.write_csv(separator="\t", include_header=False))
        process.stdin.flush()
        process.send_signal(stop)
        assert process.wait(timeout=30) == 130
        assert process.stderr.read() == "error: interrupted.\n"
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_is_no_run_is_never_replaced(call, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "run.json").write_text('{"program": "another"}')
    assert "never replaced" in depthcall(*call, "--force", status=1).stderr
    assert stored(tmp_path / "run") == {"run.json": b'{"program": "another"}'}
