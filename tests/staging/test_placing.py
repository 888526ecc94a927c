import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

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


def test_a_folder_that_exists_is_written_into_and_never_moved(tmp_path):
    (tmp_path / "out" / "lost+found").mkdir(parents=True)
    before = (tmp_path / "out").stat().st_ino
    for text in ("first", "second"):
        with staged_folder(tmp_path / "out", own_files, force=text == "second") as folder:
            # Beside a mount point is another file system, which may not be writable.
            assert list(tmp_path.iterdir()) == [tmp_path / "out"]
            (folder / "result").write_text(text)
        assert ((tmp_path / "out").stat().st_ino, contents(tmp_path)) == (before, {"out/result": text})


def test_an_added_file_never_passes_for_a_new_one(tmp_path, caplog):
    write_folder(tmp_path / "out", "first")
    for name in ("report", "extra", "earlier-extra"):
        (tmp_path / "out" / name).write_text(f"my {name}")
    with staged_folder(tmp_path / "out", own_files, force=True, reserved=["report"]) as folder:
        (folder / "result").write_text("second")
        (folder / "extra").write_text("new")
    assert contents(tmp_path / "out") == {
        "result": "second",
        "extra": "new",
        "earlier-report": "my report",
        "earlier-extra": "my earlier-extra",
        "earlier-earlier-extra": "my extra",
    }
    assert "report (now earlier-report)" in caplog.text


def test_an_interrupt_among_the_moves_leaves_the_earlier_result(tmp_path, monkeypatch):
    write_folder(tmp_path / "out", "first")
    rename = Path.rename

    def interrupted(source, destination):
        if source.parent.name == "new":
            raise KeyboardInterrupt
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_folder(tmp_path / "out", "second", force=True)
    assert contents(tmp_path) == {"out/result": "first"}


@pytest.mark.parametrize("is_there", [False, True])
def test_what_a_killed_writer_left_is_swept(tmp_path, is_there):
    if is_there:
        (tmp_path / "out").mkdir()
    script = (
        "import os, sys; from depthcall.staging import staged_folder\n"
        "with staged_folder(sys.argv[1], lambda _: None, force=False) as folder:\n"
        "    (folder / 'result').write_text('half'); os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "out"])
    assert list(contents(tmp_path).values()) == ["half"]
    write_folder(tmp_path / "out", "whole")
    assert contents(tmp_path) == {"out/result": "whole"}


def test_the_scratch_of_a_live_writer_is_not_swept(tmp_path):
    recent, old = (tmp_path / f".depthcall-partial-{name}" for name in ("elsewhere", "long-ago"))
    recent.mkdir()
    old.mkdir()
    os.utime(old, (1e9, 1e9))
    with staged_file(tmp_path / "slow", force=False) as scratch:
        scratch.write_text("slow")
        for path in (scratch, scratch.parent):
            os.utime(path, (1e9, 1e9))
        write_folder(tmp_path / "out", "quick")
    assert {path.name for path in tmp_path.iterdir()} == {recent.name, "slow", "out"}
