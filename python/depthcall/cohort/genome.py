"""The genome that a cohort's runs share."""

import polars as pl

from depthcall.errors import InputError
from depthcall.genome.builds import Build, recognise_build
from depthcall.genome.contigs import list_names, match_names

_HINT = "align the samples to one reference, or make a cohort of each build."
# Bins by which two runs of an unknown build may differ on a contig's length, as each may lack its last.
_SLACK_BINS = 2


class SharedGenome:
    """Takes in each run's contigs, under the names of the first run that has them."""

    def __init__(self) -> None:
        self._lengths: dict[str, int] = {}
        self._first = ""
        self._bin_size = 0.0
        self._build: tuple[Build, str] | None = None
        # Most runs of a cohort have the very same contigs.
        self._seen: dict[tuple[tuple[str, int], ...], dict[str, str]] = {}

    @property
    def contigs(self) -> pl.DataFrame:
        """``chrom length is_baseline``, with numbered chromosomes in the order of their numbers."""
        frame = pl.DataFrame({"chrom": list(self._lengths), "length": list(self._lengths.values())})
        number = pl.col("chrom").str.extract(r"^(?i:chr)?(\d{1,3})$").cast(pl.Int32)
        return frame.sort(number, nulls_last=True, maintain_order=True).with_columns(is_baseline=True)

    def add(self, contigs: pl.DataFrame, bin_size: float, source: str) -> dict[str, str]:
        """Return the cohort's name for each of a run's baseline contigs, or raise if its build differs."""
        lengths = tuple(contigs.filter("is_baseline").select("chrom", "length").iter_rows())
        self._first, self._bin_size = self._first or source, max(self._bin_size, bin_size)
        if lengths not in self._seen:
            self._seen[lengths] = self._matched(dict(lengths), recognise_build(contigs), source)
        return self._seen[lengths]

    def _matched(self, lengths: dict[str, int], build: Build | None, source: str) -> dict[str, str]:
        if build and self._build and build.name != self._build[0].name:
            raise InputError(
                f"{self._build[1]} and {source} are of different builds, {self._build[0].name} and "
                f"{build.name}.",
                _HINT,
            )
        matched = match_names(lengths, self._lengths)
        if self._lengths and not matched:
            raise InputError(
                f"{self._first} and {source} are of different builds or genomes: the first has "
                f"{list_names(list(self._lengths))}, and the second has {list_names(list(lengths))}.",
                _HINT,
            )
        for own, shared in {}.items() if build and self._build else matched.items():
            if abs(lengths[own] - self._lengths[shared]) > _SLACK_BINS * self._bin_size:
                raise InputError(
                    f'{self._first} and {source} are of different builds: "{shared}" has '
                    f"{self._lengths[shared]:,} bases in the first, and {lengths[own]:,} in the second.",
                    _HINT,
                )
        names = {own: matched.get(own, own) for own in lengths}
        for own, shared in names.items():
            # A known build's length is the true one.
            least = 0 if self._build and shared in self._lengths else lengths[own]
            self._lengths[shared] = lengths[own] if build else max(self._lengths.get(shared, 0), least)
        if build and not self._build:
            self._build = build, source
        return names
