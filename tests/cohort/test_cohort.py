"""A cohort's tables hold what its runs do, and runs that do not belong together are refused."""

from dataclasses import replace
from functools import cache

import polars as pl
import pytest

from depthcall import InputError, UsageError, make_cohort
from support.karyotypes import GENES, MB, clonal_run, tumour
from support.running import depthcall
from support.runs import bulk_run, cell_run, named

GAIN_8Q = ("chr8", 50 * MB, 150 * MB)


def without_chr(run):
    plain = pl.col("chrom").str.strip_prefix("chr")
    return replace(run, contigs=run.contigs.with_columns(plain), segments=run.segments.with_columns(plain))


@cache
def cohort():
    loh = (
        ("chr9", 0, 43 * MB, 1, {"minor_copy_number": 0}),
        ("chr1", 0, 129 * MB, 2, {"minor_copy_number": 1}),
    )
    runs = [
        tumour("=a", (*GAIN_8Q, 3, {"fractional_copy_number": 2.8}), *loh),
        without_chr(tumour("^b$", (*GAIN_8Q, 9), ("chr9", 21 * MB, 22 * MB, 0), copies=4, sex="male")),
        tumour("c", (*GAIN_8Q, 5, {"filter": "artefact"})),
        tumour("d", sex="male"),
    ]
    return make_cohort(runs, genes=GENES, metadata=pl.DataFrame({"Sample ID": ["c", "=a"], "age": [7, 8]}))


def test_samples_have_their_shares_and_metadata():
    first = cohort().samples.row(0, named=True)
    assert first["share_altered"] == pytest.approx((95.1 + 43) / 3031, abs=1e-3)
    assert (first["share_loh"], first["purity"], first["flags"]) == (0.25, 0.5, "none")
    assert cohort().samples["share_altered"][3] == 0
    assert cohort().samples["age"].to_list() == [8, None, 7, None]


def test_arms_count_only_the_samples_with_a_trusted_call():
    arms = {row[0]: row[4:] for row in cohort().arms.rows()}
    assert arms["8q"] == (3, 0.6667, 0, "gain", "gain", None, "neutral")
    assert arms["9p"] == (4, 0, 0.25, "loss", "neutral", "neutral", "neutral")
    assert arms["Yq"] == (2, 0, 0, None, "neutral", None, "neutral")
    assert "13p" not in arms
    assert cohort().summary()["Gained"] == "8q in 67%"


def test_the_summary_says_why_samples_are_flagged():
    flags = pl.Series("flags", ["poor fit", "none", "no tumour;poor fit", "none"])
    flagged = replace(cohort(), samples=cohort().samples.with_columns(flags))
    assert flagged.summary()["Flagged"] == "2 samples: 2 poor fit, 1 no tumour"


def test_genes_and_bins_have_each_samples_value():
    genes = {row[0]: row[4:] for row in cohort().genes.rows()}
    assert genes["MYC"] == (3, 0.6667, 0, 0.3333, 0, 3, 9, None, 2)
    assert genes["CDKN2A"] == (4, 0, 0.5, 0, 0.25, 1, 0, 2, 2)
    place = {"chrom": "chr8", "start": 60 * MB}
    assert cohort().bins.filter(**place).row(0)[2:] == (61 * MB, 0.4854, 1.1699, None, 0)
    assert cohort().frequencies.filter(**place).row(0)[3:] == (3, 0.6667, 0)


def test_the_folder_has_a_seg_with_no_gap_and_names_as_text(tmp_path):
    cohort().write(tmp_path / "out")
    seg = pl.read_csv(tmp_path / "out/cohort.seg", separator="\t", infer_schema_length=None)
    assert seg.columns == ["ID", "chrom", "loc.start", "loc.end", "num.mark", "seg.mean"]
    assert seg.filter(ID="'=a", chrom="8").rows()[1] == ("'=a", "8", 50 * MB + 1, 145_138_636, 96, 0.4854)
    assert seg.filter(ID="d")["seg.mean"].to_list() == [0] * 24
    assert (tmp_path / "out/bins.tsv").read_text().startswith("chrom\tstart\tend\t'=a\t^b$\tc\td\n")
    assert "\t^b$\t" in (tmp_path / "out/arms.tsv").read_text()
    with pytest.raises(InputError, match="already exists"):
        cohort().write(tmp_path / "out")
    make_cohort([bulk_run()]).write(tmp_path / "out", force=True)
    assert not (tmp_path / "out/arms.tsv").exists()


def test_two_samples_of_cells_are_compared_by_their_main_tumour_clones():
    clones = [[], [(*GAIN_8Q, 3)], [(*GAIN_8Q, 3), ("chr9", 20 * MB, 25 * MB, 0)]]
    members = [("before", 1), ("before", 1), ("before", 1), ("before", 2), ("after", 3)]
    made = make_cohort([clonal_run(clones, members).with_genes(GENES)])
    assert made.samples["sample", "purity"].rows() == [("before", 0.25), ("after", 1.0)]
    columns = ("first_copy_number", "copy_number", "change", "genes")
    assert made.changes.select(columns).rows() == [(2, 0, "deletion", ["CDKN2A"])]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (lambda: tumour("a"), 'run 1 and run 2 both have a sample named "a"'),
        (lambda: tumour("b", build="GRCh37"), "different builds, GRCh38 and GRCh37"),
        (bulk_run, 'different builds: "chr1" has 248,956,422 bases'),
        (lambda: tumour("b", build="R64"), "different builds"),
        (lambda: tumour("start"), "as is a column"),
    ],
)
def test_runs_that_do_not_belong_together_are_refused(second, message):
    with pytest.raises(InputError, match=message):
        make_cohort([tumour("a"), second()])


def test_too_many_bins_are_refused():
    with pytest.raises(UsageError, match="larger --bin-size"):
        make_cohort([tumour("a")], bin_size=10)


def test_the_command_joins_bulk_and_cells_of_an_unknown_build(tmp_path):
    named(bulk_run(), "bulk").write(tmp_path / "bulk")
    cell_run().write(tmp_path / "cells")
    result = depthcall("cohort", "bulk", "cells", "-o", "out", cwd=tmp_path)
    assert "2 samples of an unknown build" in result.stdout
    bins = pl.read_csv(tmp_path / "out/bins.tsv", separator="\t", null_values="NA", infer_schema_length=None)
    assert bins.select(pl.corr(pl.nth(3), pl.nth(4))).item() > 0.9
    depthcall("cohort", "bulk", "-o", "cells", "--force", cwd=tmp_path, status=1)
