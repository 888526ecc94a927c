"""The folders and modules of ``inputs`` import one another with no cycle."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

from depthcall import inputs


def test_inputs_have_no_import_cycle():
    root, needs = Path(inputs.__file__).parent, defaultdict(set)
    for path in root.rglob("*.py"):
        own = path.relative_to(root).parts[0].removesuffix(".py")
        needs[own] |= set(re.findall(r"from depthcall\.inputs\.(\w+)", path.read_text("utf-8"))) - {own}
    # A cycle raises.
    order = list(TopologicalSorter(needs).static_order())
    assert order.index("tables") < order.index("counts") < order.index("loading")
