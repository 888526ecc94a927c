"""The user's columns join the cells by cell or by sample, and what matches nothing is said."""

import polars as pl
import pytest

from depthcall import InputError, open_run
from support.karyotypes import clonal_run
from support.runs import cell_run


def joined(text, tmp_path):
    (tmp_path / "table").write_bytes(text.encode())
    return clonal_run([[]], [("01", 1), ("01", 1), ("02", 1)]).with_metadata(tmp_path / "table")


@pytest.mark.parametrize(
    "text",
    [
        "sample,dose,id,treated,ploidy\n01,0.5,007,TRUE,None\n02,NA,8,false,x\n",
        "My samples\r\nSample ID;dose;id;treated;ploidy\r\n02;;8;FALSE;x\r\n\r\n01;0,5;007;true;None\r\n",
        '"sample"\t"dose"\t"id"\t"treated"\t"ploidy"\n"1"\t"01"\t0.5\t007\tTRUE\tNone\n"2"\t"02"\tNA\t8\tFALSE\tx\n',
    ],
)
def test_columns_keep_their_types_and_never_replace_a_result(text, tmp_path):
    run = joined(text, tmp_path)
    assert run.metadata_columns == ["dose", "id", "treated", "metadata_ploidy"]
    rows = [(0.5, "007", True, "None", 2.0)] * 2 + [(None, "8", False, "x", 2.0)]
    assert run.cells.select(*run.metadata_columns, "ploidy").rows() == rows


@pytest.mark.parametrize("doses", [("0,5", "1.200"), ("2", "1,200")])
def test_a_doubtful_number_stays_as_it_was_typed(doses, tmp_path):
    run = joined("sample;dose\n01;{}\n02;{}\n".format(*doses), tmp_path)
    assert tuple(run.cells["dose"][1:]) == doses


def test_a_table_by_cell_may_give_samples_and_says_what_matched_nothing(tmp_path, caplog):
    run = joined("barcode,sample,phase\nc0,03,G1\nc0,03,G1\nc1,,S\nc9,04,S\n", tmp_path)
    assert run.cells["sample", "phase"].rows() == [("03", "G1"), ("01", "S"), ("02", None)]
    for said in ('names 1 cell that the calls lack: "c9"', 'has no row for 1 cell: "c2"'):
        assert said in caplog.text
        assert said in " ".join(run.info["notes"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patient,age\np,1\n", "a column named cell or sample"),
        ("cell,age\nx,1\n", 'matches no cell: it has "x", and the calls have "c0"'),
        ("cell,age\nc0,1\nc0,2\n", 'line 3: cell "c0" has a second, different row'),
        ("cell\nc0\n", "0 columns beside cell"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        joined(text, tmp_path)


def test_a_run_keeps_its_metadata_and_a_later_table_renews_it(tmp_path):
    cells = cell_run().cells.select("cell")
    cell_run().with_metadata(cells.with_columns(a=1, b=2)).write(tmp_path / "run")
    run = open_run(tmp_path / "run").with_metadata(cells.with_columns(b=3, c=pl.lit("4")))
    assert run.cells.select(run.metadata_columns).unique().rows(named=True) == [{"a": 1, "b": 3, "c": "4"}]


@pytest.mark.parametrize(
    "text",
    [
        ",phase\nc0,G1\nc1,S\nc2,S\n",
        '"phase"\n"c0" "G1"\n"c1" "S"\n"c2" "S"\n',
        '"","sample","phase"\n"c0","01","G1"\n"c1","01","S"\n"c2","02","S"\n',
    ],
)
def test_row_names_from_seurat_or_scanpy_are_cells(text, tmp_path):
    assert joined(text, tmp_path).cells["phase"].to_list() == ["G1", "S", "S"]
