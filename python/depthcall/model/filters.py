"""The reasons not to trust an event, as in a run's ``filter`` and the VCF's ``FILTER``."""

import polars as pl

PASS = "PASS"
FILTERS = {
    "artefact": "The depth here does not behave as copy number does",
    "centromere": "Most of the segment lies in or beside a centromere, where reads map badly",
    "inherited": "The normal cells have it too, so it is inherited or a bias of mapping",
    "variable": "Most of the segment lies where normal samples vary too",
}


def filter_column(**reasons: pl.Expr | pl.Series) -> pl.Expr:
    """Return ``filter``: the names of the `reasons` that hold, joined by ``;``, or else ``PASS``."""
    names = [pl.when(reasons[name]).then(pl.lit(name)) for name in FILTERS if name in reasons]
    return pl.concat_str(names, separator=";", ignore_nulls=True).replace("", PASS).alias("filter")
