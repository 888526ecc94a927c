"""CNbins for signals: a row for each called cell and usable bin."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from depthcall.cells.profiles import NO_CALL, corrected_counts
from depthcall.errors import UsageError
from depthcall.export.bins import ROW_COST, batches, cell_states, grid_size, on_baseline
from depthcall.export.text import write_table
from depthcall.runs.cells import CellRun


def write(run: CellRun, path: Path, *, bin_size: int | None = None) -> None:
    """Write the table, with tabs if the name has ``.tsv`` and otherwise with commas."""
    own_size = run.info["fitted"]["bin_size"]
    if bin_size is not None and not own_size <= bin_size < 2**40:
        raise UsageError(
            f"--bin-size is {bin_size:,}, and the run's bins have {own_size:,.0f} bases.",
            "give a size from theirs to a chromosome's.",
        )
    separator = "\t" if ".tsv" in path.name.lower() else ","
    write_table(path, _parts(run, bin_size), separator=separator)


def _parts(run: CellRun, bin_size: int | None) -> Iterator[pl.DataFrame]:
    usable = on_baseline(run).filter("is_usable")
    # signals finds a bin by its start and end, so even a contig's last bin has the full width.
    if size := bin_size or grid_size(run.bins):
        start = (pl.col("start") + pl.col("end")) // 2 // size * size
        places = usable.select("chrom", start=start, end=start + size)
    else:
        places = usable.select("chrom", "start", "end")
    firsts = places.select(pl.struct(pl.all()).is_first_distinct().arg_true()).to_series().to_numpy()
    members = np.diff(firsts, append=len(places)).astype(np.int64)
    middles, columns = usable[firsts + members // 2], usable["index"].to_numpy()
    places = places[firsts].select(
        pl.col("chrom").str.strip_prefix("chr").alias("chr"), pl.col("start") + 1, "end"
    )

    called = run.cells["ploidy"].is_not_null().arg_true().to_list()
    for batch in batches(called, width=len(run.bins) + ROW_COST * len(places), description="Writing cells"):
        copies = np.add.reduceat(corrected_counts(run, batch).take(columns, axis=1), firsts, axis=1) / members
        yield pl.concat([places] * len(batch)).with_columns(
            cell_id=run.cells["cell"].gather(np.repeat(batch, len(places))),
            state=pl.Series(cell_states(run, batch, middles).ravel()).replace(NO_CALL, None),
            copy=pl.Series(copies.ravel(), nan_to_null=True).round(3),
        )
