"""Cheap proofs that shapes share no value, which spare most `oneOf` branches their negations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import compress, pairwise

from .document import Document
from .nodes import ANYTHING, NOTHING, Node
from .scalars import has_figure, has_text, steps_for_figures, steps_to_judge
from .shaper import Shaper
from .shapes import CLOSED, WORDS, Objects, Shape

_COMPARED = 4
_Tag = tuple[str, Hashable]
"""A type and a constant, which for objects is that of one key. None may be any constant."""


def find_rivals(shapes: list[Shape], normalizer: Shaper) -> Iterator[list[int]]:
    """For each shape, the others that it may overlap. Linear where tags or keys tell them apart."""
    key = _discriminator(shapes, normalizer)
    tags = [set(_tags(shape, key, normalizer)) for shape in shapes]
    by_tag: dict[_Tag, set[int]] = defaultdict(set)
    by_type: dict[str, set[int]] = defaultdict(set)
    for index, own in enumerate(tags):
        for tag in own:
            by_tag[tag].add(index)
            by_type[tag[0]].add(index)
    holders = _holders(shapes) if len(by_tag["object", None]) > _COMPARED else None
    for index, own in enumerate(tags):
        rivals: set[int] = set()
        for kind, constant in own:
            if constant is not None:
                rivals |= by_tag[kind, constant]
            elif kind == "object" and holders:
                for objects in shapes[index].objects:
                    known = [holders[name] for name in objects.required] or [by_type[kind]]
                    rivals |= holders[None] | min(known, key=len)
            else:
                rivals |= by_type[kind]
        for kind in {kind for kind, constant in own if constant is not None}:
            rivals |= by_tag[kind, None]
        normalizer.document.spend(len(own) + 3 * len(rivals))
        yield sorted(rivals - {index})


def _holders(shapes: list[Shape]) -> dict[str | None, set[int]]:
    """The shapes with a closed object that lists each key. Under None, those with an open one."""
    holders: dict[str | None, set[int]] = defaultdict(set)
    for index, shape in enumerate(shapes):
        for objects in shape.objects:
            for key in objects.values if CLOSED in objects.rules else (None,):
                holders[key].add(index)
    return holders


def split_overlap(shape: Shape, other: Shape, normalizer: Shaper) -> tuple[Shape, Shape]:
    """What is surely outside `other`, and what may be. What is surely inside is in neither."""
    if normalizer.document.skipped and (shape.words or shape.texts or shape.figures):
        # A skipped keyword has made `other` too large to say which constants are inside it.
        apart, rest = split_overlap(
            shape._replace(words=0, texts={}, figures={}), other, normalizer
        )
        return apart, rest._replace(words=shape.words, texts=shape.texts, figures=shape.figures)
    algebra = normalizer.algebra
    normalizer.document.spend(6)
    if shape.figures:
        normalizer.document.spend(steps_for_figures(shape.figures) * (1 + len(other.numbers)))
    if shape.texts:
        normalizer.document.spend(steps_to_judge(shape.texts, other.strings))
    outside: dict[str, None] = {}
    doubtful: dict[str, None] = {}
    for text in shape.texts:
        verdicts = [has_text(strings, text) for strings in other.strings]
        if text not in other.texts and True not in verdicts:
            (doubtful if None in verdicts else outside)[text] = shape.texts[text]
    figures = {
        value: spellings
        for value, spellings in shape.figures.items()
        if value not in other.figures and not any(has_figure(each, value) for each in other.numbers)
    }
    strings = shape.strings if other.strings or other.texts else ()
    numbers = shape.numbers if other.numbers or other.figures else ()
    arrays = [any(algebra.meet_arrays(own, each) for each in other.arrays) for own in shape.arrays]
    objects = [
        not all(algebra.are_disjoint(own, each) for each in other.objects) for own in shape.objects
    ]
    apart = Shape(
        shape.words & ~other.words,
        outside,
        figures,
        () if strings else shape.strings,
        () if numbers else shape.numbers,
        tuple(own for own, overlaps in zip(shape.arrays, arrays, strict=True) if not overlaps),
        tuple(own for own, overlaps in zip(shape.objects, objects, strict=True) if not overlaps),
    )
    overlapping = Shape(
        0,
        doubtful,
        {},
        strings,
        numbers,
        tuple(compress(shape.arrays, arrays)),
        tuple(compress(shape.objects, objects)),
    )
    return apart, overlapping


def widest(alternatives: tuple[Objects, ...], document: Document) -> tuple[Objects, ...]:
    """Drops each alternative that asks all that another does, and more."""
    kept: list[tuple[frozenset[Hashable], Objects]] = []
    asked: dict[str, set[Node]] = defaultdict(set)
    for objects in alternatives:
        document.spend(len(objects.values) // 4)
        for key, node in objects.values.items():
            asked[key].update(node.parts or (node,))
    demands = [(frozenset(_demands(objects, asked)), objects) for objects in alternatives]
    for own, objects in sorted(demands, key=lambda pair: len(pair[0])):
        document.spend(4 + len(own) // 2 + len(kept) // 12)
        # A rule spares the listed keys, so it asks less of an object that lists more.
        if not any(
            fewer <= own and (not other.rules or objects.values.keys() <= other.values.keys())
            for fewer, other in kept
        ):
            kept.append((own, objects))
    return tuple(objects for _, objects in kept)


def _demands(objects: Objects, asked: dict[str, set[Node]]) -> Iterator[Hashable]:
    """To forbid a key is to ask of it all that any alternative does."""
    yield from objects.required
    for key, node in objects.values.items():
        if node is NOTHING:
            yield from ((key, part) for part in asked[key])
        elif node is not ANYTHING:
            yield from ((key, part) for part in node.parts or (node,))
    yield from objects.rules + objects.dependencies + objects.witnesses + objects.conditions
    yield objects.names, objects.least, objects.most


def find_tags(shapes: list[Shape], normalizer: Shaper) -> tuple[str, list[Node]]:
    """A key that tells the objects apart, and the sets of constants that they require of it."""
    key = _discriminator(shapes, normalizer)
    if key is None:
        return "", []
    tagged = [each for shape in shapes for each in shape.objects if _labels(each, key, normalizer)]
    return key, list(dict.fromkeys(objects.values[key] for objects in tagged))


def _discriminator(shapes: list[Shape], normalizer: Shaper) -> str | None:
    """A required key whose constants differ between two neighbours among the first objects."""
    candidates = [shape.objects[0] for shape in shapes if shape.objects][:_COMPARED]
    for first, second in pairwise(candidates):
        for key in first.required:
            labels = _labels(second, key, normalizer)
            if labels and labels != _labels(first, key, normalizer):
                return key
    return None


def _labels(objects: Objects, key: str | None, normalizer: Shaper) -> list[_Tag]:
    """The constants that the key must have one of, if there are such."""
    if key is None or key not in objects.required or key not in objects.values:
        return []
    shape = normalizer.peek(objects.values[key])
    return list(_constants(shape)) if shape.is_labels else []


def _constants(shape: Shape) -> Iterator[_Tag]:
    yield from (("word", word) for word in WORDS if shape.words & word)
    yield from (("string", text) for text in shape.texts)
    yield from (("number", value) for value in shape.figures)


def _tags(shape: Shape, key: str | None, normalizer: Shaper) -> Iterator[_Tag]:
    yield from _constants(shape)
    for kind, some in (
        ("string", shape.strings),
        ("number", shape.numbers),
        ("array", shape.arrays),
    ):
        if some:
            yield kind, None
    for objects in shape.objects:
        labels = _labels(objects, key, normalizer)
        yield from [("object", label) for label in labels] if labels else [("object", None)]
