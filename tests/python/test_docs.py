"""The Python of the documentation runs, its assertions hold, and its tables and links are true."""

import re
import runpy
from pathlib import Path

import pytest

from jostle import _core
from studies import ignore_notes

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"


@ignore_notes
@pytest.mark.usefixtures("pyplot")
@pytest.mark.parametrize("page", ["tutorial.md", "python.md", "plots.md", "../README.md"])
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


@pytest.mark.usefixtures("pyplot")
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/gallery/*.py")), ids=lambda path: path.stem)
def test_gallery(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script))
    assert (tmp_path / f"{script.stem}.png").exists()
    assert f"(images/gallery/{script.stem}.png)" in (DOCS / "gallery.md").read_text()


def test_the_reference_has_each_option_with_its_default_and_choices():
    rows = re.findall(r"^\| `--([\w-]+)[^`]*` \|(.*?)\|(.*)\|$", (DOCS / "reference.md").read_text(), re.MULTILINE)
    table = {flag.replace("-", "_"): (default.replace("`", "").strip(), meaning) for flag, default, meaning in rows}
    for option in _core.study_options() + [option for option in _core.execution_options() if option.places_work]:
        default, meaning = table[option.name]
        assert default == option.default, option.name
        assert option.is_repeated == ("may be repeated" in meaning), option.name
        for choice in option.syntax.split("|") if option.syntax.islower() else ():
            assert choice == default or f"`{choice}`" in meaning, option.name


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *sorted(DOCS.glob("*.md"))], ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], path
