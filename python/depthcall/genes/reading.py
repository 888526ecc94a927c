"""Reads the genes of a GTF, a GFF3 or a BED."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from depthcall.errors import InputError
from depthcall.inputs.formats import is_parquet, is_stream, open_inflated, reading
from depthcall.inputs.tables.table import INTERVAL_COLUMNS, Aliases, Table
from depthcall.inputs.tables.text import TableSource, read_table, source_name
from depthcall.staging import PathLike, note_inputs

# Genes in a file. GENCODE has 80,000, and wheat 270,000.
MAX_GENES = 2_000_000

# Bytes read at a time, so that memory does not grow with the file.
_CHUNK_BYTES = 1 << 23
# Bytes at the top of a file in which its header and first feature are sought.
_HEAD_BYTES = 1 << 20
# Bases between two rows of one name, above which they are separate genes. The longest introns have 1.2 Mb.
_LONGEST_INTRON = 2_000_000

_FEATURE_FIELDS = ("chrom", "source", "type", "start", "end", "score", "strand", "phase", "attributes")
_FEATURE = re.compile(rb"^[^#\t\n]+\t[^\t\n]*\t[^\t\n]*[A-Za-z][^\t\n]*\t\d+\t\d+\t[^\t\n]*\t[-+.?]\t", re.M)
# The attributes that may name a gene's row, best first.
_GENE_NAMES = ("gene_name", "gene_symbol", "gene", "Name", "gene_id", "ID")
# Those that name the gene of a transcript or an exon.
_PART_NAMES = ("gene_name", "gene_symbol", "gene", "gene_id")
# With the headings of BioMart and of UCSC's Table Browser.
_TABLE_COLUMNS: Aliases = {
    "chrom": (*INTERVAL_COLUMNS["chrom"], "Chromosome/scaffold name"),
    "start": (*INTERVAL_COLUMNS["start"], "Gene start (bp)", "gene_start", "txStart"),
    "end": (*INTERVAL_COLUMNS["end"], "Gene end (bp)", "gene_end", "txEnd"),
    "gene": (
        *("gene_name", "external_gene_name", "symbol", "gene_symbol", "hgnc_symbol", "hugo_symbol"),
        *("name2", "name", "gene_id", "ensembl_gene_id", "Gene stable ID"),
    ),
}


@dataclass(frozen=True, eq=False)
class GeneFile:
    """`genes` is ``chrom start end gene``, with the file's contig names. `header` is its comments."""

    source: str
    genes: pl.DataFrame
    header: str


GeneSource = GeneFile | TableSource


def read_genes(source: GeneSource) -> GeneFile:
    """Return the genes of a file, which may be gzipped, or of a frame."""
    if isinstance(source, GeneFile):
        return source
    name, head = source_name(source), b""
    if not isinstance(source, pl.DataFrame | pl.LazyFrame) and not is_parquet(source):
        note_inputs(source)
        if is_stream(source):
            raise InputError(f"the genes in {name} come from a pipe.", "give a file; it may be gzipped.")
        with reading(name), open_inflated(source) as file:
            head = file.read(_HEAD_BYTES)
    genes = _feature_genes(name) if _FEATURE.search(head) else _table_genes(source)
    if genes.is_empty():
        raise InputError(
            f"{name} names no genes.",
            "give a GTF or GFF3 with genes, or a BED with a gene's name in its fourth column.",
        )
    _check_count(name, len(genes))
    return GeneFile(name, genes, b"\n".join(re.findall(rb"^#.*", head, re.M)).decode(errors="replace"))


def _feature_genes(path: PathLike) -> pl.DataFrame:
    """A file with no rows for genes, such as UCSC's GTF, gives the extent of each gene's other rows."""
    genes = _features(path, _GENE_NAMES, genes_only=True)
    return genes.unique(maintain_order=True) if len(genes) else _features(path, _PART_NAMES, genes_only=False)


def _features(path: PathLike, keys: tuple[str, ...], *, genes_only: bool) -> pl.DataFrame:
    parts, count = [], 0
    for text, first_line in _chunks(path):
        # A separator that text never has gives whole lines.
        lines = pl.read_csv(b"line\n" + text, separator="\0", quote_char=None, encoding="utf8-lossy")
        line = pl.col("line")
        rows = lines.with_row_index("number", first_line).filter(~line.str.starts_with("#"))
        if genes_only:
            # This spares splitting the other rows. The types are gene, pseudogene and ncRNA_gene.
            rows = rows.filter(line.str.contains("gene\t", literal=True))
        fields = line.str.splitn("\t", len(_FEATURE_FIELDS)).struct.rename_fields(_FEATURE_FIELDS)
        rows = rows.select("number", fields.struct.unnest()).drop_nulls("type")
        if genes_only:
            rows = rows.filter(pl.col("type").str.ends_with("gene"))
        table = Table(str(path), rows, rows["number"])
        table.require(rows["attributes"].is_not_null(), "attributes", "are missing", "a row has nine fields.")
        table = Table(str(path), rows.with_columns(gene=pl.coalesce(map(_attribute, keys))), rows["number"])
        part = _intervals(table).with_columns((pl.col("start") - 1).clip(0))
        parts.append(part if genes_only else _merged(part))
        _check_count(str(path), count := count + len(parts[-1]))
    genes = pl.concat(parts)
    # GFF3 percent-encodes its separators.
    escapes = {f"%{ord(char):02X}": char for char in "%;=&, "}
    return (genes if genes_only else _merged(genes)).with_columns(pl.col("gene").str.replace_many(escapes))


def _chunks(path: PathLike) -> Iterator[tuple[bytes, int]]:
    """Yield whole lines, and the number of the first."""
    with reading(path), open_inflated(path) as file:
        line = 1
        while text := file.read(_CHUNK_BYTES) + file.readline(_CHUNK_BYTES):
            yield text.removeprefix(BOM_UTF8), line
            line += text.count(b"\n")


def _attribute(key: str) -> pl.Expr:
    """The value in GTF's ``key "value"``, or in GFF3's ``key=value``."""
    value = pl.col("attributes").str.extract(rf'(?:^|;)\s*{key}(?:=|\s+)("[^"]*"|[^;]*)')
    return value.str.strip_chars('" \r').replace("", None)


def _table_genes(source: TableSource) -> pl.DataFrame:
    table = read_table(source, _TABLE_COLUMNS, required=list(_TABLE_COLUMNS), headerless=True)
    names, hint = table.text("gene", optional=True), "give a BED with a gene's name in its fourth column."
    table.require(~names.str.contains(r"^-?\d+\.\d+$"), "gene", "is a number", hint)
    table.require(names != "+", "gene", "is a strand", hint)
    return _merged(_intervals(table))


def _intervals(table: Table) -> pl.DataFrame:
    columns = table.text("chrom"), table.integers("start"), table.integers("end")
    table.require(columns[2] >= columns[1], "end", "is before the start", "correct or remove that row.")
    return pl.DataFrame([*columns, table.text("gene", optional=True).replace([".", "-"], None)]).drop_nulls()


def _merged(rows: pl.DataFrame) -> pl.DataFrame:
    """Join the exons or transcripts of each gene."""
    gap = pl.col("start") - pl.col("end").cum_max().shift().over("chrom", "gene")
    locus = (gap > _LONGEST_INTRON).fill_null(True).cum_sum()
    return (
        rows.sort("chrom", "gene", "start")
        .group_by(locus.alias("locus"), maintain_order=True)
        .agg(pl.col("chrom").first(), pl.col("start").min(), pl.col("end").max(), pl.col("gene").first())
        .drop("locus")
    )


def _check_count(source: str, count: int) -> None:
    if count > MAX_GENES:
        raise InputError(f"{source} has over {MAX_GENES:,} genes.", "give those that you need.")
