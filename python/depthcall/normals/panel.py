"""A panel of normals, in memory and as a Parquet file."""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from depthcall.errors import InputError
from depthcall.genome.axis import Floats, Ints
from depthcall.inputs.counts.parquet import ParquetFile
from depthcall.inputs.formats import detect_format
from depthcall.normals.fitting import STATISTICS, fit_normals
from depthcall.staging import PathLike, Sourced, guards_inputs, staged_file

FORMAT_VERSION = 1
"""Raise it when a column changes its meaning."""
BIN_COLUMNS = ("chrom", "start", "end", "gc", "mappability", "is_target")

_METADATA_KEY = "depthcall_panel"
_CONTIGS = pl.Schema({"chrom": pl.String, "length": pl.Int64, "reach": pl.Int64})
_NORMALS = pl.Schema({"name": pl.String, "sex": pl.String, "left_out": pl.String})
# Bins at which each normal's reads are kept at hand, to recognise it as a sample.
_PROBES = 48


@dataclass(frozen=True, repr=False, eq=False)
class Panel(Sourced):
    """What normal samples say of each bin.

    Attributes
    ----------
    bins
        ``chrom start end gc mappability is_target``, then for two copies in a typical normal: ``mean``, the
        depth over that of the median bin of its kind, null where no normal has a copy; the relative variance
        from ``sampling`` and the ``variance`` beyond it; ``doubt``, the variance of the log of their sum;
        ``outlier_rate``; and ``is_variable``, where the normals differ in copy number.
    components
        Components × bins: patterns of log depth by which the normals differ, at one standard deviation.
    normals
        ``name sex left_out``, the last being the reason, or null for a normal that is used.
    contigs
        ``chrom length reach``: the length where it is known, and the least that it can be.
    source
        The file's name, for messages.
    stated_sex
        The sex that was given for all normals.
    probes
        Normals in use × the reads in the bins at `probe_rows`.
    reads
        Returns the reads of the normals in use × bins. With them a panel is refitted exactly, on wider bins
        or without the sample.
    """

    bins: pl.DataFrame
    components: Floats
    normals: pl.DataFrame
    contigs: pl.DataFrame
    source: str
    stated_sex: str | None
    probes: Floats
    reads: Callable[[], Floats]

    def __repr__(self) -> str:
        return f"<Panel: {len(self.names):,} normals, {len(self.bins):,} bins; .bins .components .normals>"

    @property
    def names(self) -> list[str]:
        """The normals in use."""
        return self.normals.filter(pl.col("left_out").is_null())["name"].to_list()

    @property
    def target_bins(self) -> pl.DataFrame | None:
        """The bins in which to count a sample's reads, if the panel is of targets."""
        return self.bins["chrom", "start", "end"] if self.bins["is_target"].any() else None

    def summary(self) -> str:
        """Return the numbers of normals and of bins, in words."""
        used = self.normals.filter(pl.col("left_out").is_null())
        sexes = [f"{count} {sex}" for sex in ("female", "male") if (count := (used["sex"] == sex).sum())]
        targets, left_out = self.bins["is_target"].sum(), len(self.normals) - len(used)
        return (
            f"{len(used):,} normal{'s' * (len(used) != 1)}"
            + f" ({', '.join(sexes)})" * bool(sexes)
            + f" in {len(self.bins):,} bins"
            + f", {targets:,} of them on target" * bool(targets)
            + f"; {left_out:,} left out" * bool(left_out)
        )

    @property
    def probe_rows(self) -> Ints:
        return probe_rows(self.bins)

    def refitted(self, bins: pl.DataFrame, reads: Floats, names: list[str]) -> Self:
        """Return the panel of those normals' `reads`, in `BIN_COLUMNS`."""
        fit = fit_normals(bins, self.contigs, reads, self.stated_sex, drops_odd=False)
        normals = pl.DataFrame([names, fit.sexes, fit.reasons], _NORMALS, orient="col")
        return self.of(fit.bins, fit.components, normals, self.contigs, self.source, self.stated_sex, reads)

    @classmethod
    def of(
        cls,
        bins: pl.DataFrame,
        components: Floats,
        normals: pl.DataFrame,
        contigs: pl.DataFrame,
        source: str,
        sex: str | None,
        reads: Floats,
    ) -> Self:
        """Return a panel from its fit, and the `reads` of all its `normals`."""
        is_used = normals["left_out"].is_null().to_numpy()
        used = reads if is_used.all() else reads[is_used]
        return cls(
            bins,
            components,
            normals.cast(_NORMALS),
            contigs,
            source,
            sex,
            used[:, probe_rows(bins)],
            lambda: used,
        )

    @guards_inputs(output="path")
    def write(self, path: PathLike, *, force: bool = False) -> None:
        """Write the bins, with a column for each component and for each normal's reads."""
        stored = {
            "format_version": FORMAT_VERSION,
            "components": len(self.components),
            "contigs": self.contigs[_CONTIGS.names()].to_dict(as_series=False),
            "normals": self.normals.to_dict(as_series=False),
            "stated_sex": self.stated_sex,
            "probes": self.probes.tolist(),
        }
        components, reads = (
            pl.DataFrame(list(map(pl.Series, _numbered(kind, len(rows)), rows)))
            for kind, rows in (("component", self.components), ("reads", self.reads()))
        )
        fitted = self.bins.select(*BIN_COLUMNS, *STATISTICS).hstack(components.get_columns())
        stored["reads_checksum"] = _checksum(reads)
        stored["checksum"] = _checksum(fitted, stored)
        with staged_file(path, force=force) as scratch:
            fitted.hstack(reads).write_parquet(
                scratch, compression_level=1, statistics=False, metadata={_METADATA_KEY: json.dumps(stored)}
            )


def probe_rows(bins: pl.DataFrame) -> Ints:
    """Return evenly spread bins that have reads."""
    usable = (bins["mean"] > 0.5).fill_null(False).arg_true().to_numpy().astype(np.int64)
    return np.asarray(usable[np.unique(np.arange(_PROBES) * len(usable) // _PROBES)])


@guards_inputs()
def open_panel(source: Panel | PathLike) -> Panel:
    """Return the panel of normals in a file that `depthcall pon` wrote.

    Raises
    ------
    InputError
        If the file is no panel, is damaged, or comes from a later version.
    """
    if isinstance(source, Panel):
        return source
    file = ParquetFile(source) if detect_format(source) == "parquet" else None
    if file is None or _METADATA_KEY not in file.metadata:
        raise InputError(
            f"{source} is not a panel of normals.", "make one from normals with `depthcall pon`."
        )
    try:
        stored: dict[str, Any] = json.loads(file.metadata[_METADATA_KEY])
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{source} is a panel of format {stored['format_version']}, and this depthcall reads up to "
                f"{FORMAT_VERSION}.",
                "upgrade depthcall, or make the panel again with this version.",
            )
        checksum, names = (
            stored.pop("checksum"),
            _numbered("component", min(stored["components"], len(file.schema))),
        )
        fitted = file.read([*BIN_COLUMNS, *STATISTICS, *names])
        is_whole = _checksum(fitted, stored) == checksum
    except (ValueError, TypeError, KeyError, pl.exceptions.PolarsError) as error:
        raise _damaged(source) from error
    if not is_whole:
        raise _damaged(source)

    def reads() -> Floats:
        columns = _numbered("reads", len(stored["probes"]))
        table = file.read([name for name in columns if name in file.schema])
        if _checksum(table) != stored["reads_checksum"]:
            raise _damaged(source)
        return _matrix(table, columns)

    return Panel(
        fitted.drop(names),
        _matrix(fitted, names),
        pl.DataFrame(stored["normals"], _NORMALS),
        pl.DataFrame(stored["contigs"], _CONTIGS),
        str(source),
        stored["stated_sex"],
        np.array(stored["probes"], np.float32),
        reads,
    )


def _checksum(table: pl.DataFrame, stored: object = None) -> int:
    """Parquet checks none of its values, and a changed panel would quietly change every call made with it."""
    total = zlib.crc32(json.dumps(stored).encode())
    for column in table:
        if column.dtype in (pl.Int64, pl.Float32, pl.Float64, pl.Boolean):
            # A null becomes NaN, so the nulls are counted too.
            values = column.cast(pl.Int8) if column.dtype == pl.Boolean else column
            total = zlib.crc32(np.ascontiguousarray(values.to_numpy()).data, total + column.null_count())
        else:
            runs = column.rle().struct.unnest().rows() if column.dtype == pl.String else None
            total = zlib.crc32(json.dumps(runs).encode(), total)
    return total


def _damaged(source: PathLike) -> InputError:
    return InputError(f"{source} is a damaged panel of normals.", "make it again with `depthcall pon`.")


def _matrix(table: pl.DataFrame, names: list[str]) -> Floats:
    rows = [table[name].to_numpy() for name in names]
    return np.array(rows, np.float32).reshape(len(names), len(table))


def _numbered(kind: str, count: int) -> list[str]:
    return [f"{kind}_{number + 1}" for number in range(count)]
