"""What sets each clone apart: the changes on each branch of the clones' tree."""

import polars as pl

from depthcall.genes.labels import with_labels
from depthcall.lineage.tree import ROOT, Lineage
from depthcall.runs.cells import CellRun


def clone_differences(run: CellRun) -> pl.DataFrame:
    """Return a row for each stretch in which a node of `clone_tree` differs from its parent.

    The columns are ``node parent clones cells chrom start end copy_number minor_copy_number
    parent_copy_number parent_minor_copy_number change cytobands genes``. ``change`` is ``gain``, ``loss`` or
    ``deletion``, or with the same total ``loh`` or ``allelic``.
    """
    lineage = Lineage.of(run)
    changes = pl.concat(
        lineage.pieces.changes(lineage.states[parent or ROOT], lineage.states[node]).with_columns(
            node=pl.lit(node, pl.Int32)
        )
        for node, parent in lineage.nodes["node", "parent"].iter_rows()
    )
    rows = lineage.nodes["node", "parent", "clones", "cells"].join(
        changes, "node", maintain_order="left_right"
    )
    return with_labels(rows, run.contigs, run.annotation)
