"""Arrays, as counted rules.

A state is how far the prefix has come, and how many items each `contains` has seen. The core keeps
the total count, so `minItems` and `maxItems` add no states. Where `contains` has the larger bounds,
the two change places.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from ....ir.nodes import EPSILON, Edge, Symbol
from ..nodes import NOTHING, Node, negate
from ..normalizer import Normalizer
from ..shapes import Arrays, Contains, Shape
from .site import Site
from .unique import MANY, constants

_State = TypeVar("_State", bound=Hashable)
_Step = tuple[Symbol, bool, _State]
"""An item, whether the core counts it, and the state after it."""
_Progress = tuple[int, tuple[int, ...]]
_OPENED, _CLOSED, _FIRST = 1, 2, 3
_FEW_MATCHES = 32
_MOST_TRACKED = 10
"""Values for which the states may record which have come."""


def define_array(site: Site, arrays: Arrays, into: Symbol) -> None:
    if arrays.most is not None and arrays.least > arrays.most:
        return
    if arrays.contains:
        if arrays.most is not None and any(each.least > arrays.most for each in arrays.contains):
            return
        arrays = arrays._replace(contains=tuple(_within(arrays, each) for each in arrays.contains))
        if _has_many_matches(arrays) and not site.workspace.options.counts_every_item:
            _define_counting_matches(site, arrays, into)
            return
    if arrays.prefix or arrays.contains or arrays.unique or arrays.repeating:
        _define_with_states(site, arrays, into)
        return
    item = site.inner().symbol(arrays.rest)
    if site.plain_array is None:
        site.plain_array = _edges(site, 0, lambda _: [(item, True, 0)], lambda _: True)
        edges = site.plain_array
    else:
        site.workspace.document.spend(12)
        edges = [
            Edge(edge.source, item, edge.target, True) if edge.counted else edge
            for edge in site.plain_array
        ]
    _define(site, arrays, edges, into)


def _define(
    site: Site, arrays: Arrays, edges: list[Edge], into: Symbol, distinct: int | None = None
) -> None:
    site.workspace.builder.array(
        edges,
        [_CLOSED],
        min_count=arrays.least,
        max_count=arrays.most,
        distinct=distinct,
        repeats=arrays.repeating is not None,
        into=into,
    )


def _within(arrays: Arrays, wanted: Contains) -> Contains:
    """Without a `maxContains` that the array is too short to pass."""
    idle = arrays.most is not None and wanted.most is not None and wanted.most >= arrays.most
    return wanted._replace(most=None) if idle else wanted


def _has_many_matches(arrays: Arrays) -> bool:
    if len(arrays.contains) > 1 or arrays.unique or arrays.repeating:
        return False
    wanted = arrays.contains[0]
    items = max(_FEW_MATCHES, arrays.least, arrays.most or 0)
    return max(wanted.least, wanted.most or 0) > items


def _define_counting_matches(site: Site, arrays: Arrays, into: Symbol) -> None:
    """A state is the number of items, as far as it matters. The core counts those that match."""
    wanted, inner = arrays.contains[0], site.inner()
    if wanted.most is not None and wanted.least > wanted.most:
        return
    last = max(len(arrays.prefix), wanted.start, arrays.least, arrays.most or 0)

    def steps(position: int) -> Iterator[_Step[int]]:
        if position != arrays.most:
            for item, (_, (matched,)) in _steps(
                site.workspace.normalizer, arrays, (position, (0,))
            ):
                yield inner.symbol(item), bool(matched), min(position + 1, last)

    edges = _edges(site, 0, steps, lambda position: position >= arrays.least)
    site.workspace.builder.array(
        edges, [_CLOSED], min_count=wanted.least, max_count=wanted.most, into=into
    )


def _define_with_states(site: Site, arrays: Arrays, into: Symbol) -> None:
    workspace = site.workspace
    if arrays.unique and arrays.most in (0, 1):
        arrays = arrays._replace(unique=None)
    if arrays.unique and arrays.least > 1 and workspace.counter.too_few(arrays):
        return
    if arrays.repeating or (arrays.unique and not workspace.counter.never_runs_out(arrays)):
        if _define_by_values(site, arrays, into):
            return
        if not _can_always_repeat(arrays):
            workspace.document.refuse(
                arrays.repeating or arrays.unique or NOTHING, "uniqueItems", _why(arrays)
            )
            arrays = arrays._replace(unique=None, repeating=None)

    inner = site.inner(bool(arrays.unique or arrays.repeating))
    items: set[Node] = set()
    most_in_prefix = arrays.most is not None and arrays.most <= len(arrays.prefix)

    def steps(progress: _Progress) -> Iterator[_Step[_Progress]]:
        if most_in_prefix and progress[0] == arrays.most:
            return
        for item, following in _steps(workspace.normalizer, arrays, progress):
            items.add(item)
            yield inner.symbol(item), True, following

    # A state within the prefix knows its position, and spares the core a table of states by counts.
    least = arrays.least if arrays.least <= len(arrays.prefix) and not arrays.unique else 0

    def may_end(progress: _Progress) -> bool:
        return progress[0] >= least and _may_end(arrays, progress)

    edges = _edges(site, _start(arrays), steps, may_end)
    distinct = None
    if arrays.unique:
        distinct = min((workspace.counter.count(item).least for item in items), default=MANY)
    most = None if most_in_prefix and not arrays.unique else arrays.most
    _define(site, arrays._replace(least=arrays.least - least, most=most), edges, into, distinct)


def _can_always_repeat(arrays: Arrays) -> bool:
    """Whether an array that needs two equal items has room for them, whatever came before."""
    bounds = arrays.most, *(each.most for each in arrays.contains)
    return bool(arrays.repeating) and not arrays.prefix and all(most is None for most in bounds)


def _why(arrays: Arrays) -> str:
    if arrays.repeating:
        return (
            "a negated uniqueItems (under not, if or an overlapping oneOf) needs two equal items, "
            "which beside maxItems, maxContains or prefixItems is enforced only for up to "
            f"{_MOST_TRACKED} constants; use anyOf"
        )
    return (
        "the items that the array must have might run out of distinct values; "
        "lower minItems or allow more values"
    )


def _start(arrays: Arrays) -> _Progress:
    return 0, (0,) * len(arrays.contains)


def _may_end(arrays: Arrays, progress: _Progress) -> bool:
    return all(seen >= each.least for each, seen in zip(arrays.contains, progress[1], strict=True))


def _steps(
    normalizer: Normalizer, arrays: Arrays, progress: _Progress
) -> list[tuple[Node, _Progress]]:
    position, counts = progress
    following = position + 1
    if position >= len(arrays.prefix) and all(position >= each.start for each in arrays.contains):
        following = position
    options: list[tuple[Node, tuple[int, ...]]] = [(arrays.item(position), ())]
    for wanted, seen in zip(arrays.contains, counts, strict=True):
        options = [
            (narrowed, (*so_far, count))
            for item, so_far in options
            for condition, count in _outcomes(wanted, seen, position, arrays.unique is not None)
            if not normalizer.is_empty(
                narrowed := normalizer.document.both(item, condition or item)
            )
        ]
        normalizer.document.spend(10 * len(options))
    return [(item, (following, after)) for item, after in options if item is not NOTHING]


def _outcomes(
    wanted: Contains, seen: int, position: int, unique: bool
) -> Iterator[tuple[Node | None, int]]:
    """What the next item may be, each with the count after it."""
    if position < wanted.start or (wanted.most is None and seen >= wanted.least):
        yield None, seen
        return
    if seen != wanted.most:
        yield wanted.node, seen + 1
    # Without an upper bound, a match may go uncounted, unless that would use the value up.
    yield (negate(wanted.node) if unique or wanted.most is not None else None), seen


def _edges(
    site: Site,
    start: _State,
    steps: Callable[[_State], Iterable[_Step[_State]]],
    may_end: Callable[[_State], bool],
) -> list[Edge]:
    """Each state that an item leads to has two numbers: before its comma, and after it."""
    marks = site.punctuation("[]")
    edges = [Edge(0, marks.open, _OPENED)]
    first = _OPENED
    if marks.first != EPSILON:
        first = _FIRST
        edges.append(Edge(_OPENED, marks.first, first))
    if may_end(start):
        edges.append(Edge(_OPENED, marks.close_empty, _CLOSED))
    numbers: dict[_State, int] = {}
    pending = [(start, first)]
    while pending:
        state, source = pending.pop()
        for item, counted, following in steps(state):
            site.workspace.document.spend(6)
            target = numbers.get(following)
            if target is None:
                target = numbers[following] = max(first, _CLOSED) + 1 + 2 * len(numbers)
                edges.append(Edge(target, marks.comma, target + 1))
                if may_end(following):
                    edges.append(Edge(target, marks.close, _CLOSED))
                pending.append((following, target + 1))
            edges.append(Edge(source, item, target, counted))
    return edges


def _define_by_values(site: Site, arrays: Arrays, into: Symbol) -> bool:
    """Where the items are a few constants, lets the states say which of them have come."""
    normalizer, inner = site.workspace.normalizer, site.inner()
    items = (*arrays.prefix, arrays.rest)[: arrays.most]
    values = constants(normalizer.algebra.join(map(normalizer.shape, items)), _MOST_TRACKED)
    if values is None:
        return False
    symbols: dict[tuple[Node, int], Symbol | None] = {}

    def symbol(item: Node, index: int, value: Shape) -> Symbol | None:
        if (item, index) not in symbols:
            met = normalizer.algebra.meet(normalizer.shape(item), value)
            symbols[item, index] = inner.shape_symbol(met, item) if any(met) else None
        return symbols[item, index]

    # The bits are the values that have come, or -1 once one has come twice.
    def steps(state: tuple[_Progress, int]) -> Iterator[_Step[tuple[_Progress, int]]]:
        progress, used = state
        for item, following in _steps(normalizer, arrays, progress):
            for index, value in enumerate(values):
                again, found = used >> index & 1, symbol(item, index, value)
                if found is not None and not (again and arrays.unique):
                    yield found, True, (following, -1 if again else used | 1 << index)

    def may_end(state: tuple[_Progress, int]) -> bool:
        return _may_end(arrays, state[0]) and (state[1] == -1 or not arrays.repeating)

    edges = _edges(site, (_start(arrays), 0), steps, may_end)
    _define(site, arrays, edges, into)
    return True
