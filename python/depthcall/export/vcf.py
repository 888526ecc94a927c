"""VCF 4.4: a record for each segment that differs from the baseline."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl

from depthcall import _core
from depthcall.errors import InputError
from depthcall.export.text import in_genome_order, inert_name, write_located
from depthcall.runs.bulk import BulkRun

MAX_POSITION = 2**31 - 1
"""VCF's integers have 32 bits, and bcftools drops a larger END."""

_DECLARATIONS = """\
##ALT=<ID=DEL,Description="Fewer copies than the baseline">
##ALT=<ID=DUP,Description="More copies than the baseline">
##INFO=<ID=END,Number=1,Type=Integer,Description="Last base of the event">
##INFO=<ID=SVLEN,Number=A,Type=Integer,Description="Bases from POS to END">
##INFO=<ID=SVTYPE,Number=1,Type=String,Description="DEL or DUP">
##INFO=<ID=SVCLAIM,Number=A,Type=String,Description="D: the evidence is depth, and no junction is claimed">
##INFO=<ID=CIPOS,Number=.,Type=Integer,Description="Interval of the first edge, as offsets from POS">
##INFO=<ID=CIEND,Number=.,Type=Integer,Description="Interval of the second edge, as offsets from END">
##INFO=<ID=IMPRECISE,Number=0,Type=Flag,Description="An edge is not known to the base">
##INFO=<ID=BASELINE,Number=1,Type=Integer,Description="Copy number that is no event here, given the sex">
##INFO=<ID=SUBCLONAL,Number=0,Type=Flag,Description="The depth lies between two whole copy numbers">
##FORMAT=<ID=GT,Number=1,Type=String,Description="An allele for each copy of the baseline">
##FORMAT=<ID=CN,Number=1,Type=Float,Description="Total copy number">
##FORMAT=<ID=CNQ,Number=1,Type=Float,Description="Phred-scaled confidence in CN">
##FORMAT=<ID=FCN,Number=1,Type=Float,Description="Total copy number before rounding">
"""
_COLUMNS = ("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT")
# What the specification forbids in a contig's name, and starts that read as a comment or a formula.
_UNFIT_FOR_CONTIG = re.compile(r"^[*=#+@-]|[^0-9A-Za-z!#$%&*+./:;=?@^_|~-]")


def write(run: BulkRun, path: Path) -> None:
    """Write the events of `run`."""
    events = in_genome_order(run.events, run.contigs)
    if len(beyond := events.filter(pl.col("end") > MAX_POSITION)):
        raise InputError(
            f'an event on "{beyond["chrom"][0]}" ends at {beyond["end"][0]:,}, and VCF holds positions up to '
            f"{MAX_POSITION:,}.",
            "use the BED, which has no such limit.",
        )
    names = {name: _UNFIT_FOR_CONTIG.sub(_percent_encoded, name) for name in run.contigs["chrom"]}
    lines = [_record(names[event["chrom"]], event) for event in events.iter_rows(named=True)]
    rows = events.with_columns(line=pl.Series(lines, dtype=pl.String), start=(pl.col("start") - 1).clip(0))
    write_located(path, _header(run, names), rows, list(names.values()), is_vcf=True)


def _header(run: BulkRun, names: dict[str, str]) -> str:
    fitted, reference = run.info["fitted"], run.info["inputs"].get("reference")
    facts = {
        "fileformat": "VCFv4.4",
        "source": f"depthcall {_core.__version__}",
        "reference": reference and quote(Path(reference).name, errors="replace"),
        "depthcall_sex": fitted["sex"] or "unknown",
        "depthcall_baseline": _baseline(run.segments, names),
        "depthcall_ploidy": f"{fitted['ploidy']:.3f}",
        "depthcall_purity": fitted["purity"] and f"{fitted['purity']:.3f}",
    }
    sample = inert_name(run.info["sample"].strip() or "sample")
    lengths = zip(names.values(), run.contigs["length"], strict=True)
    return "".join(
        [
            *(f"##{key}={value}\n" for key, value in facts.items() if value),
            *(f"##contig=<ID={name},length={length}>\n" for name, length in lengths),
            _DECLARATIONS,
            "\t".join([*_COLUMNS, sample]) + "\n",
        ]
    )


def _baseline(segments: pl.DataFrame, names: dict[str, str]) -> str:
    """State the baseline in words, such as ``2 copies; chrX 1 or 2; chrY 1``."""
    bases: Counter[int] = Counter()
    by_contig = defaultdict(set)
    for chrom, start, end, copies in segments["chrom", "start", "end", "baseline"].iter_rows():
        bases[copies] += end - start
        by_contig[names[chrom]].add(copies)
    usual = bases.most_common(1)[0][0]
    exceptions = (
        f"{name} {' or '.join(map(str, sorted(own)))}" for name, own in by_contig.items() if own != {usual}
    )
    return "; ".join([f"{usual} {'copy' if usual == 1 else 'copies'}", *exceptions])


def _record(chrom: str, event: dict[str, Any]) -> str:
    start, end, copies, baseline = (event[key] for key in ("start", "end", "copy_number", "baseline"))
    # POS is the base before the event. At a contig's start that would be 0, which region queries lose.
    position = max(start, 1)
    kind = "DEL" if copies < baseline else "DUP"
    first = min(event["start_low"] - start, 0), max(event["start_high"] - start, 0)
    second = min(event["end_low"] - end, 0), max(event["end_high"] - end, 0)
    info = [
        f"END={end};SVLEN={end - position};SVTYPE={kind};SVCLAIM=D",
        f"CIPOS={first[0]},{first[1]};CIEND={second[0]},{second[1]};BASELINE={baseline}",
        *["IMPRECISE"] * any(first + second),
        *["SUBCLONAL"] * event["is_subclonal"],
    ]
    base = event["reference_base"].upper()
    fields = (
        *(chrom, position, ".", base if base in "ACGT" else "N", f"<{kind}>", event["confidence"], "PASS"),
        ";".join(info),
        "GT:CN:CNQ:FCN",
        f"{_genotype(copies, baseline)}:{copies}:{event['confidence']}:{event['fractional_copy_number']:.3f}",
    )
    return "\t".join(map(str, fields))


def _genotype(copies: int, baseline: int) -> str:
    """Each lost copy is one allele. A gain of several copies may lie on one allele or on more."""
    if copies < baseline:
        return "/".join("0" * copies + "1" * (baseline - copies))
    others = "0" if copies == baseline + 1 else "."
    return "/".join(others * (baseline - 1) + "1")


def _percent_encoded(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode())
