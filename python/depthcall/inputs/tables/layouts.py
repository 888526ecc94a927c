"""The known layouts of tables, as data. A reader takes the first that fits and holds what it reads."""

from dataclasses import dataclass, field, replace
from enum import Flag, auto

from depthcall.inputs.tables.table import INTERVAL_COLUMNS, Aliases

HEADINGS: Aliases = {
    **INTERVAL_COLUMNS,
    "pos": ("position",),
    "gc": ("gc_content", "gc_fraction"),
    "mappability": ("map",),
    "depth": ("coverage", "mean", "value"),
    "reads": ("count", "counts", "read_count", "bincount"),
    "cell": ("cell_id", "barcode"),
    "name": ("gene", "gene_name", "symbol", "target", "region"),
    "region": ("bin", "locus", "feature"),
    "ref": ("ref_nucleotide", "ref_allele"),
}
"""The other headings that a column may have, best first. Case and punctuation do not count."""


class Holds(Flag):
    """What the rows of a table are."""

    DEPTH = auto()
    COUNTS = auto()
    LONG_COUNTS = auto()
    VALUES = auto()
    """Depth or counts: the layout does not say which."""
    READS = auto()
    FRAGMENTS = auto()
    REGIONS = auto()
    SITES = auto()
    SITE_BASES = auto()
    HAPLOTYPES = auto()
    HAPLOTYPE_BLOCKS = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Layout:
    """One way to lay out a table.

    Attributes
    ----------
    columns
        The standard names of its columns. ``name=heading`` gives a heading of its own, ``name?`` may be
        absent, and ``*`` stands for a column for each sample. Without a header, this is their order.
    fields
        For a table with no header, a pattern over the kinds of its fields: ``c`` contig, ``r`` region,
        ``i`` whole number, ``h`` number in hundredths, ``f`` other number, ``s`` strand, ``b`` barcode,
        ``w`` other word. ``n`` is any number.
    spacing
        How the rows may follow one another: as single ``bases``, as the ``starts`` of bins, as a ``grid`` of
        even bins, as other ``tiles``, or ``apart``. Empty for any.
    marker
        A pattern that the text above the first row must have.
    origin
        What it calls a contig's first base. Bins that show otherwise overrule it.
    is_track
        Whether its rows come sorted and may be billions, so that they are streamed.
    has_even_reads
        Whether its bins were sized to expect the same number of reads.
    headings
        Other headings for its columns, in place of `HEADINGS`.
    """

    name: str
    holds: Holds
    columns: str
    fields: str | None = None
    spacing: str = ""
    marker: str = ""
    origin: int = 0
    is_track: bool = False
    has_even_reads: bool = False
    headings: Aliases = field(default_factory=lambda: HEADINGS)

    @property
    def aliases(self) -> Aliases:
        """The headings of each named column."""
        parts = (column.rstrip("?").partition("=") for column in self.columns.split() if column != "*")
        return {name: (heading,) if heading else self.headings.get(name, ()) for name, _, heading in parts}

    @property
    def own_headings(self) -> list[str]:
        """The headings that only this layout gives its columns."""
        return [column.partition("=")[2] for column in self.columns.split() if "=" in column]

    @property
    def required(self) -> list[str]:
        """The columns that tell this layout from others."""
        return [column.partition("=")[0] for column in self.columns.split() if column[-1] not in "?*"]


_BIN = "chrom start end"
_BED6 = f"{_BIN} name score strand"
_MEASURES = "gc? mappability? n_fraction?"
_NORMAL = "normal_ref_count? normal_alt_count?"
_PILEUP = "chrom pos ref? normal_ref_count=File1R normal_alt_count=File1A ref_count=File2R alt_count=File2A"
_BLOCK = f"cell {_BIN} hap_label"
_SAM = "(?m)^@(HD|SQ|RG)"
_LAST_WORD = "(.*[^ihf])?"

LAYOUTS = (
    # Depth and counts, with a header
    Layout("HMMcopy's reads of cells", Holds.LONG_COUNTS, f"{_BIN} cell reads {_MEASURES}", origin=1),
    Layout("CNVkit's coverage", Holds.DEPTH, f"{_BIN} gene log2 depth?"),
    Layout("featureCounts", Holds.COUNTS, f"{_BIN} geneid length *", origin=1),
    Layout("deepTools", Holds.COUNTS, f"{_BIN} *", marker="#'chr'"),
    Layout("GATK's read counts", Holds.COUNTS, f"{_BIN} reads", marker=_SAM, origin=1),
    Layout("varbin", Holds.COUNTS, f"chrom start=chrompos abspos? reads? {_MEASURES} *", has_even_reads=True),
    Layout("depth in bins", Holds.DEPTH, f"{_BIN} depth {_MEASURES} *", is_track=True),
    Layout("counts of one sample", Holds.COUNTS, f"{_BIN} reads {_MEASURES} *"),
    Layout("counts with GC", Holds.COUNTS, f"{_BIN} gc mappability? n_fraction? *"),
    Layout("counts with mappability", Holds.COUNTS, f"{_BIN} mappability n_fraction? *"),
    Layout("reads", Holds.READS, _BIN, spacing="apart", marker=r"(?i)end\W*((name|score|mapq|strand)\W*)*\Z"),
    Layout("samples in bins", Holds.VALUES, f"{_BIN} n_fraction? *", is_track=True),
    Layout("samples by start", Holds.VALUES, "chrom start reads? *", spacing="starts"),
    Layout("samtools depth -H", Holds.DEPTH, "chrom pos *", origin=1, is_track=True),
    Layout("depth by start", Holds.DEPTH, "chrom pos=start *", origin=1, is_track=True),
    Layout("a matrix with a column of regions", Holds.COUNTS, f"region {_MEASURES} *"),
    Layout("a matrix with regions for row names", Holds.COUNTS, f"region {_MEASURES} *", "r.*n"),
    # Depth, counts and reads, with none
    Layout("varbin", Holds.COUNTS, "chrom start abspos reads", "cnnn[hf]", "starts", has_even_reads=True),
    Layout("Control-FREEC", Holds.COUNTS, "chrom start *", "cnn+", "starts"),
    Layout("samtools depth", Holds.DEPTH, "chrom pos *", "cnn+", "bases", origin=1, is_track=True),
    Layout("fragments", Holds.FRAGMENTS, f"{_BIN} cell", "cnnb(is?)?", "apart bases"),
    Layout("mosdepth's targets", Holds.DEPTH, f"{_BIN} depth", "cnnh", "tiles apart"),
    Layout("mosdepth's named targets", Holds.DEPTH, f"{_BIN} name depth", "cnn.h", "tiles apart"),
    Layout("bedtools coverage", Holds.COUNTS, f"{_BIN} reads", "cnniiif", "grid tiles apart"),
    Layout("bedtools coverage", Holds.COUNTS, f"{_BIN} name reads", "cnn.iiif", "grid tiles apart"),
    Layout("bedtools coverage", Holds.COUNTS, f"{_BED6} reads", "cnn..siiif", "grid tiles apart"),
    Layout("multicov", Holds.VALUES, f"{_BIN} *", f"cnn{_LAST_WORD}n+", "grid tiles", is_track=True),
    Layout("multicov", Holds.VALUES, f"{_BIN} *", f"cnn{_LAST_WORD}nn+", "apart", is_track=True),
    Layout("Control-FREEC on targets", Holds.VALUES, f"{_BIN} reads", "cnnnw", "grid tiles apart"),
    Layout("bedGraph, or reads", Holds.VALUES | Holds.READS, f"{_BIN} *", "cnnw?n", "apart", is_track=True),
    Layout("reads", Holds.READS, _BIN, "cnn.*", "apart bases"),
    # Regions
    Layout("Picard's interval list", Holds.REGIONS, f"{_BIN} strand name", "cnns.?", marker=_SAM, origin=1),
    Layout("GATK's intervals", Holds.REGIONS, f"{_BIN} name?", marker=_SAM, origin=1),
    Layout("regions", Holds.REGIONS, f"{_BIN} name?"),
    Layout("a list of regions", Holds.REGIONS, "region name", "r.*", origin=1),
    Layout("BED", Holds.REGIONS, f"{_BIN} name", "c.*"),
    # Alleles
    Layout("alleles by site", Holds.SITES, f"cell? chrom pos ref? ref_count alt_count {_NORMAL} phase?"),
    Layout("alleles by bin", Holds.HAPLOTYPES, f"cell? {_BIN} a_count b_count"),
    Layout("snp-pileup of a pair", Holds.SITES, _PILEUP),
    Layout("snp-pileup", Holds.SITES, "chrom pos ref? ref_count=File1R alt_count=File1A"),
    Layout("alleleCounter", Holds.SITE_BASES, "cell? chrom pos count_a count_c count_g count_t"),
    Layout("signals, phased", Holds.HAPLOTYPES, f"cell {_BIN} a_count=alleleA b_count=alleleB", origin=1),
    Layout("signals", Holds.HAPLOTYPE_BLOCKS, f"{_BLOCK} allele0 allele1", origin=1),
    Layout("signals, by allele", Holds.HAPLOTYPE_BLOCKS, f"{_BLOCK} allele_id readcount", origin=1),
)


def layouts_of(holds: Holds, input_format: str | None = None) -> list[Layout]:
    """Return the layouts that hold any of those things. `input_format` overrules the spacing of rows."""
    layouts = [layout for layout in LAYOUTS if layout.holds & holds]
    if input_format in ("samtools-depth", "genomecov-dz"):
        return [replace(it, spacing="") for it in layouts if "pos" in it.required] + layouts
    if input_format in ("bedgraph", "binned", "counts", "table"):
        in_bins = [
            it for it in layouts if "pos" not in it.required and it.holds not in Holds.READS | Holds.FRAGMENTS
        ]
        return in_bins + [replace(it, spacing="") for it in in_bins if it.fields and it.is_track]
    return layouts
