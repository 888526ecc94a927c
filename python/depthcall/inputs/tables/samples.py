"""Tells the columns that are samples or cells from those that describe the bins, and picks one."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.errors import InputError, UsageError
from depthcall.genome.contigs import list_names
from depthcall.inputs.naming import file_name
from depthcall.inputs.tables.head import Head
from depthcall.inputs.tables.table import Table, holds_labels, unnamed

_logger = logging.getLogger(__name__)

# Row labels from pandas, R and readr, and what a GRanges adds.
_ROW_LABELS = re.compile(r"Unnamed: \d+|__index_level_\d+__|\.\.\.\d+|index|width|strand")
# A heading that is made of these words alone describes the bins, as in abspos, rowSums or is_blacklisted.
_TELLING_WORDS = (
    "bin row gene window region feature id idx index name number rank length len size width bases "
    "chrom chromosome chr pos position start end mid midpoint arm band cytoband strand score weight "
    "total sum mean median average avg min max sd std stdev var variance "
    "gc map mappable mappability mapability blacklist blacklisted valid ideal usable reptime "
    "residual copy state multiplier ratio log2"
)
# These may join them, but may also name a sample, as N does a normal.
_OTHER_WORDS = "n num is abs grand cor low effective pct percent frac content at bp kb mb read count cell"
_WORD = "|".join(f"{_TELLING_WORDS} {_OTHER_WORDS}".split())
_ANNOTATION = re.compile(
    rf"(?i)(?=.*({'|'.join(_TELLING_WORDS.split())})|(n|num|pct|percent|frac)[ _.](at|n|cells)$)"
    rf"(({_WORD})s?[ _.%()]*){{1,5}}"
)
# In fewer rows than this, reads may rise, or match another column, by chance.
_FEWEST_ROWS = 20
# Annotations stand beside the bins or at the far end. Only so many columns at each side are looked at.
_EDGE_COLUMNS = 8

Numbers = NDArray[np.float64]


def named_samples(head: Head) -> list[str]:
    """Return the columns whose names leave them free to be samples."""
    if "*" not in head.layout.columns:
        return sorted({"depth", "log2", "reads"} & set(head.names))[:1]
    known = set(head.layout.aliases) - {"depth", "reads"}
    # read.csv in R names a first column of row labels X.
    names = head.names[1:] if head.names[0] == "X" else head.names
    return [name for name in names if name not in known and not _ROW_LABELS.fullmatch(name)]


def edge_columns(names: Sequence[str]) -> list[str]:
    """Return those of `named_samples` whose values `sample_columns` looks at."""
    return list(dict.fromkeys([*names[:_EDGE_COLUMNS], *names[-_EDGE_COLUMNS:]]))


def sample_columns(
    table: Table, names: Sequence[str], read: Callable[[list[str]], pl.DataFrame] | None = None
) -> list[str]:
    """Return the `names` that hold a sample's values, and say which are left out.

    `table` has the first rows of the `edge_columns`, and of any that are not numeric. `read` gives others.
    """
    frame = table.frame
    present = set(frame.columns)
    labels = {name for name in names if name in present and holds_labels(frame.get_column(name))}
    if words := [name for name in names if name in labels and not _ANNOTATION.fullmatch(name)]:
        _logger.warning("%s: left out %s, for having no numbers.", table.source, list_names(words))
    numeric = [name for name in names if name not in labels]
    kept = (free := [name for name in numeric if not _ANNOTATION.fullmatch(name)]) or numeric
    if len(kept) > 1 and len(frame) >= _FEWEST_ROWS:
        values = {name: _numbers(frame.get_column(name)) for name in edge_columns(kept) if name in present}
        described = _describing_bins(table, values)
        kept = [name for name in kept if name not in described] or kept

        def others(name: str) -> list[Numbers]:
            rest = [other for other in kept if other != name]
            columns = read(rest) if read else frame
            return [_numbers(columns.get_column(other)[: _FEWEST_ROWS * 50]) for other in rest]

        values = {name: column for name, column in values.items() if name in kept}
        total = max(values, key=lambda name: values[name].sum(), default=None)
        if total and len(kept) > 2 and _is_total(values[total], list(values.values()), lambda: others(total)):
            kept.remove(total)
    if len(kept) > 1 and not free:
        raise InputError(
            f"{table.source} has no column of a sample, as {list_names(kept)} describe the bins.",
            "give raw counts or depth, in a column with the sample's name.",
        )
    if len(kept) < len(numeric):
        dropped = list_names(sorted(set(numeric) - set(kept), key=numeric.index))
        _logger.info("%s: left out %s, as describing the bins and not a sample.", table.source, dropped)
    return kept


class ChoiceError(InputError, UsageError):
    """None of a table's samples is chosen. The fault may be the table's or the option's."""


@dataclass(frozen=True)
class Choice:
    """The user's choice of a column, by its name or its number from 1.

    With `may_be_absent`, the name is that of a sample in another file, and a lone column need not have it.
    """

    name: str | None = None
    may_be_absent: bool = False

    def index(self, source: str, names: Sequence[str]) -> int:
        """Return the index of the chosen column. One column needs no choice."""
        if len(names) == 1 and (self.name is None or self.may_be_absent):
            return 0
        choices = {str(index + 1): index for index in range(len(names))}
        choices |= {file_name(name): index for index, name in enumerate(names) if self.may_be_absent}
        choices |= {name: index for index, name in enumerate(names)}
        if self.name not in choices:
            listed = ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")
            absent = "" if self.name is None else f'no sample "{self.name}", only '
            raise ChoiceError(
                f"{source} has {absent}the columns {listed}.",
                "choose one with --sample, by its name or its number from 1.",
            )
        return choices[self.name]


def _numbers(column: pl.Series) -> Numbers:
    """A flawed value counts as 0 here. It is refused later, by its line."""
    if not (column.dtype.is_numeric() or column.dtype == pl.String):
        return np.zeros(len(column))
    column = unnamed(column)
    column = column.str.strip_chars().str.replace(",", ".") if column.dtype == pl.String else column
    if column.dtype in (pl.UInt8, pl.UInt16, pl.UInt32, pl.Int32, pl.Int64) and not column.has_nulls():
        return column.to_numpy().astype(np.float64)
    values = np.nan_to_num(column.cast(pl.Float64, strict=False).to_numpy())
    return np.asarray(values.clip(-1e18, 1e18))


def _is_width(values: Numbers, width: Numbers) -> bool:
    return bool(abs(values[0] - width[0]) <= 1 and width.max() > 1 and (np.abs(values - width) <= 1).all())


def _is_whole(values: Numbers) -> bool:
    return bool((values == np.rint(values)).all())


def _describing_bins(table: Table, columns: dict[str, Numbers]) -> set[str]:
    """Return the columns that number or place the rows, hold for whole contigs, or give widths or shares."""
    frame = table.frame
    contig = table.text("chrom", optional=True).rle_id().to_numpy()
    is_inner = np.diff(contig) == 0
    start = _numbers(frame["start" if "start" in frame else "pos"])
    width = _numbers(frame["end"]) - start if "end" in frame else None
    has_counts = any(values.max() > 1 and _is_whole(values) for values in columns.values())
    has_noise = any(
        np.count_nonzero((values[1:] != values[:-1]) & is_inner) > len(values) / 2
        for values in columns.values()
    )
    has_reads = "reads" in columns and _is_whole(columns["reads"])
    has_inner = np.count_nonzero(is_inner) >= _FEWEST_ROWS - 1

    def describes(values: Numbers) -> bool:
        rises = values[1:] > values[:-1]
        return bool(
            (has_inner and (rises | ~is_inner).all())
            or rises.all()
            or (has_noise and not ((values[1:] != values[:-1]) & is_inner).any() and values.any())
            or (width is not None and _is_width(values, width))
            # Beside counts, fractions under 1 are shares. Beside the reads, any fractions are made from them.
            or ((has_reads or (has_counts and values.max() <= 1)) and not _is_whole(2 * values))
        )

    return {name for name, values in columns.items() if describes(values)}


def _is_total(total: Numbers, edges: list[Numbers], others: Callable[[], list[Numbers]]) -> bool:
    """Whether a column is the sum of the others. It is at least that of the others at the `edges`."""
    if not total.any() or (2.001 * total < sum(edges)).any():
        return False
    rest = others()
    first = total[: len(rest[0])]
    is_shared = sum(values.any() for values in rest) > 1 and len(np.unique(first)) > 1
    return bool(is_shared and np.allclose(first, np.sum(rest, axis=0), rtol=1e-3))
