import ast
import graphlib
from pathlib import Path

import ncutws

PACKAGE = Path(ncutws.__file__).parent
ALLOWED_UPWARD = {("hierarchy", "draw")}  # for a notebook's picture


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module == "ncutws":
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("ncutws."):
            yield node.module.split(".")[1]


def test_imports_point_down():
    sorter = graphlib.TopologicalSorter()
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for other in imported_parts(path):
            if other != part and (part, other) not in ALLOWED_UPWARD:
                sorter.add(part, other)
    order = list(sorter.static_order())  # raises on a cycle
    assert order.index("_kernels") < order.index("hierarchy") < order.index("pipeline")
