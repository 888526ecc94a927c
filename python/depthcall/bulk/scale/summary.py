"""What a run says of its purity, ploidy and sex."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from depthcall.bulk.options import Options
from depthcall.bulk.scale.choice import Choice
from depthcall.bulk.scale.search import MIN_PURITY
from depthcall.bulk.scale.solutions import Scale, Solution
from depthcall.bulk.signal.sample import Sample
from depthcall.genome.axis import weighted_median
from depthcall.genome.builds import recognise_build
from depthcall.genome.contigs import is_organelle
from depthcall.genome.sex import has_sex_chromosomes, sex_chromosomes
from depthcall.runs.changes import ADVISED_CONFIDENCE

Note = tuple[int, str]
"""A level of `logging`, and a sentence."""

# Probability that the best solution needs to stand alone.
_CLEAR_PROBABILITY = 0.9
# The same for every event to be able to reach the advised confidence.
_TRUSTED_PROBABILITY = 1 - 10 ** (-ADVISED_CONFIDENCE / 10)
# Distance from a whole number, in copies, within which chance puts half of the genome.
_WHOLE = 0.25
# Share of the genome that has to lie so near for a good fit.
_GOOD_FIT = 0.7
# Ratio by which the fitted ploidy may miss a stated one in silence.
_NEAR_PLOIDY = 1.15
# Ploidy above which a tumour with no alleles counts as doubled. Few of TCGA's lie between 2.25 and 2.6.
_DOUBLED_PLOIDY = 2.5
# Median errors of a long segment that one copy has to span for a tumour to be found.
_DETECTABLE_ERRORS = 6
# Median error that the sample's bias may give, as a share of `Levels.unevenness`, whether or not it does.
_MEDIAN_BIAS = 0.55
# Bases of the longest bacterial genome.
_LONGEST_MICROBE = 20_000_000
# Plasmids that are listed. An assembly with more small contigs is a draft.
_MOST_PLASMIDS = 30
# The known builds of organisms that are often haploid.
_YEASTS = {"R64"}

_LENGTH = pl.col("end") - pl.col("start")
_COPIES = pl.col("copy_number")


def describe_scale(
    choice: Choice, scale: Scale, sample: Sample, segments: pl.DataFrame, options: Options
) -> tuple[pl.DataFrame, dict[str, Any], list[Note]]:
    """Return the run's solutions, its entries in ``fitted`` and its notes, for calls made at `scale`."""
    contigs, solutions = sample.regions.contigs, choice.table(scale)
    called = segments.filter(pl.col("chrom").is_in(contigs.filter("is_baseline")["chrom"].implode()))
    called = called.drop_nulls("copy_number")
    ploidy, notes = solutions["ploidy"][0], list[Note]()
    is_flat = not choice.is_tumour and called.filter(_COPIES.ne(pl.col("baseline"))).is_empty()
    if is_flat and options.purity is None and not (options.as_published or options.is_germline):
        solutions = solutions.with_columns(pl.when(pl.int_range(pl.len()) > 0).then("purity"))
        assumed = "" if options.is_anchored else f", and the ploidy of {ploidy:.0f} is assumed"
        notes.append((logging.INFO, f"no gain or loss is clonal, so the purity is undetermined{assumed}."))

    doubts = list(_doubts(choice, called, contigs, options, is_flat=is_flat))
    if options.ploidy is not None and abs(np.log(max(ploidy, 1e-9) / options.ploidy)) > np.log(_NEAR_PLOIDY):
        text = f"the data do not fit a ploidy of {options.ploidy:g}, so {ploidy:.2f} is used. "
        notes.append((logging.WARNING, text + "--ploidy-range forces the search to stay near it."))
    is_whole = (pl.col("fractional_copy_number").clip(lower_bound=0) - _COPIES).abs() < _WHOLE
    whole_share = _share(called, is_whole)
    if is_poor_fit := whole_share < _GOOD_FIT and not called.is_empty():
        text = (
            f"the fit is poor: only {whole_share:.0%} of the genome lies on a whole copy number. The sample "
        )
        text += "may be subclonal or uneven, or its ploidy or purity may be outside what was searched."
        notes.append((logging.WARNING, text))
    if plasmids := _plasmid_copies(segments, contigs) if options.baseline == 1 else None:
        listed = ", ".join(f'{copies:.1f} of "{name}"' for name, copies in plasmids.items())
        notes.append((logging.INFO, f"copies for each chromosome: {listed}."))

    autosomes = called.filter(pl.col("baseline") == options.baseline)
    x, y = (_main_copies(segments, name) for name in sex_chromosomes(contigs))
    fitted = {
        "depth_per_copy": scale.depth_per_copy,
        "purity": solutions["purity"][0],
        "ploidy": ploidy,
        "tumour_fraction": scale.purity if choice.is_tumour else 0.0,
        "detection_limit": None if options.is_germline else _detection_limit(choice, scale),
        "baseline": options.baseline,
        "is_doubled": choice.is_tumour and _is_doubled(autosomes, ploidy),
        "is_ambiguous": any(level == logging.WARNING for level, _ in doubts),
        "is_poor_fit": is_poor_fit,
        "sex": sample.karyotype.sex,
        "x_copies": x,
        "y_copies": y,
        "plasmid_copies": plasmids,
    }
    return (
        solutions,
        fitted,
        [*notes, *doubts, *((logging.WARNING, text) for text in sample.karyotype.doubts)],
    )


def _doubts(
    choice: Choice, called: pl.DataFrame, contigs: pl.DataFrame, options: Options, *, is_flat: bool
) -> Iterator[Note]:
    """The other scales that fit too. A warning makes the run ambiguous."""
    if choice.alternatives and choice.solutions[0].probability < _TRUSTED_PROBABILITY:
        first, second = (_named(solution, choice.levels.mean) for solution in choice.solutions[:2])
        if choice.solutions[0].probability < _CLEAR_PROBABILITY:
            evidence = "depth" if choice.levels.alleles is None else "the data"
            text = f"{evidence} cannot choose between {first} and {second}. The first is used; "
            yield logging.WARNING, text + "--solution 2, --purity or --ploidy picks another."
        elif choice.is_tumour:
            text = f"{second} fits too, so an event that it would undo may score under {ADVISED_CONFIDENCE}. "
            yield logging.INFO, text + "--purity, --ploidy or --solution 1 settles it."
    is_even = (
        choice.scale.purity == 1
        and choice.levels.alleles is None
        and _share(called, _COPIES % 2 == 1) < 0.001
    )
    if is_even and not (options.is_anchored or options.solution or _is_known_diploid(contigs)):
        text = (
            "every copy number is even, so half the ploidy fits too. Give --ploidy 1 for a haploid organism."
        )
        yield logging.INFO if is_flat else logging.WARNING, text


def _named(solution: Solution, mean_depth: float) -> str:
    ploidy, purity = solution.scale.copies(np.array(mean_depth)), solution.scale.purity
    state = f"at purity {purity:.2f}" if solution.is_tumour else "with no tumour"
    return f"ploidy {ploidy:.2f} {state} ({solution.probability:.0%})"


def _is_known_diploid(contigs: pl.DataFrame) -> bool:
    build = recognise_build(contigs)
    return has_sex_chromosomes(contigs) or (build is not None and build.name not in _YEASTS)


def _detection_limit(choice: Choice, scale: Scale) -> float:
    """The purity at which one copy stands clear of how far this sample's long segments miss their levels."""
    levels = choice.levels
    missed = np.abs(levels.depth - scale.level(np.rint(scale.copies(levels.depth)).clip(0)))
    error = weighted_median(np.hypot(missed, np.sqrt(levels.variance)), levels.shares) / levels.mean
    error = max(error, levels.unevenness * _MEDIAN_BIAS)
    highest = scale.purity if choice.is_tumour else 1
    return round(float(np.clip(2 * _DETECTABLE_ERRORS * error, MIN_PURITY, highest)), 4)


def _is_doubled(autosomes: pl.DataFrame, ploidy: float) -> bool:
    """With alleles, whether most of the genome has two or more copies of one haplotype."""
    phased = (
        autosomes.drop_nulls("major_copy_number") if "major_copy_number" in autosomes else autosomes.clear()
    )
    return _share(phased, pl.col("major_copy_number") >= 2) > 0.5 if len(phased) else ploidy > _DOUBLED_PLOIDY


def _plasmid_copies(segments: pl.DataFrame, contigs: pl.DataFrame) -> dict[str, float] | None:
    """The mean copies of each small contig of a microbe whose chromosome is whole, or of each so named."""
    longest, total = contigs.select(longest=pl.col("length").max(), total=pl.col("length").sum()).row(0)
    is_small = (pl.col("length") < longest / 2) & (total < min(_LONGEST_MICROBE, 2 * longest))
    plasmids = contigs.filter(
        (is_small | pl.col("chrom").str.contains("(?i)plasmid|2.?micron")) & ~is_organelle(contigs["chrom"])
    )
    if not 0 < len(plasmids) <= _MOST_PLASMIDS:
        return None
    called = segments.filter(pl.col("chrom").is_in(plasmids["chrom"].implode())).drop_nulls("copy_number")
    mean = (pl.col("fractional_copy_number") * _LENGTH).sum() / _LENGTH.sum()
    return dict(called.group_by("chrom", maintain_order=True).agg(mean.round(2)).iter_rows())


def _share(segments: pl.DataFrame, is_counted: pl.Expr) -> float:
    return float(segments.select(_LENGTH.filter(is_counted).sum() / _LENGTH.sum().clip(1)).item())


def _main_copies(segments: pl.DataFrame, chrom: str | None) -> int | None:
    called = segments.filter(pl.col("chrom").eq_missing(chrom)).drop_nulls("copy_number")
    bases = called.group_by("copy_number").agg(bases=_LENGTH.sum())
    return bases.sort("bases", "copy_number")["copy_number"][-1] if len(bases) else None
