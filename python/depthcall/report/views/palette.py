"""The colours. Those of copy number darken away from two, so their order shows without colour vision."""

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
"""By copy number, from 0."""

AMPLIFIED = {12: "#45147a", 18: "#7d3cc8", 27: "#c45ae0", 40: "#ff8fd0", 60: "#ffd92f"}
"""By the least copy number of each. They lighten again, in steps of a half, to show an amplicon's parts."""

NO_CALL = "#ffffff"
INK, MUTED, RULE = "#1f2328", "#6e7781", "#e4e7eb"
NEUTRAL, ACCENT, FLAGGED = "#9aa4af", "#00876c", "#000000"
SUBCLONAL, FILTERED = "#7a2fbf", "#8c959f"
ALLELES, SPREAD = "#6fb5a6", "#dbe6ee"
GAIN, LOSS = "#d9483b", "#3a7dbd"

# No blue or red, which would read as copy number. Clones are numbered too, so the colours may repeat.
_CLONES = ("#3dbb94", "#eab03a", "#ab8fd8", "#a5dfd9", "#e29cc4", "#e3dc5e", "#b8996a", "#8fb55a")

GROUPS = (
    *("#332288", "#ddaa33", "#117733", "#cc6677", "#44aa99", "#882255"),
    *("#88ccee", "#999933", "#aa4499", "#664422", "#ffaabb", "#556677"),
)
"""For the values of a user's column."""

AMOUNTS = ("#f0f7c8", "#c2e699", "#78c679", "#31a07c", "#1d7088", "#253a7a")
"""For a user's numbers, from the least."""

STAINS = {
    "gneg": "#f1f3f5",
    "gpos25": "#c4c9ce",
    "gpos50": "#9aa1a8",
    "gpos75": "#697179",
    "gpos100": "#363c42",
    "acen": "#b5564e",
    "gvar": "#cdd9e5",
    "stalk": "#cdd9e5",
}
"""For cytobands, by their Giemsa stain."""

# The share of its colour that a filtered call keeps.
_FADED = 0.35


def clone_colour(clone: int | None) -> str:
    """Return the colour of a clone, or that of a cell in none."""
    return RULE if clone is None else _CLONES[(clone - 1) % len(_CLONES)]


def faded(colour: str) -> str:
    """Return the colour of a filtered call."""
    return "#" + bytes(round(255 - _FADED * (255 - part)) for part in bytes.fromhex(colour[1:])).hex()
