"""``depthcall demo``."""

from pathlib import Path

import click

from depthcall.cli.calling import deliver
from depthcall.cli.command import command
from depthcall.cli.help import Expert
from depthcall.cli.terminal import say

_CONTIG_LENGTHS = [megabases * 1_000_000 for megabases in (96, 84, 75, 66, 60, 52, 45, 38, 32, 26)]


@command
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="demo",
    show_default=True,
    metavar="FOLDER",
    help="Where to put the simulated inputs and both runs.",
)
@click.option(
    "--seed", cls=Expert, type=click.IntRange(0), default=1, show_default=True, help="Draws another tumour."
)
def demo(output: Path, seed: int, force: bool) -> None:
    """Try depthcall on a small simulated tumour.

    It is called as cells and as bulk, and both are compared with the truth.

    Examples:
      depthcall demo -o demo
    """
    import numpy as np

    from depthcall import call_bulk, call_cells
    from depthcall.demo import alleles, scoring, sequencing
    from depthcall.demo.tumour import grow_tumour
    from depthcall.staging import staged_file

    rng = np.random.default_rng(seed)
    site_rng = rng.spawn(1)[0]
    tumour = grow_tumour(_CONTIG_LENGTHS, rng)

    counts, truth = sequencing.sequence_cells(tumour, rng, cells=200, reads_per_bin=12, bin_size=50_000)
    counts_path = output / "demo-counts.parquet"
    with staged_file(counts_path, force=force) as scratch:
        counts.write_parquet(scratch)
    cell_snps = output / "demo-cell-snps.parquet"
    with staged_file(cell_snps, force=force) as scratch:
        alleles.cell_alleles(tumour, truth, site_rng, sites=200_000, reads=6_000).write_parquet(scratch)
    cells = call_cells(counts_path, snps=cell_snps)
    deliver(cells, output / "demo-cells", force=force, no_report=False)

    depth = sequencing.pile_up(sequencing.sequence_bulk(tumour, rng, depth=40, read_length=15_000))
    depth_path = output / "demo-depth.bedgraph"
    with staged_file(depth_path, force=force) as scratch:
        depth.write_csv(scratch, separator="\t", include_header=False)
    bulk_snps = output / "demo-bulk-snps.tsv"
    with staged_file(bulk_snps, force=force) as scratch:
        alleles.bulk_alleles(tumour, site_rng, sites=50_000, depth=40).write_csv(scratch, separator="\t")
    say("")
    bulk = call_bulk(depth_path, snps=bulk_snps)
    deliver(bulk, output / "demo-bulk", force=force, no_report=False)

    trunk = tumour.trunk.segments()
    distances = scoring.edge_distances(bulk.segments, trunk)
    right_in_cells = scoring.right_share(cells.segments, truth, by=["cell", "chrom"])
    right_in_bulk = scoring.right_share(bulk.segments, trunk, by=["chrom"])
    say(
        "\nCompared with the truth, by major and minor copy number\n"
        f"  cells  {right_in_cells:.2%} of the called bases right, "
        f"{scoring.right_ploidies(cells.cells, truth)} of {len(cells.cells)} ploidies right, "
        f"{cells.clones['clone'].n_unique()} clones found of {truth['clone'].n_unique()}\n"
        f"  bulk   {right_in_bulk:.2%} of the called bases as in the main clone, "
        f"{(distances == 0).sum()} of its {len(distances)} breakpoints exact to the base, "
        f"purity {bulk.info['fitted']['purity']:.2f} for {tumour.purity:.2f}"
    )
