"""Finds the subschema that makes a whole schema unsatisfiable."""

from __future__ import annotations

from collections.abc import Iterator

from ... import _core
from ...errors import MaskwrightError, UnsatisfiableError
from ...limits import core_limits
from .assertions import read_arrays, read_objects, read_types
from .lowering.lowerer import Lowerer
from .nodes import NOTHING, Node, Subschema

_MOST_LEVELS = 20
_Part = tuple[Node, str]


def diagnose(lowerer: Lowerer) -> UnsatisfiableError:
    """Descends from the root for as long as a part that cannot be left out has no value."""
    node, place = lowerer.document.root, "#"
    seen: set[Node] = set()
    while isinstance(node, Subschema) and len(seen) < _MOST_LEVELS:
        if node in seen:
            return UnsatisfiableError(
                "every value must contain another without end; make the recursion optional", place
            )
        seen.add(node)
        place = node.place()
        culprit = _first_empty(lowerer, list(_essential_parts(lowerer, node)))
        if culprit is None:
            break
        node, place = culprit
    if not isinstance(node, Subschema):
        return UnsatisfiableError("a value is needed here, but none is allowed; relax it", place)
    keywords = [keyword for keyword in node.schema if keyword in node.keywords]
    may_skip = "format" in keywords and lowerer.options.formats and lowerer.options.advises_options
    hint = ", or pass formats=False" if may_skip else ""
    return UnsatisfiableError(
        f"no value satisfies all of: {', '.join(keywords)}; relax or remove one{hint}", node.place()
    )


def _essential_parts(lowerer: Lowerer, node: Subschema) -> Iterator[_Part]:
    document, types = lowerer.document, read_types(node)
    if "$ref" in node.keywords:
        yield document.referenced(node, "$ref"), node.place("$ref")
    if "allOf" in node.keywords:
        for index, part in enumerate(document.listed(node, "allOf")):
            yield part, node.place("allOf", index)
    if types.objects and not any(types._replace(objects=())):
        objects = read_objects(document, node)
        for key in objects.required:
            if key in objects.values:
                yield objects.values[key], node.place("properties", key)
            elif lowerer.normalizer.algebra.value(objects, key) is NOTHING:
                yield NOTHING, node.place("properties", key)
    if types.arrays and not any(types._replace(arrays=())):
        arrays = read_arrays(document, node)
        for item in (*arrays.prefix, arrays.rest)[: arrays.least]:
            if item is not NOTHING:
                yield item, item.place()


def _first_empty(lowerer: Lowerer, parts: list[_Part]) -> _Part | None:
    builder = lowerer.builder
    try:
        symbols = [lowerer.lower(node) for node, _ in parts]
        program = builder.finish(builder.choice(symbols))
        grammar = _core.Grammar(*program, core_limits(builder.limits), None)
    except MaskwrightError:
        # A part may be beyond us on its own. Its parent is then the best place that we know.
        return None
    empty = (
        part
        for part, symbol in zip(parts, symbols, strict=True)
        if not grammar.is_productive(symbol)
    )
    return next(empty, None)
