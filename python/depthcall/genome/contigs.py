"""Matches contigs between files, and tells the chromosomes from the rest of an assembly."""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import polars as pl

from depthcall.errors import InputError
from depthcall.genome.assemblies import accessions

_logger = logging.getLogger(__name__)

TINY_SHARE = 0.01
"""A contig under this share of the N50 is tiny. Human scaffolds fall below it, and yeast's chrI far above."""

_MITOCHONDRION = "mt"
_MITOCHONDRION_NAMES = {"m", "mito", "mtdna", "mitochondria", "mitochondrion", "mitochondrion_genome"}
# One scaffold is KI270706.1 at Ensembl and chr1_KI270706v1_random at UCSC.
_ACCESSION = re.compile(r"(?:chr[^_]+_)?([a-z]{2}_?\d{6})(?:[.v]\d+)?(?:_(?:random|alt|fix|decoy))?")
_PREFIX = re.compile(r"^(?:chr)?(?:0+(?=\d+$))?")

_ORGANELLES_AND_VIRUSES = {_MITOCHONDRION, "pt", "pltd", "chloroplast", "ebv", "phix", "phix174"}
_ALTERNATE = r"(?i)_(alt|fix|patch)$|^chr[^_]+_[^_]+_hap\d$|^(chr_)?hschr|^hla-"
_UNPLACED_OR_DECOY = r"(?i)_(random|decoy)$|^(chr)?un(_|$)|^hs3\dd\d$|^(gl000|ki270)\d{3}"


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """Return what the spellings of a contig's name share.

    ``chr1``, RefSeq's ``NC_000001.11`` and GenBank's ``CM000663.2`` give ``1``, and ``chrM`` gives ``mt``.
    """
    lower = name.lower()
    if accession := _ACCESSION.fullmatch(lower):
        lower = accessions().get(accession[1], lower).lower()
        accession = _ACCESSION.fullmatch(lower)
    plain = accession[1] if accession else _PREFIX.sub("", lower)
    return _MITOCHONDRION if plain in _MITOCHONDRION_NAMES else plain


def match_names(names: Iterable[str], other_names: Iterable[str]) -> dict[str, str]:
    """Return the other name of each of `names` that has one.

    Equal names match first. The rest match by `plain_name`, where that leaves no doubt on either side.
    """
    own, others = dict.fromkeys(names), dict.fromkeys(other_names)
    matched = {name: name for name in own if name in others}
    if len(matched) < min(len(own), len(others)):
        spare = _by_plain_name(name for name in others if name not in matched)
        unmatched = _by_plain_name(name for name in own if name not in matched)
        matched |= {name: spare[plain] for plain, name in unmatched.items() if plain in spare}
    return {name: matched[name] for name in own if name in matched}


def match_contigs(
    contigs: pl.DataFrame, other: pl.DataFrame, *, source: object, other_source: object
) -> dict[str, str]:
    """Return `match_names` for two ``chrom length`` frames.

    A null length is unknown. A column ``reach`` may then give the least that it can be.

    Raises
    ------
    InputError
        If no contig matches, or one has two lengths. The message names `source` and `other_source`.
    """
    lengths, other_lengths = _length_ranges(contigs), _length_ranges(other)
    matched = match_names(lengths, other_lengths)
    if not matched:
        raise InputError(
            f"{source} and {other_source} have no contig in common: the first has "
            f"{list_names(list(lengths))}, and the second has {list_names(list(other_lengths))}.",
            "check that both files are of the same genome.",
        )
    for name, other_name in list(matched.items()):
        length, other_length = lengths[name], other_lengths[other_name]
        if length[0] <= other_length[1] and other_length[0] <= length[1]:
            continue
        # hg19 and GRCh37 are one build but for the mitochondrion, which no baseline uses.
        if plain_name(name) == _MITOCHONDRION and len(matched) > 1:
            del matched[name]
            continue
        raise InputError(
            f'contig "{name}" has {_in_words(length)} in {source}, but "{other_name}" has '
            f"{_in_words(other_length)} in {other_source}, so they are of different builds.",
            "use files made from the very reference that the reads were aligned to.",
        )
    if renamed := next((pair for pair in matched.items() if pair[0] != pair[1]), None):
        _logger.info(
            'matched contigs such as "%s" in %s to "%s" in %s.', renamed[0], source, renamed[1], other_source
        )
    return matched


def mark_baseline(contigs: pl.DataFrame) -> pl.DataFrame:
    """Return ``chrom length`` with ``is_baseline``: whether a contig's depth tells the level of one copy.

    Organelles, alts, decoys and tiny contigs do not; X and Y do. Tiny is relative to the assembly, and a
    genome of nothing else is its own baseline, so some contig always qualifies.
    """
    is_other = contigs["chrom"].cast(pl.String).str.contains(f"{_ALTERNATE}|{_UNPLACED_OR_DECOY}")
    is_nuclear = ~(is_organelle(contigs["chrom"]) | is_other)
    if not is_nuclear.any():
        is_nuclear = ~is_nuclear
    lengths = contigs["length"].cast(pl.Int64).filter(is_nuclear).sort(descending=True)
    n50 = int(lengths.filter(lengths.cum_sum() * 2 >= lengths.sum()).head(1).sum())
    return contigs.with_columns(is_baseline=(contigs["length"] >= TINY_SHARE * n50) & is_nuclear)


def is_organelle(names: pl.Series) -> pl.Series:
    """Return whether each name is that of an organelle, or of a virus that references include."""
    return pl.Series([plain_name(name) in _ORGANELLES_AND_VIRUSES for name in names], dtype=pl.Boolean)


def is_alternate(names: pl.Series) -> pl.Series:
    """Return whether each name is that of an alt or a patch: a second version of part of a chromosome."""
    return names.str.contains(_ALTERNATE)


def list_names(names: Sequence[str], *, shown: int = 3) -> str:
    """Return the first few names for a message, as in ``"chr1", "chr2", "chr3" and 22 more``."""
    listed = ", ".join(f'"{name}"' for name in names[:shown]) or "none"
    return listed if len(names) <= shown else f"{listed} and {len(names) - shown:,} more"


def _length_ranges(contigs: pl.DataFrame) -> dict[str, tuple[int, float]]:
    reach = pl.col("reach") if "reach" in contigs else pl.lit(0)
    rows = contigs.select("chrom", "length", least=pl.coalesce("length", reach)).iter_rows()
    return {name: (least, math.inf if length is None else length) for name, length, least in rows}


def _in_words(length: tuple[int, float]) -> str:
    return "at least " * (length[1] == math.inf) + f"{length[0]:,} bases"


def _by_plain_name(names: Iterable[str]) -> dict[str, str]:
    plain = {name: plain_name(name) for name in names}
    uses = Counter(plain.values())
    return {key: name for name, key in plain.items() if uses[key] == 1}
