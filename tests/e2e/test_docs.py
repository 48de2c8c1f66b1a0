"""The manual agrees with the program and with itself."""

import re

import pytest

from harness import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def test_the_command_reference_is_current(profdb):
    committed = (ROOT / "docs" / "commands.md").read_text()
    assert profdb.text("help", "--format", "markdown") == committed, "run: profdb help -o docs/commands.md"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    listed = {index.name, *re.findall(r"\]\(([^)]+)\)", index.read_text())}
    assert {page.name for page in index.parent.glob("*.md")} <= listed
