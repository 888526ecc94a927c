"""Counts from HDF5: Cell Ranger DNA's ``cnv_data.h5``, GATK's read counts, and AnnData."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import polars as pl

from depthcall.errors import DepthcallError, InputError
from depthcall.genome.bins import MAX_BINS
from depthcall.inputs.counts.checks import BIN_ALIASES, checked_counts, sorted_bins, unusable_rows
from depthcall.inputs.counts.matrix import Counts, check_size, make_counts
from depthcall.inputs.counts.spool import Spool, Values
from depthcall.inputs.counts.tables import with_sam_header
from depthcall.inputs.formats import reading
from depthcall.inputs.tables.table import REGION, Table, standard_names
from depthcall.staging import PathLike

Block = tuple[int, int, Values]
"""Part of the matrix: its first cell, its first bin, and an array of cells × bins."""

_BLOCK_VALUES = 1 << 24
_TENX_TRACKS = {"gc": "gc_fraction", "mappability": "mappability", "n_fraction": "n_fraction"}
_COUNT_LAYERS = ("layers/reads", "layers/counts", "X")


def hdf5_counts(path: PathLike) -> Counts:
    """Return the counts in a ``cnv_data.h5``, an h5ad file or the output of CollectReadCounts."""
    try:
        # Given a path, HDF5 needs locks that network disks may lack, or that clash with another open handle.
        with reading(path), Path(path).open("rb") as stream, h5py.File(stream, "r") as file:
            read = _tenx if "cell_barcodes" in file else _gatk if "intervals" in file else _anndata
            return read(str(path), file)
    except DepthcallError:
        raise
    except (
        KeyError,
        ValueError,
        TypeError,
        IndexError,
        AttributeError,
        RuntimeError,
        OverflowError,
    ) as error:
        raise InputError(
            f"{path} is not laid out as a cnv_data.h5, GATK's read counts or an h5ad file: {error}",
            "give Cell Ranger DNA's cnv_data.h5, or AnnData of cells × bins written by anndata 0.8 or later.",
        ) from error


def _tenx(source: str, file: Any) -> Counts:
    cells, chroms = _column(file["cell_barcodes"]), _column(file["constants/chroms"])
    matrices = [file[f"raw_counts/{chrom}"] for chrom in chroms]
    sizes = [matrix.shape[1] for matrix in matrices]
    check_size(source, len(cells), sum(sizes))
    bin_size = int(file["constants/bin_size"][()])
    index = np.concatenate([np.arange(size) for size in sizes])
    tracks = [
        pl.concat([_column(file[f"genome_tracks/{track}/{chrom}"]) for chrom in chroms]).alias(name)
        for name, track in _TENX_TRACKS.items()
    ]
    bins = pl.DataFrame(
        {"chrom": chroms.gather(np.repeat(np.arange(len(chroms)), sizes)), "start": index * bin_size}
    ).with_columns(*tracks, end=pl.col("start") + bin_size)
    blocks = (
        block
        for matrix, first_bin in zip(matrices, np.cumsum([0, *sizes[:-1]]), strict=True)
        for block in _dense_blocks(matrix, len(cells), int(first_bin))
    )
    return _assemble(Table(source, bins), cells, blocks, one_based=False)


def _gatk(source: str, file: Any) -> Counts:
    places, name = file["intervals/transposed_index_start_end"], _column(file["sample_metadata/sample_name"])
    check_size(source, 1, places.shape[1])
    contig, start, end = map(pl.Series, places[:3])
    chrom = _column(file["intervals/indexed_contig_names"]).gather(contig.cast(pl.UInt32))
    if file["counts/values"].shape != (1, len(chrom)):
        raise ValueError("there is not one count for each interval.")
    table = Table(source, pl.DataFrame({"chrom": chrom, "start": start, "end": end}))
    counts = _assemble(table, name[:1], _dense_blocks(file["counts/values"], 1, 0), one_based=True)
    header = file.get("locatable_metadata/sequence_dictionary")
    counts = with_sam_header(counts, "" if header is None else "\n".join(_column(header)), source)
    return replace(counts, sample=counts.cells[0])


def _anndata(source: str, file: Any) -> Counts:
    obs, var = file["obs"], file["var"]
    cells = _column(obs[obs.attrs["_index"]])
    bins = pl.DataFrame(
        {new: _column(var[old]) for old, new in standard_names(list(var), BIN_ALIASES).items()}
    )
    if not {"chrom", "start", "end"} <= set(bins.columns):
        labels = _column(var[var.attrs["_index"]]).cast(pl.String)
        places = labels.str.extract_groups(f"^{REGION}$").struct.unnest()
        if places["chrom"].has_nulls():
            raise InputError(
                f"{source}: its variables are not bins.",
                "var needs the columns chr, start and end, or an index such as chr1:1-500000.",
            )
        bins = places.with_columns(bins.drop(places.columns, strict=False))
    check_size(source, len(cells), len(bins))
    matrix = file[next((name for name in _COUNT_LAYERS if name in file), "X")]
    is_dense = isinstance(matrix, h5py.Dataset)
    if tuple(matrix.shape if is_dense else matrix.attrs["shape"]) != (len(cells), len(bins)):
        raise ValueError("the matrix does not have a row for each cell and a column for each bin.")
    states = file.get("layers/state")
    if (
        is_dense
        and isinstance(states, h5py.Dataset)
        and states[:8].any()
        and (matrix[:8] == states[:8]).all()
    ):
        raise InputError(
            f"{source}: X holds copy numbers, not reads.", 'put the reads in X or a layer "reads".'
        )
    blocks = _dense_blocks(matrix, len(cells), 0) if is_dense else _sparse_blocks(matrix)
    return _assemble(Table(source, bins), cells, blocks, one_based=True)


def _column(node: Any) -> pl.Series:
    """Read an array of text or numbers, or one of AnnData's categorical or nullable columns."""
    if isinstance(node, h5py.Group):
        if "codes" in node:
            return _column(node["categories"]).gather(_column(node["codes"]).replace(-1, None))
        return _column(node["values"]).set(_column(node["mask"]), None)
    if node.ndim != 1 or node.size > MAX_BINS:
        raise ValueError(f"{node.name} has the shape {node.shape}.")
    if h5py.check_string_dtype(node.dtype):
        return pl.Series(node.asstr("utf-8")[:].tolist(), dtype=pl.String)
    return pl.Series(node[:].astype(node.dtype.newbyteorder("=")))


def _dense_blocks(matrix: Any, cells: int, first_bin: int) -> Iterator[Block]:
    if len(matrix) < cells:
        raise ValueError(f"{matrix.name} has fewer rows than there are cells.")
    # Whole chunks, so that none is inflated twice.
    chunk_rows, chunk_bins = matrix.chunks or (1, matrix.shape[1] or 1)
    rows = max(1, _BLOCK_VALUES // max(1, matrix.shape[1]) // chunk_rows) * chunk_rows
    bins = max(1, _BLOCK_VALUES // rows // chunk_bins) * chunk_bins
    for row in range(0, cells, rows):
        for column in range(0, matrix.shape[1], bins):
            yield row, first_bin + column, matrix[row : min(row + rows, cells), column : column + bins]


def _sparse_blocks(matrix: Any) -> Iterator[Block]:
    is_by_cell = matrix.attrs["encoding-type"] == "csr_matrix"
    lines, length = map(int, matrix.attrs["shape"][:: 1 if is_by_cell else -1])
    offsets = _column(matrix["indptr"]).to_numpy()
    sizes = np.diff(offsets)
    if len(sizes) != lines or sizes.max() > length:
        raise ValueError("the sparse matrix has wrong offsets.")
    step = max(1, _BLOCK_VALUES // length)
    for first in range(0, lines, step):
        counts = sizes[first : first + step]
        stored = slice(offsets[first], offsets[first + len(counts)])
        shape = (len(counts), length)
        slots = np.ravel_multi_index(
            (np.repeat(np.arange(len(counts)), counts), matrix["indices"][stored]), shape
        )
        block = np.bincount(slots, matrix["data"][stored], len(counts) * length).reshape(shape)
        yield (first, 0, block) if is_by_cell else (0, first, block.T)


def _assemble(table: Table, names: pl.Series, blocks: Iterable[Block], *, one_based: bool) -> Counts:
    cells = Table(table.source, names.to_frame("cell")).text("cell").to_list()
    bins, is_unusable, spool = sorted_bins(table, one_based=one_based), unusable_rows(table), Spool()

    def place(first_bin: int, row: int) -> str:
        return f"{table.source}, bin {first_bin + row + 1}"

    for first_cell, first_bin, block in blocks:
        unusable = is_unusable[first_bin : first_bin + block.shape[1]]
        rows = [
            checked_counts(values, cell, unusable, partial(place, first_bin))
            for cell, values in zip(cells[first_cell:], block, strict=False)
        ]
        spool.append(first_cell, np.stack(rows))
    return make_counts(bins.frame, cells, bins.arranging(spool), source=table.source)
