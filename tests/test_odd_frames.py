"""Whatever a frame holds, the callers give a sound run or one of our errors."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthcall import DepthcallError, call_bulk, call_cells

ROWS = 60
_RNG = np.random.default_rng(1)
_STARTS = np.arange(ROWS) % 30 * 100_000
BINS = pl.DataFrame({"chrom": np.repeat(["1", "X"], 30), "start": _STARTS, "end": _STARTS + 100_000})
COUNTS = BINS.with_columns(
    gc=_RNG.uniform(0.35, 0.55, ROWS), mappability=1.0, a=_RNG.poisson(90, ROWS), b=_RNG.poisson(90, ROWS)
)
DEPTH = BINS.with_columns(depth=_RNG.poisson(90, ROWS))
CALLERS = pytest.mark.parametrize(
    ("call", "clean"), [(call_cells, COUNTS), (call_bulk, DEPTH)], ids=["cells", "bulk"]
)

DTYPES = [
    *(
        pl.Int8,
        pl.UInt8,
        pl.Int16,
        pl.UInt32,
        pl.UInt64,
        pl.Int128,
        pl.Float16,
        pl.Float32,
        pl.Decimal(20, 2),
    ),
    *(pl.String, pl.Categorical, pl.Binary, pl.Boolean, pl.Date, pl.Datetime, pl.Duration, pl.Time, pl.Null),
]
VALUES = [None, np.nan, np.inf, -np.inf, -1, 0, 1e-300, 1e-30, 0.5, 1, 2**32 - 1, 2**53, 1e30, 1e300]
PLACES = [slice(None), slice(1), slice(1, None), slice(30), slice(None, None, 2)]


@st.composite
def odd_column(draw, values):
    if draw(st.integers(0, 2)) == 0 or not values.dtype.is_numeric():
        dtype = draw(st.sampled_from([*DTYPES, pl.List, pl.Struct]))
        if dtype in (pl.List, pl.Struct):
            return pl.Series([[1] if dtype == pl.List else {"a": 1}] * ROWS)
        try:
            return values.cast(dtype, strict=False)
        except pl.exceptions.PolarsError:
            return values.cast(pl.String).cast(pl.Categorical)
    rows = list(range(ROWS))[draw(st.sampled_from(PLACES))]
    return values.cast(pl.Float64).clone().scatter(rows, draw(st.sampled_from(VALUES)))


def assert_sound(run):
    segments = run.segments
    assert (segments["start"] < segments["end"]).all(ignore_nulls=False)
    assert (segments["copy_number"] >= 0).all()
    assert run.summary()


@CALLERS
def test_the_undamaged_frame_is_diploid(call, clean):
    assert set(call(clean).segments["copy_number"]) == {2}


@CALLERS
@settings(max_examples=120)
@given(data=st.data(), as_published=st.booleans())
def test_an_odd_frame_gives_a_run_or_an_error(call, clean, data, as_published):
    names = data.draw(st.lists(st.sampled_from(clean.columns[::-1]), min_size=1, max_size=2, unique=True))
    frame = clean.with_columns(data.draw(odd_column(clean[name])).alias(name) for name in names)
    frame = frame.head(data.draw(st.sampled_from([ROWS, ROWS, ROWS, 31, 2, 1, 0])))
    try:
        run = call(frame, as_published=as_published)
    except DepthcallError:
        return
    assert_sound(run)
