import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from depthcall import InputError, corrected_counts, export_run, open_run, write_report
from depthcall.runs.schema import NULLABLE_COLUMNS
from support.runs import bulk_run, cell_run

# Written by the first release. Never make them anew: every later release has to open them.
FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.mark.parametrize("make_run", [cell_run, bulk_run])
def test_a_run_comes_back_whole(make_run, tmp_path):
    run = make_run()
    run.write(tmp_path / "run [1]")
    opened = open_run(tmp_path / "run [1]")
    assert opened.info == json.loads(json.dumps(run.info))
    for table in (tmp_path / "run [1]").glob("*.parquet"):
        ours, theirs = getattr(run, table.stem), getattr(opened, table.stem)
        assert_frame_equal(getattr(ours, "table", ours), getattr(theirs, "table", theirs))


@pytest.mark.parametrize(
    ("kind", "formats"),
    [
        ("cells", ["bed", "seg", "tenx", "h5ad", "cnbins", "medicc2", "newick", "multiqc"]),
        ("bulk", ["vcf", "bed", "seg", "multiqc"]),
    ],
)
def test_format_1_opens_and_exports(kind, formats, tmp_path):
    run = open_run(FORMAT_1 / kind)
    write_report(run, tmp_path / "report.html")
    for name in formats:
        export_run(run, name, tmp_path / f"{name}_mqc.json" if name == "multiqc" else tmp_path / name)
    assert (tmp_path / "bed").read_text() == (FORMAT_1 / f"{kind}.bed").read_text()


def test_a_newer_format_is_refused(tmp_path):
    manifest = shutil.copytree(FORMAT_1 / "bulk", tmp_path / "run") / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 3}))
    with pytest.raises(InputError, match=r"(?s)run format 3.*upgrade"):
        open_run(tmp_path / "run")


@pytest.mark.parametrize("damage", [Path.unlink, lambda table: table.write_bytes(table.read_bytes()[:100])])
def test_a_damaged_run_is_named(damage, tmp_path):
    damage(shutil.copytree(FORMAT_1 / "bulk", tmp_path / "run") / "segments.parquet")
    with pytest.raises(InputError, match="damaged run"):
        open_run(tmp_path / "run")


@pytest.mark.parametrize("name", ["cells", "published"])
def test_format_1_curves_give_the_corrected_counts_that_they_always_did(name, tmp_path):
    expected = np.load(FORMAT_1 / f"{name}.corrected.npy")
    open_run(FORMAT_1 / name).write(tmp_path / "again")
    for folder in (FORMAT_1 / name, tmp_path / "again"):
        np.testing.assert_allclose(corrected_counts(open_run(folder), range(len(expected))), expected, 1e-5)


@pytest.mark.parametrize(("kind", "make_run"), [("cells", cell_run), ("bulk", bulk_run)])
def test_format_1_keeps_every_value_and_gains_the_new_columns(kind, make_run):
    old = open_run(FORMAT_1 / kind)
    for file in (FORMAT_1 / kind).glob("*.parquet"):
        stored, table = pl.read_parquet(file), getattr(old, file.stem)
        assert_frame_equal(getattr(table, "table", table).select(stored.columns), stored)
    for table, columns in NULLABLE_COLUMNS[kind].items():
        assert getattr(old, table).select(list(columns)).schema == (
            getattr(make_run(), table).select(list(columns)).schema
        )
    assert old.segments["event_confidence"].is_null().all()
    assert old.annotation is None
    assert old.info["fitted"].keys() >= make_run().info["fitted"].keys()
    if kind == "bulk":
        assert (old.info["fitted"]["baseline"], old.info["fitted"]["tumour_fraction"]) == (2, None)
        assert "Tumour" not in old.summary()
    else:
        assert set(old.cells["sample"]) == {"cells"}


def test_optional_tables_and_what_a_later_version_adds_are_kept(tmp_path):
    surface, later = pl.DataFrame({"purity": [0.5]}), pl.DataFrame({"score": [1, 2]})
    run = bulk_run()
    info = run.info | {"laboratory": "north", "options": run.info["options"] | {"later": 1}}
    replace(run, info=info, surface=surface, other_tables={"later": later}).write(tmp_path / "first")
    open_run(tmp_path / "first").write(tmp_path / "second")
    opened = open_run(tmp_path / "second")
    assert opened.surface.equals(surface)
    assert opened.other_tables["later"].equals(later)
    assert opened.targets is None
    assert (opened.info["laboratory"], opened.info["options"]["later"]) == ("north", 1)
    (tmp_path / "second" / "surface.parquet").unlink()
    with pytest.raises(InputError, match="damaged run"):
        open_run(tmp_path / "second")
