"""``depthcall plot``."""

from pathlib import Path

import click

from depthcall.cli.command import command
from depthcall.cli.help import Expert
from depthcall.cli.terminal import say
from depthcall.errors import UsageError
from depthcall.staging import check_file


@command
@click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    metavar="FILE",
    help="A .png, .svg or .pdf for a figure, or an .html for the report.",
)
@click.option("--cell", metavar="ID", help="Draw this cell's counts and calls.")
@click.option("--clones", is_flag=True, help="Draw each clone's profile.")
@click.option("--quality", is_flag=True, help="Draw the cells' noise and GC, or the fit of a bulk sample.")
@click.option("--region", metavar="REGION", help="Draw only a contig, or a part as in chr1:1,000-2,000.")
@click.option(
    "--dpi",
    cls=Expert,
    type=click.IntRange(50, 900),
    default=300,
    show_default=True,
    metavar="N",
    help="Dots an inch.",
)
def plot(
    folder: Path,
    output: Path,
    cell: str | None,
    clones: bool,
    quality: bool,
    region: str | None,
    dpi: int,
    force: bool,
) -> None:
    """Draw a run: the heatmap of its cells, or the depth and calls of a bulk sample.

    Examples:
      depthcall plot cells -o heatmap.png
      depthcall plot tumour --region chr8 -o chr8.pdf
    """
    suffix, choices = output.suffix.lower(), (cell is not None) + clones + quality
    if suffix not in (".png", ".svg", ".pdf", ".html"):
        raise UsageError(f"the name {output} gives no known format.", "end it in .png, .svg, .pdf or .html.")
    if choices > 1:
        raise UsageError("--cell, --clones and --quality are separate figures.", "give one of them.")
    if suffix == ".html" and (choices or region is not None):
        raise UsageError(
            "the report always shows the whole run.", "for a part of it, write a .png, .svg or .pdf."
        )
    if quality and region is not None:
        raise UsageError("--quality is of the whole genome.", "leave out --region.")
    check_file(output, force=force)

    import depthcall

    run = depthcall.open_run(folder)
    if suffix == ".html":
        depthcall.write_report(run, output, force=force)
    else:
        from depthcall.report.figures.saving import save_figure

        if cell is not None:
            figure = depthcall.plot_cell(run, cell, region=region)
        elif clones:
            figure = depthcall.plot_clones(run, region=region)
        else:
            figure = depthcall.plot_quality(run) if quality else depthcall.plot_run(run, region=region)
        save_figure(figure, output, dpi=dpi, force=force)
    say(f"Wrote {output}")
