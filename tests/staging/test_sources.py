"""No command or library writer replaces one of its own inputs."""

import inspect
import shutil
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import depthcall
from depthcall import InputError
from depthcall.cli import main
from depthcall.staging import Sourced, guards_inputs, staged_file
from support import running

RUNS = Path(__file__).parents[1] / "runs" / "format-1"
SAM = "@SQ\tSN:a\tLN:40\nread\t0\ta\t1\t60\t10M\t*\t0\t0\t*\t*\n"


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("reads.sam").write_text(SAM)
    Path("genome.fa").write_text(">a\n" + "ACGT" * 10 + "\n")
    Path("soft").symlink_to("reads.sam")
    Path("hard").hardlink_to("reads.sam")
    Path("here").symlink_to(".")
    shutil.copytree(RUNS / "cells", "run")
    Path("genes").write_text(f"{run().contigs['chrom'][0]}\t1\t9\tA\n")
    Path("meta").write_text(f"cell,site\n{run().cells['cell'][0]},liver\n")


def snapshot():
    return {path: path.read_bytes() for path in (*Path().iterdir(), *Path("run").iterdir()) if path.is_file()}


def run():
    return depthcall.open_run("run")


def counts():
    return depthcall.read_counts("run/counts.parquet")


WRITES = {
    "the same name": lambda: depthcall.write_depth("reads.sam", "reads.sam", force=True),
    "a link as output": lambda: depthcall.write_depth("reads.sam", "soft", force=True),
    "a link as input": lambda: depthcall.write_depth("soft", "here/reads.sam", force=True),
    "a hard link": lambda: depthcall.write_depth("reads.sam", "hard", force=True),
    "a missing folder": lambda: depthcall.write_depth("reads.sam", "absent/../reads.sam", force=True),
    "an option": lambda: depthcall.write_depth("reads.sam", "genome.fa", reference="genome.fa", force=True),
    "counted reads": lambda: depthcall.count_cells(["reads.sam"]).write("reads.sam", force=True),
    "a glob": lambda: depthcall.count_cells(Path().glob("*.sam")).write("reads.sam", force=True),
    "genes given later": lambda: depthcall.export_run(run().with_genes("genes"), "bed", "genes", force=True),
    "metadata given later": lambda: depthcall.write_report(run().with_metadata("meta"), "meta", force=True),
    "wider bins": lambda: depthcall.rebin(counts(), 10**6).write("run/counts.parquet", force=True),
    "merged counts": lambda: depthcall.merge_counts([counts()]).write("run/counts.parquet", force=True),
    "a run of its counts": lambda: depthcall.call_cells(counts()).write("run", force=True),
    "an opened run": lambda: depthcall.open_run("run").write("run", force=True),
    "the counts of a run": lambda: depthcall.open_run("run").counts.write("run/counts.parquet", force=True),
    "an export": lambda: depthcall.export_run("run", "seg", "run/tree.parquet", force=True),
    "a report": lambda: depthcall.write_report(depthcall.open_run("run"), "run/run.json", force=True),
}


@pytest.mark.parametrize(
    "index", ["reads.sam.bai", "reads.bai", "reads.sam.csi", "reads.crai", "genome.fa.fai"]
)
@pytest.mark.parametrize("reads", ["reads.sam", "soft"])
def test_an_index_of_an_input_is_kept(reads, index):
    Path(index).write_text("index")
    with pytest.raises(InputError, match="is the index of the input"):
        depthcall.write_depth(reads, index, reference="genome.fa", force=True)
    assert Path(index).read_text() == "index"


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_the_library_refuses(write):
    before = snapshot()
    with pytest.raises(InputError, match="is an input"):
        write()
    assert snapshot() == before


def test_a_file_is_an_input_only_to_the_work_that_read_it():
    run = depthcall.open_run("run")
    depthcall.write_depth("reads.sam", "bed")
    depthcall.export_run(run, "bed", "bed", sample="bed", force=True)
    depthcall.open_run(RUNS / "bulk").write("run", force=True)
    assert depthcall.open_run("run").kind == "bulk"


def test_an_index_does_not_replace_an_input():
    @guards_inputs(output="path")
    def write(source: depthcall.staging.PathLike, path):
        with staged_file(path, force=True) as scratch:
            scratch.touch()
            scratch.with_suffix(".sam").touch()

    with pytest.raises(InputError, match=r"reads\.sam is an input"):
        write("reads.sam", "reads")


def test_a_command_refuses_a_file_on_its_standard_input():
    with Path("reads.sam").open() as reads:
        result = running.depthcall("depth", "-", "-fo", "reads.sam", stdin=reads, status=1)
    assert "reads.sam is an input (as standard input)" in result.stderr


def path_parameters():
    for name in main.list_commands(None):
        for parameter in main.get_command(None, name).params:
            if isinstance(parameter.type, click.Path) and not parameter.name.endswith("output"):
                yield pytest.param(name, parameter, id=f"{name} {parameter.name}")


@pytest.mark.parametrize(("name", "parameter"), list(path_parameters()))
def test_every_path_of_every_command_is_guarded(name, parameter, monkeypatch):
    # The command would otherwise set up this whole process.
    for setter in ("signal.signal", "gc.set_threshold", "atexit.register"):
        monkeypatch.setattr(setter, lambda *_: None)
    monkeypatch.setenv("OPENBLAS_THREAD_TIMEOUT", "4")
    command = main.get_command(None, name)
    given = {item.name: "run" for item in command.params if item.required} | {"format": "seg"}
    given[parameter.name] = "soft"
    line = []
    for item in command.params:
        if item.name in given and not item.name.endswith("output"):
            line += [item.opts[0]] * isinstance(item, click.Option) + [given[item.name]]

    def body(**_):
        with staged_file("reads.sam", force=True) as scratch:
            scratch.touch()

    cell = command.callback.__closure__[command.callback.__code__.co_freevars.index("body")]
    monkeypatch.setattr(cell, "cell_contents", body)
    result = CliRunner().invoke(main, [name, *line, "-o", "reads.sam"])
    assert (result.exit_code, Path("reads.sam").read_text()) == (1, SAM)
    assert "is an input" in result.stderr


def test_every_public_writer_and_maker_of_what_is_written_is_guarded():
    public = [getattr(depthcall, name) for name in depthcall.__all__]
    methods = [method for item in public if inspect.isclass(item) for _, method in inspect.getmembers(item)]
    kinds = [kind.__name__ for kind in (*Sourced.__subclasses__(), depthcall.CellRun, depthcall.BulkRun)]
    unguarded = []
    for function in filter(inspect.isfunction, public + methods):
        signature = inspect.signature(function)
        is_maker = function in public and any(
            f".{kind}" in str(signature.return_annotation) for kind in kinds
        )
        if ("force" in signature.parameters or is_maker) and not hasattr(function, "__wrapped__"):
            unguarded.append(function.__qualname__)
    assert unguarded == [], "mark them with staging.guards_inputs"
