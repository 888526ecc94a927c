"""Data flows one way: a package imports only from the layers before its own."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import depthcall

LAYERS = [
    {"_core", "errors"},
    {"forking", "progress", "staging"},
    {"genome"},
    {"inputs"},
    {"model", "genes"},
    {"runs", "normals"},
    {"cells", "bulk", "lineage"},
    {"export", "demo"},
    {"cohort"},
    {"report"},
    {"cli"},
    {"__main__"},
]
RANKS = {package: rank for rank, layer in enumerate(LAYERS) for package in layer}
ROOT = Path(depthcall.__file__).parent
MODULES = sorted(path.relative_to(ROOT) for path in ROOT.rglob("*.py") if path != ROOT / "__init__.py")


def imported_packages(module):
    for node in ast.walk(ast.parse((ROOT / module).read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "relative imports hide the layer"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("depthcall."))


@pytest.mark.parametrize("module", MODULES, ids=str)
def test_imports_come_from_earlier_layers(module):
    own = Path(module.parts[0]).stem
    for package in set(imported_packages(module)) - {own}:
        # A name that is no package is the public API, which stands between the library and the commands.
        assert RANKS.get(package, RANKS["report"]) < RANKS[own], f"{module} imports {package}"


def test_help_loads_no_numerical_library():
    script = (
        "import sys; from depthcall.cli import main; main(['--help'], standalone_mode=False);"
        "sys.exit(', '.join({'numpy', 'polars', 'scipy', 'rich'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_every_public_name_loads_and_is_documented():
    names = [name for name in depthcall.__all__ if callable(getattr(depthcall, name))]
    assert [name for name in names if not getattr(depthcall, name).__doc__] == []
