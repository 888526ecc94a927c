"""The colours. Those of copy number darken away from two, so their order shows without colour vision."""

import polars as pl

COPY_NUMBERS = (
    "#1c5aa0",
    "#7fb6dc",
    "#cdcdcd",
    "#f7a47e",
    "#e8674a",
    "#c62f2c",
    "#971026",
    "#66041f",
    "#33000f",
)
"""By copy number. The last stands for all that are higher."""

COPY_NUMBER_LABELS = (*map(str, range(len(COPY_NUMBERS) - 1)), f"{len(COPY_NUMBERS) - 1}+")
NO_CALL = "#ffffff"
INK, MUTED, RULE = "#1f2328", "#6e7781", "#e4e7eb"
NEUTRAL, ACCENT, FLAGGED = "#9aa4af", "#00876c", "#000000"

# No blue or red, which would read as copy number. Clones are numbered too, so the colours may repeat.
_CLONES = ("#3dbb94", "#eab03a", "#ab8fd8", "#a5dfd9", "#e29cc4", "#e3dc5e", "#b8996a", "#8fb55a")


def clone_colour(clone: int | None) -> str:
    """Return the colour of a clone, or that of a cell in none."""
    return RULE if clone is None else _CLONES[(clone - 1) % len(_CLONES)]


def shade(baseline: pl.Expr) -> pl.Expr:
    """Return the index in `COPY_NUMBERS` of the column ``copy_number``, where `baseline` copies are grey."""
    copies = pl.col("copy_number")
    is_gone = (copies == 0) & (baseline > 0)
    return pl.when(is_gone).then(0).otherwise((copies - baseline + 2).clip(1, len(COPY_NUMBERS) - 1))


def copy_number_key() -> dict[str, str]:
    """Return the colour of each label in a legend of copy numbers."""
    return dict(zip(COPY_NUMBER_LABELS, COPY_NUMBERS, strict=True)) | {"no call": NO_CALL}


def event_key() -> dict[str, str]:
    """Return the colour of each label in a legend of changes from the baseline."""
    labels = ("no copies", "loss", "baseline", "+1", "+2", "+3", "+4", "+5", "+6 or more")
    return dict(zip(labels, COPY_NUMBERS, strict=True)) | {"no call": NO_CALL}
