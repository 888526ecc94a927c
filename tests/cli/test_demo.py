import re

from support.running import depthcall


def test_the_demo_finds_its_tumour(tmp_path):
    printed = depthcall("demo", "-o", tmp_path).stdout
    cells, bulk = map(float, re.findall(r"([\d.]+)% of the called bases", printed))
    assert cells > 99
    assert bulk > 98
    assert "4 clones found of 4" in printed
    assert (tmp_path / "demo-cells" / "report.html").exists()
    assert (tmp_path / "demo-bulk" / "calls.vcf.gz").exists()
    assert "--force" in depthcall("demo", "-o", tmp_path, status=1).stderr
