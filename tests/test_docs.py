import re
from pathlib import Path

import pytest

from ncutws.methods import METHODS

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {page.name: BLOCK.findall(page.read_text(encoding="utf-8")) for page in PAGES}


@pytest.mark.compiled
@pytest.mark.parametrize("page", [name for name, blocks in EXAMPLES.items() if blocks])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    exec(compile("\n".join(EXAMPLES[page]), page, "exec"), {"__name__": "example"})


def test_the_manuals_table_of_methods_agrees_with_the_code():
    text = (ROOT / "docs/segmenting.md").read_text(encoding="utf-8")
    for name, method in METHODS.items():
        row = next(line for line in text.splitlines() if re.match(rf"\|[^|]*`{name}`", line))
        volumes = row.split("|")[3].strip()
        others = f"as `{method.otherwise}`" if method.otherwise else "no"
        assert volumes == ("yes" if method.suits == "any image" else others)
