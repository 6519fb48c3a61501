"""Union and intersection of shapes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import reduce
from typing import TypeVar

from ...errors import LimitError
from .containers import Containers
from .document import Document
from .nodes import Node
from .scalars import (
    has_figure,
    has_text,
    meet_numbers,
    meet_strings,
    steps_for_figures,
    steps_to_judge,
)
from .shapes import ALL_NUMBERS, ALL_STRINGS, AS_INTEGER, FULL, Exact, Objects, Shape, Strings

_Alternative = TypeVar("_Alternative")
_RULES_PER_ALTERNATIVE = 100
_FEW_SHAPES = 16


class Algebra(Containers):
    def __init__(self, document: Document, is_empty: Callable[[Node], bool]) -> None:
        super().__init__(document, is_empty)
        self._most_alternatives = document.limits.grammar_size // _RULES_PER_ALTERNATIVE

    def join(self, shapes: Iterable[Shape]) -> Shape:
        listed = [shape for shape in shapes if any(shape)]
        if len(listed) == 1:
            return listed[0]
        words = 0
        texts: dict[str, None] = {}
        figures: dict[Exact, int] = {}
        for shape in listed:
            self._spend(2 + (len(shape.texts) + len(shape.objects)) // 4)
            words |= shape.words
            texts.update(shape.texts)
            if shape.figures:
                self._add_figures(figures, shape.figures)
        strings = _union([each for shape in listed for each in shape.strings], FULL.strings)
        return Shape(
            words,
            {} if strings is FULL.strings else texts,
            figures,
            strings,
            _union([each for shape in listed for each in shape.numbers], FULL.numbers),
            _union([each for shape in listed for each in shape.arrays], FULL.arrays),
            _union([each for shape in listed for each in shape.objects], FULL.objects, id),
        )

    def meet(self, first: Shape, second: Shape) -> Shape:
        """Keys that `first` lists come before those of `second`."""
        if second is FULL:
            return first
        if first is FULL:
            return second
        self._spend(3 + 8 * len(first.numbers) * len(second.numbers))
        for own, others in ((first.strings, second.strings), (second.strings, first.strings)):
            for each in own:
                if each.avoiding or each.excluded:
                    self._spend((len(each.avoiding) + len(each.excluded) // 8) * len(others))
        if len(first.objects) > 1:
            # Finding equal alternatives reads every key.
            self._spend(sum(len(each.values) for each in first.objects) * len(second.objects) // 3)
        strings = self._product(first.strings, second.strings, meet_strings)
        texts: Mapping[str, None] = {}
        if first.texts or second.texts:
            texts, doubtful = self._texts_in(first.texts, second)
            if first.strings:
                more_texts, more_doubtful = self._texts_in(second.texts, first)
                texts, doubtful = {**texts, **more_texts}, doubtful + more_doubtful
            strings += doubtful
        figures = self._figures_in(first.figures, second) if first.figures else {}
        if second.figures:
            self._add_figures(figures, self._figures_in(second.figures, first))
        return Shape(
            first.words & second.words,
            texts,
            figures,
            strings,
            self._product(first.numbers, second.numbers, meet_numbers),
            self._product(first.arrays, second.arrays, self.meet_arrays),
            self._product(first.objects, second.objects, self.meet_objects, _object_key),
        )

    def meet_all(self, shapes: list[Shape]) -> Shape:
        """Many plain objects are merged by halves, so that the first keys are not copied for each.

        Unions go one by one, since what came before prunes them.
        """
        if len(shapes) > _FEW_SHAPES and all(len(shape.objects) == 1 for shape in shapes):
            half = len(shapes) // 2
            return self.meet(self.meet_all(shapes[:half]), self.meet_all(shapes[half:]))
        return reduce(self.meet, shapes, FULL)

    def check_breadth(self, alternatives: int) -> None:
        """Each alternative that stays alive slows every mask."""
        if alternatives > self._most_alternatives:
            raise LimitError(
                "grammar_size",
                f"the combinators multiply to over {self._most_alternatives:,} alternatives",
            )

    def _product(
        self,
        firsts: tuple[_Alternative, ...],
        seconds: tuple[_Alternative, ...],
        meet: Callable[[_Alternative, _Alternative], _Alternative | None],
        key: Callable[[_Alternative], Hashable] | None = None,
    ) -> tuple[_Alternative, ...]:
        if not firsts or not seconds:
            return ()
        product: list[_Alternative] = []
        for first in firsts:
            self._spend(4 * len(seconds))
            row = []
            for second in seconds:
                met = meet(first, second)
                if met is first:
                    row = [first]
                    break
                if met is not None:
                    row.append(met)
            product += row
            if len(product) > len(firsts) + len(seconds):
                self.check_breadth(len(product))
        return _union(product, (), key) if len(firsts) > 1 else tuple(product)

    def _texts_in(
        self, texts: Mapping[str, None], shape: Shape
    ) -> tuple[Mapping[str, None], tuple[Strings, ...]]:
        """The texts that are in the shape, and alternatives for those that may be."""
        if ALL_STRINGS in shape.strings:
            return texts, ()
        if not shape.strings and len(shape.texts) < len(texts):
            self._spend(len(shape.texts) // 2)
            return {text: None for text in shape.texts if text in texts}, ()
        self._spend(steps_to_judge(texts, shape.strings))
        kept: dict[str, None] = {}
        doubtful: list[Strings] = []
        for text in texts:
            verdicts = [has_text(strings, text) for strings in shape.strings]
            if text in shape.texts or True in verdicts:
                kept[text] = None
            elif None in verdicts:
                doubtful += [
                    strings._replace(only=text)
                    for strings, verdict in zip(shape.strings, verdicts, strict=True)
                    if verdict is None
                ]
        return kept, tuple(doubtful)

    def _add_figures(self, figures: dict[Exact, int], more: Mapping[Exact, int]) -> None:
        if not figures:
            # This reuses the hashes, which are slow for fractions.
            self._spend(len(more) // 8)
            figures.update(more)
            return
        self._spend(steps_for_figures(more))
        for value, spellings in more.items():
            figures[value] = figures.get(value, 0) | spellings

    def _figures_in(self, figures: Mapping[Exact, int], shape: Shape) -> dict[Exact, int]:
        if ALL_NUMBERS in shape.numbers:
            self._spend(len(figures) // 8)
            return dict(figures)
        if not shape.numbers and len(shape.figures) < len(figures):
            figures = {value: figures[value] for value in shape.figures if value in figures}
        self._spend(steps_for_figures(figures) * (1 + len(shape.numbers)))
        kept = {}
        for value, spellings in figures.items():
            allowed = shape.figures.get(value, 0)
            for numbers in shape.numbers:
                if has_figure(numbers, value):
                    allowed |= AS_INTEGER if numbers.integer else spellings
            if spellings & allowed:
                kept[value] = spellings & allowed
        return kept


def _union(
    alternatives: Sequence[_Alternative],
    everything: tuple[_Alternative, ...],
    key: Callable[[_Alternative], Hashable] | None = None,
) -> tuple[_Alternative, ...]:
    if everything and everything[0] in alternatives:
        return everything
    if len(alternatives) < 2:
        return tuple(alternatives)
    if key is None:
        return tuple(dict.fromkeys(alternatives))
    return tuple({key(each): each for each in alternatives}.values())


def _object_key(objects: Objects) -> Hashable:
    return frozenset(objects.values.items()), frozenset(objects.required), objects[2:]
