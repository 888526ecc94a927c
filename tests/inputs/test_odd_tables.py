"""Whatever a frame or a text holds, the readers give sound values or one of our errors."""

import datetime
from contextlib import suppress
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthcall import DepthcallError, load_counts, load_depth
from depthcall.inputs.tables.lists import read_barcodes, read_ploidies
from depthcall.inputs.tables.regions import read_regions

CLEAN = pl.DataFrame({"chrom": "1", "start": [0, 10, 20], "end": [10, 20, 30], "gc": 0.5, "depth": [1, 2, 3]})
CELLS = pl.DataFrame({"cell": ["a", "b", "c"], "ploidy": 2.5})
LONG = CLEAN.rename({"depth": "reads"}).with_columns(cell_id=pl.lit("a"))
NUMERIC = [pl.Int8, pl.UInt8, pl.Int64, pl.UInt64, pl.Int128, pl.Float16, pl.Float32, pl.Float64]
ODD_COLUMNS = [
    *(
        pl.Series([0, 10, 20]).cast(dtype)
        for dtype in [*NUMERIC, pl.String, pl.Boolean, pl.Duration, pl.Date]
    ),
    *(
        pl.Series([value, 1, 1], dtype=pl.Float64)
        for value in (None, np.nan, np.inf, -np.inf, -1, 0.5, 1e300)
    ),
    *(
        pl.Series([value] * 3)
        for value in (None, "", "x", b"x", [1], {"a": 1}, Decimal("1.5"), 2**63, 2**53, -1)
    ),
    pl.Series([datetime.time(1)] * 3),
    pl.Series([object()] * 3),
    pl.Series([1, None, 3]),
    pl.Series(["1", "2", None], dtype=pl.Categorical),
    pl.Series(["1", "2", "2"], dtype=pl.Enum(["2", "1"])),
]


def check_counts(source):
    counts = load_counts(source, bin_size=20)
    matrix = counts.matrix(range(len(counts.cells)))
    assert matrix.size
    assert np.isfinite(matrix).all()
    assert (matrix >= 0).all()
    assert (counts.bins["end"] > counts.bins["start"]).all(ignore_nulls=False)


def check_depth(source):
    depth = load_depth(source, input_format="binned").bins["depth"]
    assert (depth.is_finite() & (depth >= 0)).all(ignore_nulls=False)


def check_regions(source):
    regions = read_regions(source, pl.DataFrame({"chrom": ["1"], "length": [99]}))
    assert (regions["end"] > regions["start"]).all(ignore_nulls=False)


def check_lists(source):
    assert all(read_barcodes(source))
    assert (read_ploidies(source)["ploidy"] > 0).all(ignore_nulls=False)


READERS = [
    (check_counts, CLEAN),
    (check_counts, LONG),
    (check_depth, CLEAN.drop("gc")),
    (check_regions, CLEAN),
    (check_lists, CELLS),
]


@pytest.mark.parametrize(("check", "clean"), READERS)
def test_the_undamaged_tables_are_read(tmp_path, check, clean):
    clean.write_csv(tmp_path / "clean.csv")
    check(clean)
    check(tmp_path / "clean.csv")


@pytest.mark.parametrize(("check", "clean"), READERS)
@settings(max_examples=60)
@given(data=st.data())
def test_odd_frames(check, clean, data):
    names = st.sampled_from([*clean.columns, "mappability", "*", ""])
    changes = data.draw(st.dictionaries(names, st.integers(0, len(ODD_COLUMNS) - 1), min_size=1, max_size=2))
    columns = clean.to_dict() | {name: ODD_COLUMNS[index] for name, index in changes.items()}
    frame = pl.DataFrame(columns).head(data.draw(st.sampled_from([3, 3, 3, 1, 0])))
    with suppress(DepthcallError):
        check(frame)


@pytest.mark.parametrize(("check", "clean"), READERS)
@settings(max_examples=30)
@given(data=st.data())
def test_damaged_text(tmp_path_factory, check, clean, data):
    text = clean.write_csv(separator=data.draw(st.sampled_from("\t,; "))).encode()
    for _ in range(data.draw(st.integers(1, 3))):
        at, cut = data.draw(st.integers(0, len(text))), data.draw(st.sampled_from([0, 1, 5, 99]))
        text = (
            text[:at]
            + bytes(data.draw(st.lists(st.sampled_from(b'\t,; "\r\n#-.e9\xff'), max_size=3)))
            + text[at + cut :]
        )
    path = tmp_path_factory.getbasetemp() / "damaged.txt"
    path.write_bytes(text)
    with suppress(DepthcallError):
        check(path)
