"""Runs an encoded expression a character at a time, by partial derivatives.

A state is a set of threads. A thread is the things it has yet to match, in order, and the states
of the look-aheads it has passed, which must accept when the text ends. Each look-behind runs as a
state of its own from the start of the text; `holding` names those that accept just now.
"""

from bisect import bisect_right
from functools import cache, cached_property
from itertools import pairwise

from maskwright.ir.expr import MAX_CODE_POINT, UNBOUNDED, Op

SURROGATES = range(0xD800, 0xE000)


def contains(ends, code):
    """Whether inclusive ranges, given as a flat list of their ends, hold a code point."""
    index = bisect_right(ends, code)
    return index % 2 == 1 or (index > 0 and ends[index - 1] == code)


def decode(code):
    """Nodes as (op, children, numbers), children first and the root last."""
    nodes, at = [], 0
    while at < len(code):
        op, child_count, number_count = code[at : at + 3]
        middle, end = at + 3 + child_count, at + 3 + child_count + number_count
        nodes.append((op, tuple(code[at + 3 : middle]), tuple(code[middle:end])))
        at = end
    return nodes


def one_of(texts, before=()):
    """Nodes for a choice of texts, added to those `before`."""
    nodes = [*before, *((Op.LITERAL, (), tuple(map(ord, text))) for text in texts)]
    return [*nodes, (Op.UNION, tuple(range(len(before), len(nodes))), ())]


def excluding(nodes, texts):
    more = one_of(texts, nodes)
    more.append((Op.COMPLEMENT, (len(more) - 1,), ()))
    return [*more, (Op.INTERSECT, (len(nodes) - 1, len(more) - 1), ())]


def begin(node):
    return frozenset([((("node", node),), frozenset())])


class Expression:
    """Positions are small integers; `start` is the first."""

    def __init__(self, nodes):
        self.nodes = nodes
        self._behinds = [index for index, node in enumerate(self.nodes) if node[0] == Op.BEHIND]
        self._ids, self._positions = {}, []
        for method in ("step", "accepts", "_settle"):
            setattr(self, method, cache(getattr(self, method)))
        behinds = tuple(begin(self.nodes[node][1][0]) for node in self._behinds)
        self.start = self._position(begin(len(self.nodes) - 1), behinds)

    def matches(self, text):
        position = self.start
        for character in text:
            position = self.step(position, ord(character))
        return self.accepts(position)

    def step(self, position, code):
        state, behinds, holding = self._positions[position]
        moved = tuple(self._step(behind, code, holding) for behind in behinds)
        return self._position(self._step(state, code, holding), moved)

    def accepts(self, position):
        state, _, holding = self._positions[position]
        return self._accepts(state, holding)

    @cached_property
    def classes(self):
        """Lists of ranges. The expression cannot tell apart the characters of one list."""
        sets = {numbers for op, _, numbers in self.nodes if op == Op.CHARS}
        sets |= {(c, c) for op, _, numbers in self.nodes if op == Op.LITERAL for c in numbers}
        cuts = {0, SURROGATES.start, SURROGATES.stop, MAX_CODE_POINT + 1}
        cuts = sorted(cuts | {end + index % 2 for ends in sets for index, end in enumerate(ends)})
        classes = {}
        for first, stop in pairwise(cuts):
            if first not in SURROGATES:
                signature = tuple(contains(ends, first) for ends in sets)
                classes.setdefault(signature, []).append(range(first, stop))
        return list(classes.values())

    def _position(self, state, behinds):
        if (state, behinds) not in self._ids:
            holding = frozenset()
            # Inner look-behinds are encoded first.
            for node, behind in zip(self._behinds, behinds, strict=True):
                if self._accepts(behind, holding):
                    holding |= {node}
            self._ids[state, behinds] = len(self._positions)
            self._positions.append((state, behinds, holding))
        return self._ids[state, behinds]

    def _accepts(self, state, holding):
        return any(
            not todo and all(self._accepts(ahead, holding) for ahead in aheads)
            for todo, aheads in self._settle(state, holding)
        )

    def _step(self, state, code, holding):
        threads = set()
        for todo, aheads in self._settle(state, holding):
            left = self._consume(todo[0], code, holding) if todo else None
            if left is not None:
                moved = frozenset(self._step(ahead, code, holding) for ahead in aheads)
                if all(moved):
                    threads.add((left + todo[1:], moved))
        return frozenset(threads)

    def _consume(self, task, code, holding):
        """What is left of a task after a character, or None if it cannot take it."""
        match task:
            case ("chars", ends) if code not in SURROGATES and contains(ends, code):
                return ()
            case ("all", states):
                moved = tuple(self._step(state, code, holding) for state in states)
                return (("all", moved),) if all(moved) else None
            case ("not", state) if code not in SURROGATES:
                return (("not", self._step(state, code, holding)),)
        return None

    def _settle(self, state, holding):
        """Every thread that can be reached without a character."""
        found, queue = set(state), list(state)
        while queue:
            todo, aheads = queue.pop()
            for tasks, new_aheads in self._expand(todo[0], holding) if todo else ():
                thread = ((*tasks, *todo[1:]), aheads.union(new_aheads))
                if thread not in found:
                    found.add(thread)
                    queue.append(thread)
        return found

    def _expand(self, task, holding):
        """What may stand for a task: pairs of other tasks and look-aheads passed."""
        match task:
            case ("all", states) if all(self._accepts(state, holding) for state in states):
                yield (), ()
            case ("not", state) if not self._accepts(state, holding):
                yield (), ()
            case ("repeat", body, least, most):
                if least == 0:
                    yield (), ()
                if most > 0:
                    fewer = max(least - 1, 0), most if most == UNBOUNDED else most - 1
                    yield (("node", body), ("repeat", body, *fewer)), ()
            case ("node", node):
                yield from self._expand_node(node, holding)

    def _expand_node(self, node, holding):
        op, children, numbers = self.nodes[node]
        match op:
            case Op.CHARS:
                yield [("chars", numbers)], ()
            case Op.LITERAL:
                yield [("chars", (code, code)) for code in numbers], ()
            case Op.CONCAT:
                yield [("node", child) for child in children], ()
            case Op.UNION:
                yield from (([("node", child)], ()) for child in children)
            case Op.REPEAT:
                yield [("repeat", children[0], *numbers)], ()
            case Op.INTERSECT:
                yield [("all", tuple(map(begin, children)))], ()
            case Op.COMPLEMENT:
                yield [("not", begin(children[0]))], ()
            case Op.AHEAD:
                yield (), [begin(children[0])]
            case Op.BEHIND if node in holding:
                yield (), ()
