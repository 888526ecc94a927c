import json
import shutil
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

from depthcall import InputError, export_run, open_run, write_report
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
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match=r"(?s)run format 2.*upgrade"):
        open_run(tmp_path / "run")


@pytest.mark.parametrize("damage", [Path.unlink, lambda table: table.write_bytes(table.read_bytes()[:100])])
def test_a_damaged_run_is_named(damage, tmp_path):
    damage(shutil.copytree(FORMAT_1 / "bulk", tmp_path / "run") / "segments.parquet")
    with pytest.raises(InputError, match="damaged run"):
        open_run(tmp_path / "run")
