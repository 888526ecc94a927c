"""VCF with a record for each event. It is 4.2, since htsjdk, and so IGV, Picard and GATK, refuse 4.4."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl

from depthcall import _core
from depthcall.errors import InputError
from depthcall.export.text import in_genome_order, inert_name, write_located
from depthcall.genome.builds import recognise_build
from depthcall.model.filters import FILTERS, PASS
from depthcall.runs.bulk import BulkRun
from depthcall.runs.changes import change, is_loh

MAX_POSITION = 2**31 - 1
"""VCF's integers have 32 bits, and bcftools drops a larger END."""

_DECLARATIONS = """\
##ALT=<ID=DEL,Description="Fewer copies than the baseline">
##ALT=<ID=DUP,Description="More copies than the baseline">
##ALT=<ID=CNV,Description="As many copies as the baseline, with the alleles out of balance">
##ALT=<ID=CNV:LOH,Description="As many copies as the baseline, all of one haplotype">
##INFO=<ID=END,Number=1,Type=Integer,Description="Last base of the event">
##INFO=<ID=SVLEN,Number=.,Type=Integer,Description="Bases from POS to END, negative for a deletion">
##INFO=<ID=SVTYPE,Number=1,Type=String,Description="DEL, DUP or CNV">
##INFO=<ID=SVCLAIM,Number=A,Type=String,Description="D: the evidence is depth, and no junction is claimed">
##INFO=<ID=CIPOS,Number=2,Type=Integer,Description="Interval of the first breakpoint, as offsets from POS">
##INFO=<ID=CIEND,Number=2,Type=Integer,Description="Interval of the second breakpoint, as offsets from END">
##INFO=<ID=IMPRECISE,Number=0,Type=Flag,Description="A breakpoint is not known to the base">
##INFO=<ID=BASELINE,Number=1,Type=Integer,Description="Copy number that is no event here, given the sex">
##INFO=<ID=SUBCLONAL,Number=0,Type=Flag,Description="The event is in only some of the tumour cells">
##INFO=<ID=LOH,Number=0,Type=Flag,Description="One haplotype is lost, and the other kept">
##INFO=<ID=TARGETS,Number=1,Type=Integer,Description="Targets in the event">
##INFO=<ID=CYTOBAND,Number=1,Type=String,Description="First and last cytoband of the event">
##INFO=<ID=GENES,Number=.,Type=String,Description="Genes that the event overlaps">
##FORMAT=<ID=GT,Number=1,Type=String,Description="An allele for each copy of the baseline">
##FORMAT=<ID=CN,Number=1,Type=Integer,Description="Total copy number">
##FORMAT=<ID=CNQ,Number=1,Type=Float,Description="Phred-scaled confidence in CN">
##FORMAT=<ID=FCN,Number=1,Type=Float,Description="Total copy number before rounding">
##FORMAT=<ID=CNI,Number=2,Type=Integer,Description="Lowest and highest copy number of the 95% interval">
##FORMAT=<ID=MCN,Number=1,Type=Integer,Description="Minor copy number">
##FORMAT=<ID=SCF,Number=1,Type=Float,Description="Share of the tumour cells that have a subclonal event">
"""
_ALLELES = {"loss": "DEL", "gain": "DUP", "loh": "CNV:LOH", "neutral": "CNV"}
_COLUMNS = ("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT")
# What the specification forbids in a contig's name, and starts that read as a comment or a formula.
_UNFIT_FOR_CONTIG = re.compile(r"^[*=#+@-]|[^0-9A-Za-z!#$%&*+./:;=?@^_|~-]")
# What would end or split a value of INFO. Commas stay, since they part the genes.
_UNFIT_FOR_INFO = re.compile(r"[\s;=%]")


def write(run: BulkRun, path: Path) -> None:
    """Write the events of `run`."""
    events = in_genome_order(run.events, run.contigs).with_columns(change=change(), is_loh=is_loh())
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
    build, fraction = recognise_build(run.contigs), fitted["tumour_fraction"]
    # A later version's run may have reasons that this one does not know.
    used = run.segments["filter"].drop_nulls().unique().str.split(";").explode().drop_nulls()
    filters = {PASS: "All filters passed"} | FILTERS
    filters |= {name: name for name in sorted(used) if name not in filters}
    facts = {
        "fileformat": "VCFv4.2",
        "source": f"depthcall {_core.__version__}",
        "reference": reference and quote(Path(reference).name, errors="replace"),
        "depthcall_build": build and build.name,
        "depthcall_sex": fitted["sex"] or "unknown",
        "depthcall_baseline": _baseline(run.segments, names),
        "depthcall_ploidy": f"{fitted['ploidy']:.3f}",
        "depthcall_purity": fitted["purity"] and f"{fitted['purity']:.3f}",
        "depthcall_tumour_fraction": fraction is not None and f"{fraction:.3f}",
    }
    sample = inert_name(run.info["sample"].strip() or "sample")
    lengths = zip(names.values(), run.contigs["length"], strict=True)
    return "".join(
        [
            *(f"##{key}={value}\n" for key, value in facts.items() if value),
            *(f"##contig=<ID={name},length={length}>\n" for name, length in lengths),
            *(f'##FILTER=<ID={name},Description="{meaning}">\n' for name, meaning in filters.items()),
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
    allele, base = _ALLELES[event["change"]], event["reference_base"].upper()
    # POS is the base before the event. At a contig's start that would be 0, which region queries lose.
    position = max(event["start"], 1)
    info, sample = _info(event, allele, position), _sample(event)
    fields = (
        *(chrom, position, ".", base if base in "ACGT" else "N", f"<{allele}>"),
        _quality(event),
        event["filter"] or PASS,
        ";".join(key if value is True else f"{key}={value}" for key, value in info.items()),
        ":".join(sample),
        ":".join(map(str, sample.values())),
    )
    return "\t".join(map(str, fields))


def _quality(event: dict[str, Any]) -> object:
    """A run of format 1 has only the confidence in the copy number. That in the event is no lower."""
    if event["event_confidence"] is not None:
        return event["event_confidence"]
    return "." if event["copy_number"] == event["baseline"] else event["confidence"]


def _info(event: dict[str, Any], allele: str, position: int) -> dict[str, object]:
    start, end = event["start"], event["end"]
    first = min(event["start_low"] - start, 0), max(event["start_high"] - start, 0)
    second = min(event["end_low"] - end, 0), max(event["end_high"] - end, 0)
    info = {
        "END": end,
        "SVLEN": position - end if allele == "DEL" else end - position,
        "SVTYPE": allele.partition(":")[0],
        "SVCLAIM": "D",
        "CIPOS": f"{first[0]},{first[1]}",
        "CIEND": f"{second[0]},{second[1]}",
        "BASELINE": event["baseline"],
        "IMPRECISE": any(first + second) or None,
        "SUBCLONAL": event["is_subclonal"] or None,
        "LOH": event["is_loh"] or None,
        "TARGETS": event.get("targets"),
        "CYTOBAND": _UNFIT_FOR_INFO.sub(_percent_encoded, event["cytobands"] or "") or None,
        "GENES": _UNFIT_FOR_INFO.sub(_percent_encoded, event["genes"] or "") or None,
    }
    return {key: value for key, value in info.items() if value is not None}


def _sample(event: dict[str, Any]) -> dict[str, object]:
    low, high, share = (event[key] for key in ("copy_number_low", "copy_number_high", "subclonal_fraction"))
    sample = {
        "GT": _genotype(event["copy_number"], event["minor_copy_number"], event["baseline"]),
        "CN": event["copy_number"],
        "CNQ": event["confidence"],
        "FCN": f"{event['fractional_copy_number']:.3f}",
        "CNI": None if low is None else f"{low},{high}",
        "MCN": event["minor_copy_number"],
        "SCF": None if share is None else f"{share:.3f}",
    }
    return {key: value for key, value in sample.items() if value is not None}


def _genotype(copies: int, minor: int | None, baseline: int) -> str:
    """Return an allele for each copy of the baseline, with a dot where neither 0 nor 1 would be true."""
    if copies < baseline:
        alleles = "0" * copies + "1" * (baseline - copies)
    elif copies == baseline or baseline == 0 or (baseline == 1 and copies > 2):
        alleles = "." * max(baseline, 1)
    elif baseline == 2 and (copies, minor) == (4, 2):
        alleles = "11"
    else:
        is_single = copies == baseline + 1 and minor != 0
        alleles = ("0" if is_single else ".") * (baseline - 1) + "1"
    return "/".join(alleles)


def _percent_encoded(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode())
