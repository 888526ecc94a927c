"""``depthcall plot``."""

from pathlib import Path
from typing import Any

import click

from depthcall.cli.command import command
from depthcall.cli.help import Expert
from depthcall.cli.label_options import genes_option, metadata_option
from depthcall.cli.terminal import say
from depthcall.errors import UsageError
from depthcall.staging import check_file

_ALONG_GENOME = ("region", "label")
_OF_WHOLE_RUN = ("annotate", "order_by", "cells", "hide_flagged", "log2")
# The flag of each figure, and the options that it takes. The figure of the whole run has no flag.
_FIGURES = {
    "run": (*_ALONG_GENOME, "colour_by", *_OF_WHOLE_RUN),
    "cell": (*_ALONG_GENOME, "colour_by"),
    "clones": (*_ALONG_GENOME, "colour_by"),
    "tree": _ALONG_GENOME,
    "samples": (),
    "exons": (),
    "quality": (),
}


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
@click.option(
    "--cell", metavar="ID", multiple=True, help="Draw this cell's counts and calls. Repeat it for more."
)
@click.option("--clones", is_flag=True, help="Draw each clone's profile.")
@click.option("--tree", is_flag=True, help="Draw the clones' tree, with what sets each apart.")
@click.option("--samples", is_flag=True, help="Draw the share of each clone in each sample.")
@click.option("--exons", metavar="GENE", help="Draw each target of a gene, over the normals' spread.")
@click.option("--quality", is_flag=True, help="Draw the cells' noise and GC, or the fit of a bulk sample.")
@click.option("--region", metavar="REGION", help="Draw only a contig, gene, cytoband or chr1:1,000-2,000.")
@click.option("--label", metavar="GENE,...", help="Mark these genes.")
@click.option(
    "--colour-by",
    "--color-by",
    type=click.Choice(["copies", "ploidy", "loh", "haplotypes"], case_sensitive=False),
    help="Colour by copy number, against the ploidy, or by alleles.  [default: copies]",
)
@click.option(
    "--annotate", metavar="COLUMN,...", help="Bars beside the heatmap.  [default: sample and metadata]"
)
@click.option(
    "--order-by", metavar="COLUMN,...", help="Sort the heatmap's rows.  [default: by clone and tree]"
)
@click.option("--cells", type=click.Path(path_type=Path), metavar="FILE", help="Draw only the cells listed.")
@click.option("--hide-flagged", is_flag=True, help="Leave flagged cells out of the heatmap.")
@click.option(
    "--log2/--no-log2", default=None, help="Draw a bulk sample as log2 ratios.  [default: at a low fraction]"
)
@genes_option
@metadata_option
@click.option(
    "--size",
    cls=Expert,
    type=click.FloatRange(2, 40),
    nargs=2,
    metavar="WIDTH HEIGHT",
    help="In inches.  [default: 11 wide]",
)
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
    genes: Path | None,
    metadata: Path | None,
    size: tuple[float, float] | None,
    dpi: int,
    force: bool,
    **options: Any,
) -> None:
    """Draw a run, or write its report.

    By default it draws the heatmap of the cells, or the depth and calls of a bulk sample.

    Examples:
      depthcall plot cells -o heatmap.png
      depthcall plot cells --colour-by ploidy --order-by sample --hide-flagged -o heatmap.pdf
      depthcall plot tumour --genes genes.gtf --region 8q --label MYC -o myc.pdf
    """
    given = {name: value for name, value in options.items() if value not in (None, False, ())}
    given |= {"log2": False} if options["log2"] is False else {}
    is_report = output.suffix.lower() == ".html"
    name = _check_choice(output, list(given), is_report=is_report)
    check_file(output, force=force)

    import depthcall

    run = depthcall.open_run(folder).with_genes(genes)
    if metadata is not None:
        if not isinstance(run, depthcall.CellRun):
            raise UsageError("--metadata is for cells, and this is a bulk run.", "leave it out.")
        run = run.with_metadata(metadata)
    if is_report:
        depthcall.write_report(run, output, force=force)
    else:
        from depthcall.inputs.tables.lists import read_barcodes
        from depthcall.report.figures.saving import save_figure

        if "cells" in given:
            given["cells"] = read_barcodes(given["cells"])
        choice = given.pop(name, True)
        figure = getattr(depthcall, f"plot_{name}")(run, *([] if choice is True else [choice]), **given)
        if size:
            figure.set_size_inches(size)
        save_figure(figure, output, dpi=dpi, force=force)
    say(f"Wrote {output}")


def _check_choice(output: Path, given: list[str], *, is_report: bool) -> str:
    """Return the figure that the `given` options ask for, if they go together."""
    if output.suffix.lower() not in (".png", ".svg", ".pdf", ".html"):
        raise UsageError(f"the name {output} gives no known format.", "end it in .png, .svg, .pdf or .html.")
    name, *others = [name for name in _FIGURES if name in given] or ["run"]
    if others:
        raise UsageError(f"--{name} and --{others[0]} are separate figures.", "give one of them.")
    if is_report and given:
        raise UsageError(
            f"the report always shows the whole run, so it takes no --{given[0].replace('_', '-')}.",
            "use its own controls, or write a .png, .svg or .pdf.",
        )
    for option in given:
        if option not in (name, *_FIGURES[name]):
            cause = (
                "is of the whole genome" if option == "region" and name != "exons" else "is another figure"
            )
            raise UsageError(f"--{name} {cause}.", f"leave out --{option.replace('_', '-')}.")
    return name
