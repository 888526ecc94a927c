"""``cnv_data.h5``."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import _core
from depthcall.cells.arrays import Ints
from depthcall.cells.profiles import NO_CALL, bin_spans
from depthcall.export.hdf5 import FILTERS, RowWriter, new_hdf5
from depthcall.export.tenx.grid import Grid
from depthcall.export.tenx.nodes import Batch, walk_nodes
from depthcall.export.tenx.tree import Tree
from depthcall.runs.cells import CellRun

_HIGHEST, _IMPUTED_ZERO, _NO_CALL = 126, -127, -128
# What is kept of a corrected count: 16 significant bits. The last byte is far below the noise, and would be
# a quarter of the file.
_SIGNIFICANT_BITS = 0xFFFF_FF00
_TRACKS = {
    "gc_fraction": pl.col("gc").fill_null(0).fill_nan(0).clip(0),
    "mappability": pl.col("mappability").fill_null(0),
    "n_fraction": pl.col("n_fraction").fill_null(0),
    "is_mappable": pl.col("is_usable"),
}


def write_cnv_data(run: CellRun, tree: Tree, grid: Grid, metrics: pl.DataFrame, path: Path) -> pl.DataFrame:
    """Write the file, and return the calls of all nodes."""
    widths = dict(grid.bins.group_by("chrom", maintain_order=True).len().rows())
    with new_hdf5(path) as file:
        for name, values in _small_datasets(run, tree, widths, metrics, grid.size).items():
            file[name] = values
        edges = np.cumsum(list(widths.values()))[:-1]
        tracks = {track.name: np.split(track.to_numpy(), edges) for track in grid.bins.select(**_TRACKS)}
        for contig, chrom in enumerate(widths):
            for name, parts in tracks.items():
                file.create_dataset(f"genome_tracks/{name}/{chrom}", data=parts[contig], **FILTERS)
        return _write_nodes(run, tree, grid, widths, file)


def _write_nodes(run: CellRun, tree: Tree, grid: Grid, widths: dict[str, int], file: Any) -> pl.DataFrame:
    cells, groups = len(tree.cells), len(tree.linkage)
    cnvs = RowWriter(file.create_group("cnvs"), widths, len(tree), "i1")
    raw = RowWriter(file.create_group("raw_counts"), widths, len(tree), "f4")
    normalized = RowWriter(file.create_group("normalized_counts"), widths, len(tree), "f4", _SIGNIFICANT_BITS)
    heterogeneity = RowWriter(file.create_group("tree/heterogeneity"), widths, groups, "f4")
    membership = RowWriter(file["tree"], {"is_cell_in_group": cells}, groups, "i4")
    imputed = np.flatnonzero(~grid.bins["is_usable"].to_numpy())

    def pack(batch: Batch) -> list[Callable[[], None]]:
        nodes = batch.cells + batch.groups
        rows, group_rows = [node.id for node in nodes], [group.id - cells for group in batch.groups]
        return [
            cnvs.packed(rows, _encoded(batch.calls, rows, grid, imputed)),
            raw.packed(rows, (grid.place(node.raw) for node in nodes)),
            normalized.packed(rows, (grid.place(node.normalized) for node in nodes)),
            heterogeneity.packed(
                group_rows, (grid.place(own, missing=NO_CALL) for own in batch.heterogeneity)
            ),
            membership.packed(group_rows, (group.members for group in batch.groups)),
        ]

    def store(packing: Future[list[Callable[[], None]]]) -> None:
        for write in packing.result():
            write()

    # One batch is called while the two before it are compressed and stored, so that no core is idle.
    calls, stored = [], deque[Future[None]]()
    with ThreadPoolExecutor(1) as packer, ThreadPoolExecutor(1) as writer:
        for batch in walk_nodes(run, tree):
            calls.append(batch.calls)
            stored.append(writer.submit(store, packer.submit(pack, batch)))
            if len(stored) > (2 if pl.thread_pool_size() > 1 else 0):
                stored.popleft().result()
        for rest in stored:
            rest.result()
    return pl.concat(calls)


def _encoded(calls: pl.DataFrame, nodes: list[int], grid: Grid, imputed: Ints) -> NDArray[np.int8]:
    """Return nodes × bins of copy numbers, which are negative in the `imputed` bins."""
    codes = np.full((len(nodes), len(grid.bins)), _NO_CALL, np.int8)
    rows = dict(zip(nodes, codes, strict=True))
    for node, first, last, copies in bin_spans(calls, grid.bins)["id", "first", "last", "copy_number"].rows():
        rows[node][first:last] = min(copies, _HIGHEST)
    for row in codes:
        # The no-call is its own negative in eight bits.
        plain = row.take(imputed)
        row[imputed] = np.where(plain == 0, np.int8(_IMPUTED_ZERO), -plain)
    return codes


def _small_datasets(
    run: CellRun, tree: Tree, widths: dict[str, int], metrics: pl.DataFrame, bin_size: int
) -> dict[str, Any]:
    sample = run.info["sample"]
    metadata = {
        "annotation": "",
        "assembly": "",
        "organism": "",
        "pipeline": "cnv",
        "pipeline_version": f"depthcall-{_core.__version__}",
        "reference_path": run.info["options"].get("reference") or "",
        "sample_desc": sample,
        "sample_id": sample,
    }
    return {
        "cell_barcodes": _array(metrics["barcode"]),
        "constants/bin_size": bin_size,
        "constants/chroms": _array(pl.Series(list(widths))),
        "constants/num_bins_per_chrom": np.array(list(widths.values()), np.int64),
        "constants/num_cells": len(tree.cells),
        "constants/num_chroms": len(widths),
        "constants/num_nodes": len(tree),
        "tree/Z": tree.linkage.astype(np.float32),
        "metadata/library_id": _bytes([["1", sample]]),
        **{f"metadata/{key}": _bytes(value) for key, value in metadata.items()},
        **{f"per_cell_summary_metrics/{column.name}": _array(column) for column in metrics},
    }


def _array(column: pl.Series) -> NDArray[Any]:
    return _bytes(column.to_list()) if column.dtype == pl.String else column.to_numpy()


def _bytes(text: Any) -> NDArray[np.bytes_]:
    return np.asarray(np.strings.encode(text, "utf-8", "replace"))
