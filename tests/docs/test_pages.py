"""Runs the code in the README and the docs, compares what it prints, and follows the links."""

import re
import shlex
from pathlib import Path

import pytest
from support.pages import DOCS, PAGES, ROOT, blocks, read, save_files

from maskwright.cli import main

ANY_CODE = re.compile(r"^```.*?^```|`[^`\n]*`", re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name_of)
def test_the_code_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_files(page)
    namespace, printed = {"__name__": "__main__"}, None
    for block in blocks(page):
        if block.language == "python":
            # Padded, so that a traceback shows the page's own line.
            source = "\n" * block.lines_before + block.text
            code = compile(source, str(page), "exec", dont_inherit=True)
            if not block.role:
                exec(code, namespace)
                printed = capsys.readouterr().out
        elif block.role == "run":
            program, *arguments = shlex.split(block.text.replace("\\\n", ""))
            assert program == "maskwright"
            assert main(arguments) in (0, 1)
            printed = capsys.readouterr().out
        elif block.role == "prints":
            assert printed == block.text
        elif block.role.startswith("found in "):
            assert read(Path(block.role.removeprefix("found in "))) == block.text
        else:
            assert not block.role or block.role.startswith("saved as ")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    for path, anchor in LINK.findall(ANY_CODE.sub("", read(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_site_lists_every_page():
    listed = set(re.findall(r"\S+\.md$", read(ROOT / "mkdocs.yml"), re.MULTILINE))
    assert {page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")} <= listed


def test_no_page_has_a_merge_conflict():
    assert not [page for page in PAGES if re.search("^<{7} ", read(page), re.MULTILINE)]
