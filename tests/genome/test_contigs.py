import logging

import polars as pl
import pytest

from depthcall import InputError, UsageError
from depthcall.genome.contigs import mark_baseline, match_contigs, match_names
from depthcall.genome.sex import normal_copies, pseudoautosomal, sex_chromosomes

GRCH38 = {"chr1": 248_956_422, "chr21": 46_709_983, "chrX": 156_040_895, "chrY": 57_227_415}


def frame(lengths):
    return pl.DataFrame({"chrom": list(lengths), "length": list(lengths.values())})


def match(lengths, other):
    return match_contigs(frame(lengths), frame(other), source="reads.bam", other_source="genome.fa")


def baseline(lengths):
    return mark_baseline(frame(lengths)).filter("is_baseline")["chrom"].to_list()


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("1", "chr1"),
        ("MT", "chrM"),
        ("Chr01", "1"),
        ("IV", "chrIV"),
        ("NC_000023.11", "chrX"),
        ("KI270706.1", "chr1_KI270706v1_random"),
        ("GL000220.1", "chrUn_gl000220"),
    ],
)
def test_spellings_of_a_name_match_both_ways(name, other):
    assert match_names([name, "chr10"], ["11", other]) == {name: other}
    assert match_names(["11", other], [name, "chr10"]) == {other: name}


def test_equal_names_win_and_doubtful_ones_stay_unmatched():
    assert match_names(["1", "chr1"], ["chr1", "2"]) == {"chr1": "chr1"}
    assert match_names(["1"], ["chr1", "Chr01"]) == {}


def test_another_naming_and_order_is_matched_with_one_note(caplog):
    caplog.set_level(logging.INFO, "depthcall")
    assert match({"chr1": 9, "chr2": 8}, {"2": 8, "1": 9}) == {"chr1": "1", "chr2": "2"}
    assert len(caplog.messages) == 1


def test_another_build_is_refused_with_both_lengths():
    with pytest.raises(InputError, match=r"248,956,422 bases in reads.bam.*249,250,621 bases in genome.fa"):
        match(GRCH38, {"1": 249_250_621})


def test_another_genome_is_refused_with_names_from_both():
    with pytest.raises(InputError, match=r'no contig in common.*"chr1".*"LG01"'):
        match(GRCH38, {"LG01": 5})


def test_hg19_and_grch37_differ_only_in_a_mitochondrion_that_is_left_out():
    assert match({"chr1": 9, "chrM": 16_571}, {"1": 9, "MT": 16_569}) == {"chr1": "1"}


def test_mitochondria_alts_decoys_and_tiny_contigs_are_no_baseline():
    extras = [
        "chrM",
        "chr6_GL000250v2_alt",
        "chr6_apd_hap1",
        "hs37d5",
        "chrEBV",
        "HLA-A*01:01",
        "chrUn",
        "Pt",
    ]
    assert baseline({**GRCH38, **dict.fromkeys(extras, 35_000_000), "scaffold_7": 170_000}) == list(GRCH38)


@pytest.mark.parametrize(
    "lengths",
    [
        {"NC_001416": 48_502},
        {"chrM": 16_569},
        {"I": 230_218, "IV": 1_531_933, "LG01": 900_000},
        {"chr1_MATERNAL": 10**8, "chr1_hap1": 10**8, "GL896898.1": 10**7},
        {f"scaffold_{number}": 1_000 + number // 10 for number in range(100_000)},
    ],
    ids=["phage", "mitochondrion alone", "yeast", "haplotypes", "scaffolds"],
)
def test_any_genome_has_a_baseline(lengths):
    assert baseline(lengths) == list(lengths)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("1 X Y", ("X", "Y")),
        ("chr1 chrX chrX_KI270880v1_alt", ("chrX", None)),
        ("chrIX chrX chrXI", (None, None)),
        ("I II III IV V X", ("X", None)),
    ],
    ids=["human", "no Y", "yeast", "worm"],
)
def test_sex_chromosomes_are_told_from_numerals(names, expected):
    assert sex_chromosomes(frame(dict.fromkeys(names.split(), 1))) == expected


def test_a_male_has_two_copies_of_the_x_pars_and_one_of_the_rest():
    tiles = normal_copies(frame(GRCH38), "male")
    assert tiles.filter(chrom="chrX").drop("chrom").rows() == [
        (0, 10_000, 1),
        (10_000, 2_781_479, 2),
        (2_781_479, 155_701_382, 1),
        (155_701_382, 156_030_895, 2),
        (156_030_895, 156_040_895, 1),
    ]
    assert (tiles["end"] - tiles["start"]).sum() == sum(GRCH38.values())


@pytest.mark.parametrize(
    ("names", "sex", "autosomal", "expected"),
    [
        ("1XY", "female", 2, [2, 2, 0]),
        ("1XY", "male", 4, [4, 2, 2]),
        ("1XY", "male", 1, [1, 1, 1]),
        ("1XY", None, 2, [2, 2, 2]),
        ("1ZW", "female", 2, [2, 1, 1]),
        ("1ZW", "male", 2, [2, 2, 0]),
    ],
)
def test_normal_copies_follow_the_sex(names, sex, autosomal, expected):
    contigs = frame(dict.fromkeys(names, 1_000))
    assert pseudoautosomal(contigs).is_empty()
    assert normal_copies(contigs, sex, autosomal=autosomal)["copies"].to_list() == expected


def test_an_unknown_sex_is_refused():
    with pytest.raises(UsageError, match="female"):
        normal_copies(frame(GRCH38), "XX")
