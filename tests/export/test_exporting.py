"""What holds for every format, from the library and from the command line."""

import resource

import numpy as np
import pytest

from depthcall import InputError, UsageError, export_run
from depthcall.demo import sequencing
from depthcall.demo.tumour import Profile, Tumour
from depthcall.export.formats import FORMATS
from support.running import depthcall
from support.runs import bulk_run, cell_run

RUNS = {"bulk": bulk_run, "cells": cell_run}
FITTING = [(kind, format) for format, spec in FORMATS.items() for kind in spec.kinds]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs [1] *")
    for kind, made in RUNS.items():
        made().write(root / kind)
    return root


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("kind", "format"), FITTING)
def test_the_folder_gives_the_bytes_that_the_run_does_and_replacing_needs_force(
    folders, tmp_path, kind, format
):
    path = tmp_path / ("out [1].gz" if FORMATS[format].can_compress else "out_mqc.json")
    export_run(RUNS[kind](), format, path)
    first = contents(tmp_path)
    with pytest.raises(InputError, match="--force"):
        export_run(folders / kind, format, path)
    export_run(folders / kind, format, path, force=True)
    assert contents(tmp_path) == first


@pytest.mark.parametrize(
    ("kind", "format", "name", "options", "message"),
    [
        ("cells", "vcf", "a", {}, "does not fit a cells run"),
        ("bulk", "tenx", "a", {}, "choose from vcf, bed, seg, tsv, multiqc"),
        ("bulk", "xlsx", "a", {}, "is unknown"),
        ("bulk", "bed", "a", {"by": "clones"}, "--by does not apply"),
        ("cells", "newick", "a", {"bin_size": 9}, "--bin-size does not apply"),
        ("cells", "seg", "a", {"by": "groups"}, '"cells" or "clones"'),
        ("cells", "cnbins", "a", {"bin_size": 0}, "the run's bins have 100,000 bases"),
        ("cells", "h5ad", "a.gz", {}, "not gzipped"),
    ],
)
def test_a_request_that_does_not_fit_is_refused(tmp_path, kind, format, name, options, message):
    with pytest.raises(UsageError, match=message):
        export_run(RUNS[kind](), format, tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []


def test_the_command_writes_the_same_bytes_on_any_threads(folders, tmp_path):
    depthcall("export", folders / "cells", "--format", "tenx", "-o", tmp_path / "a", "--threads", 5)
    export_run(cell_run(), "tenx", tmp_path / "b")
    assert len(contents(tmp_path / "a")) == 5
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_the_command_tells_bad_usage_from_bad_data(folders, tmp_path):
    depthcall("export", folders / "bulk", "--format", "newick", "-o", tmp_path / "a", status=2)
    failed = depthcall("export", tmp_path, "--format", "bed", "-o", tmp_path / "a", status=1)
    assert "is not a depthcall run" in failed.stderr


@pytest.mark.parametrize(
    ("format", "name", "room"),
    [
        ("tenx", "a", 300_000),
        ("h5ad", "a", 9000),
        ("h5ad", "a", 300_000),
        ("cnbins", "a.gz", 9000),
        ("bed", "a.gz", 99),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_full_disk_is_an_error_that_leaves_nothing(folders, tmp_path, format, name, room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(InputError, match=r"cannot write .*: File too large"):
            export_run(folders / "cells", format, tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == []


def test_bulk_writes_the_vcf_and_the_bed_by_default(tmp_path):
    rng = np.random.default_rng(1)
    clone = Profile.diploid([2_000_000]).changed(900_000, 1_100_000, -1)
    reads = sequencing.sequence_bulk(Tumour([clone, clone], (0, 1)), rng, depth=30, read_length=1000)
    sequencing.pile_up(reads).write_csv(tmp_path / "a.bedgraph", separator="\t", include_header=False)
    depthcall("bulk", tmp_path / "a.bedgraph", "-o", tmp_path / "run", "--no-report")
    for format, name in (("vcf", "calls.vcf.gz"), ("bed", "calls.bed")):
        export_run(tmp_path / "run", format, tmp_path / "again" / name)
    assert len(contents(tmp_path / "again")) == 3
    assert contents(tmp_path / "again").items() <= contents(tmp_path / "run").items()
    assert "loss" in (tmp_path / "run/calls.bed").read_text()
