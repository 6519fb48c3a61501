"""Imports go one way. Those inside functions, and those for type checkers alone, count too."""

import ast
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import maskwright

ROOT = Path(maskwright.__file__).parent
# Each may import those before it, and whatever is in none of them, but not those after it.
LAYERS = [
    "maskwright.models.backends",
    "maskwright.models",
    "maskwright.integrations",
    "maskwright.batch",
    "maskwright.cli",
]
ENTRY_POINTS = {"maskwright", "maskwright.__main__"}


@cache
def sources():
    """Each module's package and syntax tree."""
    found = {}
    for path in ROOT.rglob("*.py"):
        *folders, stem = path.relative_to(ROOT.parent).with_suffix("").parts
        package = ".".join(folders)
        name = package if stem == "__init__" else f"{package}.{stem}"
        found[name] = package, ast.parse(path.read_text(encoding="utf-8"))
    return found


def imported(package, tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            for name in (f"{origin}.{alias.name}" for alias in node.names):
                yield name if name in sources() or name == "maskwright._core" else origin


@cache
def imports():
    return {name: set(imported(*source)) & sources().keys() for name, source in sources().items()}


def circle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return None


def layer(name):
    return next((rank for rank, top in enumerate(LAYERS) if f"{name}.".startswith(f"{top}.")), -1)


def test_there_is_no_circle():
    assert circle(imports()) is None


def test_a_circle_would_be_found():
    late = ast.parse("def load():\n    from .models import loading")
    graph = imports() | {"maskwright.errors": set(imported("maskwright", late))}
    assert circle(
        {name: graph[name] for name in ("maskwright.errors", "maskwright.models.loading")}
    )


def test_no_layer_reaches_up():
    upward = [
        (name, other)
        for name, others in imports().items()
        for other in others
        if name not in ENTRY_POINTS and (other in ENTRY_POINTS or layer(other) > layer(name))
    ]
    assert not upward


@pytest.mark.parametrize("importer", ["import_module", "__import__"])
def test_no_import_of_our_own_hides_in_a_string(importer):
    hidden = [
        (name, ast.unparse(node))
        for name, (_, tree) in sources().items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(importer)
        if any(
            sign in ast.unparse(node) for sign in ("maskwright", "'.", "__package__", "__name__")
        )
    ]
    assert not hidden
