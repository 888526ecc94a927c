"""A VCF and its BCF give the same SNVs and calls."""

import pysam.bcftools
import pytest

from depthcall import InputError
from depthcall.inputs.variants import VariantFile, is_variant_file
from support.alignments import bgzf

FORMATS = {"GT": "1,Type=String", "AD": ".,Type=Integer", "PS": "1,Type=Integer"}
FORMATS |= dict.fromkeys(["RD", "RO", "AO"], "1,Type=Integer")
HEADER = "".join(
    [
        '##fileformat=VCFv4.3\n##contig=<ID=c,length=900000>\n##FILTER=<ID=low,Description="Poor">\n',
        *(f'##FORMAT=<ID={key},Number={kind},Description="A value">\n' for key, kind in FORMATS.items()),
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tother\tdonor\n",
    ]
)
# Each record's REF, ALT, FORMAT and values, with the sample's row if it is an SNV.
RECORDS = [
    ("A", "C", "GT:AD:PS", "0|1:5,300:17", (5, 300, 1, 1, 17)),
    ("a", "g", "GT:AD", "1|0:70000,0", (70_000, 0, 1, 0, None)),
    ("A", "C,<NON_REF>", "GT:AD", "0/1:3,4,0", (3, 4, 1, None, None)),
    ("A", "C", "GT:AD", "1|1:.", (None, None, 2, None, None)),
    ("A", "C", "GT:AD", "./.", (None,) * 5),
    ("A", "C", "GT:RD:AD", "0:8:1", (8, 1, 0, None, None)),
    ("A", "C", "RO:AO", "6:2", (6, 2, None, None, None)),
    ("A", "C,G", "GT", "1/2", None),
    ("AT", "A", "GT", "0/1", None),
    ("A", "*", "GT", "0/1", None),
    ("N", "A", "GT", "0/1", None),
    ("A", ".", "GT", "0/0", None),
]
# Enough for several chunks.
REPEATS = 2000


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("variants")
    lines = [
        f"c\t{position}\t.\t{ref}\t{alt}\t.\t{['PASS', '.', 'low'][position % 3]}\t.\t{keys}\t.\t{values}\n"
        for position, (ref, alt, keys, values, _) in enumerate(RECORDS * REPEATS, 1)
    ]
    (folder / "vcf").write_text(HEADER + "".join(lines))
    (folder / "bgzf").write_bytes(bgzf((folder / "vcf").read_bytes()))
    pysam.bcftools.view("-Ob", "-o", str(folder / "bcf"), str(folder / "vcf"), catch_stdout=False)
    return folder


@pytest.mark.parametrize("form", ["vcf", "bgzf", "bcf"])
def test_snvs_and_their_calls_are_read(form, files):
    file = VariantFile(files / form)
    assert is_variant_file(files / form)
    assert (file.samples, file.contigs.rows()) == (["other", "donor"], [("c", 900_000)])
    sites, (calls,) = file.read([1])
    snvs = [(position, *record) for position, record in enumerate(RECORDS * REPEATS, 1) if record[-1]]
    assert sites.rows() == [("c", at, ord("A"), ord(alt[0].upper()), at % 3 < 2) for at, _, alt, *_ in snvs]
    assert calls.rows() == [snv[-1] for snv in snvs]


@pytest.mark.parametrize("form", ["bgzf", "bcf"])
def test_a_file_that_is_cut_off_is_refused(form, files, tmp_path):
    (tmp_path / "cut").write_bytes((files / form).read_bytes()[:-28])
    with pytest.raises(InputError, match="truncated"):
        VariantFile(tmp_path / "cut").read()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lacks the header line"),
        (HEADER.replace("ID=c,", "ID=c,IDX=9000000000,"), "IDX in the header is past the limit"),
        ("c\t5\t.\tA\tC\t.\t.\t.\n", "lacks the header line"),
        (f"{HEADER}c\tfive\t.\tA\tC\t.\t.\t.\n", "line 11: POS is not valid"),
        (f"{HEADER}c 5 . A C . . .\n", "line 11: expected the 8 or more fields"),
        (f"{HEADER}c\t5\t.\tA\tC\t.\t.\t.\tGT\t0/1\n", "line 11: a sample's column is missing"),
    ],
)
def test_bad_text_is_refused_with_its_line(text, message, tmp_path):
    (tmp_path / "bad.vcf").write_text(text)
    with pytest.raises(InputError, match=message):
        VariantFile(tmp_path / "bad.vcf").read([1])
