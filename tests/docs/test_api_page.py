"""The API page shows every public name, and each has a docstring where that page looks for it."""

import re

import griffe
from support.pages import DOCS, ROOT, read

import maskwright as mw

SHOWN = re.findall(r"^::: maskwright\.(\S+)", read(DOCS / "reference" / "api.md"), re.MULTILINE)


def test_every_public_name_is_on_the_page():
    assert set(mw.__all__) <= set(SHOWN)


def undocumented(thing):
    if not thing.docstring:
        yield thing.path
    if thing.is_class:
        names = [name for name in thing.all_members if not name.startswith("_")]
    else:
        names = thing.exports if thing.is_module else []
    for name in names:
        yield from undocumented(thing[name])


def test_every_name_on_the_page_has_a_docstring():
    package = griffe.load("maskwright", search_paths=[ROOT / "src"], allow_inspection=False)
    assert not [path for name in SHOWN for path in undocumented(package[name])]
