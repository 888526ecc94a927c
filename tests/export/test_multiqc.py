"""The summary for MultiQC."""

import json

import pytest

from depthcall import export_run
from support.made_runs import bulk_run_of, segment
from support.runs import cell_run


def section_of(run, path, **options):
    export_run(run, "multiqc", path, **options)
    return json.loads(path.read_text())


def test_a_bulk_run_is_one_row_without_what_was_not_measured(tmp_path):
    rows = [segment("1", 10 * n, 10 * n + 10, copies) for n, copies in enumerate([2, None, 0, 1, 5])]
    section = section_of(bulk_run_of(*rows), tmp_path / "a_mqc.json")
    assert (section["id"], section["plot_type"]) == ("depthcall_bulk", "table")
    row = section["data"]["tumour"]
    assert [row["Gains"], row["Losses"], row["% altered"], round(row["% no-call"])] == [1, 2, 75, 20]
    assert "Purity" not in row
    assert set(row) <= set(section["headers"])


def test_the_shares_count_subclones_and_loh_but_no_artefact_and_no_single_x(tmp_path):
    kinds = [
        (2, {}),
        (2, {"minor_copy_number": 0}),
        (1, {"minor_copy_number": 0}),
        (2, {"is_subclonal": True, "fractional_copy_number": 2.3}),
        (9, {"filter": "artefact"}),
        (1, {"minor_copy_number": 0, "baseline": 1}),
    ]
    plain = {"minor_copy_number": 1, "filter": "PASS"}
    run = bulk_run_of(
        *(segment("1", 10 * n, 10 * n + 10, copies, **plain | own) for n, (copies, own) in enumerate(kinds))
    )
    row = section_of(run, tmp_path / "a_mqc.json")["data"]["tumour"]
    assert [row["Gains"], row["Losses"], row["% altered"], row["% LOH"]] == [1, 1, 40, 50]
    run.info["inputs"]["depth"], run.info["fitted"]["min_length"] = "depth.bed", 10
    assert run.summary()["Genome"] == "40.0% gained or lost, and 50.0% in LOH"


def test_a_name_that_multiqc_would_not_find_gets_a_warning(tmp_path, caplog):
    (row,) = section_of(cell_run(), tmp_path / "a.json")["data"].values()
    assert (row["Cells"], row["Clones"]) == (41, cell_run().clones["clone"].max())
    assert "_mqc.json" in caplog.text


@pytest.mark.parametrize(("sample", "row"), [("a b(c)", "a b(c)"), ("<b>x", "&lt;b&gt;x"), ("=1+1", "'=1+1")])
def test_the_given_name_stays_text_in_multiqcs_page_and_tables(tmp_path, sample, row):
    run = bulk_run_of(segment("1", 0, 10, 2))
    assert list(section_of(run, tmp_path / "a_mqc.json", sample=sample)["data"]) == [row]
