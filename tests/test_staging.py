import errno
import os
import signal
import subprocess
import sys

import pytest

from depthcall import InputError
from depthcall.staging import staged_file, staged_folder


def own_files(folder):
    return ["result"] if (folder / "result").exists() else None


def write_folder(path, text, *, force=False):
    with staged_folder(path, own_files, force=force) as folder:
        (folder / "result").write_text(text)


def contents(folder):
    return {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*") if file.is_file()}


def test_a_folder_is_replaced_only_with_force(tmp_path):
    write_folder(tmp_path / "out", "first")
    with pytest.raises(InputError, match="--force"):
        write_folder(tmp_path / "out", "second")
    assert contents(tmp_path) == {"out/result": "first"}
    write_folder(tmp_path / "out", "second", force=True)
    assert contents(tmp_path) == {"out/result": "second"}
    assert [entry.name for entry in tmp_path.iterdir()] == ["out"]


def test_a_foreign_folder_is_never_replaced(tmp_path):
    (tmp_path / "thesis").write_text("years of work")
    with pytest.raises(InputError, match="never replaced"):
        write_folder(tmp_path, "result", force=True)
    assert contents(tmp_path) == {"thesis": "years of work"}


def test_an_empty_folder_needs_no_force(tmp_path):
    (tmp_path / "out").mkdir()
    write_folder(tmp_path / "out", "first")
    assert contents(tmp_path) == {"out/result": "first"}


def test_replacing_keeps_what_the_user_added(tmp_path):
    write_folder(tmp_path / "out", "first")
    (tmp_path / "out" / "notes").write_text("mine")
    write_folder(tmp_path / "out", "second", force=True)
    assert contents(tmp_path) == {"out/result": "second", "out/notes": "mine"}


def test_a_full_disk_leaves_the_earlier_result(tmp_path):
    write_folder(tmp_path / "out", "first")
    with (
        pytest.raises(InputError, match="No space left"),
        staged_folder(tmp_path / "out", own_files, force=True),
    ):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert contents(tmp_path) == {"out/result": "first"}


def test_of_two_writers_the_first_to_finish_stays(tmp_path):
    with (
        pytest.raises(InputError, match="already exists"),
        staged_folder(tmp_path / "out", own_files, force=False),
    ):
        write_folder(tmp_path / "out", "quick")
    assert contents(tmp_path) == {"out/result": "quick"}


def test_a_killed_writer_leaves_the_earlier_file(tmp_path):
    (tmp_path / "out").write_text("first")
    script = (
        "import os, sys; from depthcall.staging import staged_file\n"
        "with staged_file(sys.argv[1], force=True) as scratch:\n"
        "    scratch.write_text('half'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "out"]).returncode == -signal.SIGKILL
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {"out": "first"}


def test_a_file_moves_with_its_index(tmp_path):
    with staged_file(tmp_path / "calls.gz", force=False) as scratch:
        scratch.write_text("calls")
        scratch.with_name("calls.gz.tbi").write_text("index")
    assert contents(tmp_path) == {"calls.gz": "calls", "calls.gz.tbi": "index"}
