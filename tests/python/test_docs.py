"""The Python blocks of the documentation run, and their assertions hold."""

import re
from pathlib import Path

import pytest

from studies import ignore_notes

DOCS = Path(__file__).resolve().parents[2] / "docs"


@ignore_notes
@pytest.mark.usefixtures("pyplot")
@pytest.mark.parametrize("page", ["tutorial.md", "python.md"])
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (DOCS / page).read_text()
    blocks = list(re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    assert blocks
    names = {}
    for block in blocks:
        # The blank lines make a traceback point at the line of the page.
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], DOCS / page, "exec"), names)
    for picture in re.findall(r"\]\(images/(.+?)\)", text):
        assert (tmp_path / picture).exists()
        assert (DOCS / "images" / picture).exists()
