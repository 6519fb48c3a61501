"""Works out a node's shape.

Only keywords that apply to the same value recurse here. Items and members stay nodes, so a
recursive schema needs no special care. To prune, we peek at the shapes of those nodes; a peek that
comes back to a node in progress, or goes too deep, just learns nothing.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import partial

from ...errors import LimitError
from .algebra import Algebra
from .assertions import (
    read_constants,
    read_dependent_schemas,
    read_typed,
    read_types,
    skips_a_pattern,
)
from .conditions import Conditions, Step
from .containers import other_arrays, other_objects
from .document import Document
from .drafts import IN_PLACE, REFERENCES, TYPED_KEYWORDS, UNEVALUATED
from .lowering.strings import string_lexeme
from .nodes import ANYTHING, NOTHING, Node, Subschema, endless_loop, negate
from .overlap import find_rivals, find_tags, split_overlap, widest
from .scalars import numbers_between, other_numbers, other_strings
from .shapes import ALL_WORDS, FULL, TYPES, Objects, Shape, Strings, Ways, other_types
from .unevaluated import unevaluated_by_key, unevaluated_cases

_DEEPEST_PEEK = 24
_FEW_TAGS = 2
_MOST_ORDERED_VARIANTS = 16
_CHOICES = frozenset({"oneOf", "if"})
_CONSTANTS = ("enum", "const")


class _Circular(Exception):
    def __init__(self, node: Node) -> None:
        self.node = node


def _is_idle(shape: Shape, constants: Shape) -> bool:
    """Whether the shape is `"type": "string"` beside a list of strings, as most lists have it."""
    others = constants.words or constants.figures or constants.arrays or constants.objects
    return shape is TYPES["string"] and not others


class Normalizer:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.algebra = Algebra(document, self.is_empty)
        self.conditions = Conditions(document, self.algebra)
        self._meet = self.algebra.meet
        self._join = self.algebra.join
        self._depth = 0
        self._empty_strings: dict[Strings, bool] = {}
        self._by_constants: dict[Hashable, Node] = {}

    def shape(self, node: Node) -> Shape:
        shape: Shape | None = node.shape
        if shape is not None:
            return shape
        if node.busy:
            raise _Circular(node)
        if node.waits_for and node.waits_for.busy:
            raise _Circular(node.waits_for)
        if self._depth > self.document.limits.nesting:
            raise LimitError("nesting", f"{node.place()[:80]}: combinators are nested too deeply")
        node.busy = True
        self._depth += 1
        try:
            if isinstance(node, Subschema):
                shape = self._valid(node)
            elif isinstance(node.opposite, Subschema):
                shape = self._join(self._violations(node.opposite))
            else:
                shape = self._shape_of_parts(node)
        except _Circular as circular:
            if self._depth == 1:
                raise endless_loop(circular.node) from None
            node.waits_for = circular.node
            raise
        finally:
            node.busy = False
            self._depth -= 1
        node.shape = shape
        return shape

    def peek(self, node: Node) -> Shape:
        """The node's shape or, if that cannot be had now, a larger one."""
        if node.shape is None and self._depth > _DEEPEST_PEEK:
            return FULL
        try:
            return self.shape(node)
        except _Circular:
            return FULL

    def is_empty(self, node: Node) -> bool:
        """False where that is not known."""
        shape = self.peek(node)
        if shape.strings and sum(map(bool, shape)) == 1:
            return all(map(self._has_no_string, shape.strings))
        return not any(shape)

    def _has_no_string(self, strings: Strings) -> bool:
        if len(strings.matching + strings.avoiding) < 2:
            return False
        if strings not in self._empty_strings:
            wider = strings._replace(
                matching=tuple(each.swapped() for each in strings.matching),
                avoiding=tuple(each.swapped() for each in strings.avoiding),
            )
            self._empty_strings[strings] = not self.document.count_texts(string_lexeme(wider), 1)
        return self._empty_strings[strings]

    def _valid(self, node: Subschema) -> Shape:
        document, keywords = self.document, node.keywords
        document.spend(7)
        shape = read_types(node)
        if not keywords.isdisjoint(TYPED_KEYWORDS):
            shape = read_typed(document, node, shape)
        if shape.objects and "patternProperties" in keywords:
            shape = shape._replace(objects=(self._with_patterns_applied(shape.objects[0]),))
        for keyword in _CONSTANTS:
            if keyword in keywords:
                constants = read_constants(document, node, keyword)
                shape = constants if _is_idle(shape, constants) else self._meet(shape, constants)
        return shape if keywords.isdisjoint(IN_PLACE) else self._apply_in_place(shape, node)

    def _with_patterns_applied(self, objects: Objects) -> Objects:
        patterns = Objects(rules=tuple(rule for rule in objects.rules if rule.inside))
        values = {
            key: self.document.both(value, self.algebra.value(patterns, key))
            for key, value in objects.values.items()
        }
        return objects._replace(values=values)

    def _apply_in_place(self, shape: Shape, node: Subschema) -> Shape:
        document, keywords = self.document, node.keywords
        order = list(node.schema)
        own_keys_at = order.index("properties") if "properties" in keywords else 0
        bases, others = [], [shape]
        choices = [node]
        for keyword, part in self._conjuncts(node):
            if isinstance(part, Subschema) and part.keywords <= _CHOICES:
                # Its branches are often told apart only by what is required beside it.
                choices.append(part)
                continue
            other = self.shape(part)
            # A plain base that is written before `properties` lists its keys before them.
            if len(other.objects) == 1 and order.index(keyword) < own_keys_at:
                bases.append(other)
            else:
                others.append(other)
        shape = self._meet(self.algebra.meet_all(bases), self.conditions.meet_all(others))
        if "anyOf" in keywords:
            shape = self._meet(shape, self._join(map(self.shape, document.listed(node, "anyOf"))))
        shape = self.conditions.narrow(shape, list(self._steps(node, choices)))
        for keyword in UNEVALUATED:
            if keyword in keywords:
                shape = self._unevaluated(shape, node, keyword)
        return shape

    def _steps(self, node: Subschema, choices: list[Subschema]) -> Iterator[Step]:
        document = self.document
        for choice in choices:
            if "oneOf" in choice.keywords:
                branches = document.listed(choice, "oneOf")
                yield Step(partial(self._exactly_one, branches=branches), is_union=True)
            if "if" in choice.keywords and ("then" in choice.schema or "else" in choice.schema):
                then, otherwise = document.at(choice, "then"), document.at(choice, "else")
                yield Step(partial(self._conditional, node=choice, then=then, otherwise=otherwise))
        if "not" in node.keywords:
            yield Step(partial(self._without, node=document.at(node, "not")))
        if dependents := read_dependent_schemas(document, node):
            yield from self._dependent_steps(dependents)

    def _violations(self, node: Subschema) -> Iterator[Shape]:
        """Each way to break the subschema."""
        document, keywords = self.document, node.keywords
        types = read_types(node)
        yield other_types(types)
        typed = read_typed(document, node, types)
        document.spend(sum(len(arrays.prefix) ** 2 for arrays in typed.arrays) // 16)
        yield Shape(
            strings=tuple(other for each in typed.strings for other in other_strings(each)),
            numbers=tuple(other for each in typed.numbers for other in other_numbers(each)),
            arrays=tuple(other for each in typed.arrays for other in other_arrays(each)),
            objects=tuple(other for each in typed.objects for other in other_objects(each)),
        )
        if any(skips_a_pattern(node, objects) for objects in typed.objects):
            yield Shape(objects=FULL.objects)
        for keyword in _CONSTANTS:
            if keyword in keywords:
                yield self.other_than(read_constants(document, node, keyword))
        for _, part in self._conjuncts(node):
            yield self.shape(negate(part))
        if "anyOf" in keywords:
            yield self._none_of(document.listed(node, "anyOf"))
        if "oneOf" in keywords:
            branches = document.listed(node, "oneOf")
            yield self._none_of(branches)
            shapes = list(map(self.shape, branches))
            for index, rivals in enumerate(find_rivals(shapes, self)):
                yield from (self._meet(shapes[index], shapes[at]) for at in rivals if at > index)
        if "not" in keywords:
            yield self.shape(document.at(node, "not"))
        if "if" in keywords:
            then, otherwise = document.at(node, "then"), document.at(node, "else")
            yield self._conditional(FULL, node, negate(then), negate(otherwise))
        for key, dependent in read_dependent_schemas(document, node):
            yield self._with_key(key, negate(dependent))
        for keyword in UNEVALUATED:
            if keyword in keywords:
                for condition, rest in unevaluated_cases(self, node, keyword, broken=True):
                    yield self._conjunction(rest, condition)

    def _conjuncts(self, node: Subschema) -> Iterator[tuple[str, Node]]:
        for keyword in REFERENCES:
            if keyword in node.keywords:
                yield keyword, self.document.referenced(node, keyword)
        if "allOf" in node.keywords:
            yield from (("allOf", part) for part in self.document.listed(node, "allOf"))

    def _shape_of_parts(self, node: Node) -> Shape:
        first = node.extends
        if first and first.shape:
            return self._conjunction(first.shape, node.parts[len(first.parts) :])
        return self._conjunction(FULL, node.parts)

    def _conjunction(self, shape: Shape, parts: tuple[Node, ...]) -> Shape:
        for part in parts:
            if not part.negated and any(shape):
                shape = self._meet(shape, self.shape(part))
        steps = [self._avoiding(negate(part)) for part in parts if part.negated]
        return self.conditions.narrow(shape, steps)

    def _avoiding(self, node: Node, within: Shape | None = None) -> Step:
        def options(hosts: Shape) -> Ways:
            overlapping = split_overlap(hosts, within or self.shape(node), self)[1]
            return (self.shape(negate(node)) if overlapping.objects else FULL).objects

        return Step(
            lambda shape: self._without(shape, node, within) if any(shape) else shape,
            options=options,
        )

    def _none_of(self, branches: list[Node]) -> Shape:
        everything = self._split_by_tag(branches) if len(branches) > _FEW_TAGS else FULL
        return self._conjunction(everything, tuple(map(negate, branches)))

    def _split_by_tag(self, branches: list[Node]) -> Shape:
        """All values. An object with one branch's tag need break only that branch, so the ways
        to break the branches add up and do not multiply."""
        key, tags = find_tags(list(map(self.shape, branches)), self)
        if len(tags) <= _FEW_TAGS:
            return FULL
        untagged = Node()
        untagged.shape = self.other_than(self._join(map(self.shape, tags)))
        tagged = [Objects({key: tag}, {key: None}) for tag in tags]
        return FULL._replace(objects=(*tagged, Objects({key: untagged})))

    def _without(self, shape: Shape, node: Node, within: Shape | None = None) -> Shape:
        """Negates the node only for the alternatives that it may overlap.

        `within` has at least the values that the node and the shape share.
        """
        if shape is FULL:
            return self.shape(negate(node))
        apart, overlapping = split_overlap(shape, within or self.shape(node), self)
        if not any(overlapping):
            return apart
        remaining = self._join([apart, self._meet(overlapping, self.shape(negate(node)))])
        if len(remaining.objects) > max(1, len(shape.objects)):
            return remaining._replace(objects=widest(remaining.objects, self.document))
        return remaining

    def _exactly_one(self, shape: Shape, branches: list[Node]) -> Shape:
        shapes = [self._meet(shape, self.shape(branch)) for branch in branches]
        exclusive, may_merge = [], True
        for remaining, rivals in zip(shapes, find_rivals(shapes, self), strict=True):
            if rivals:
                steps = [self._avoiding(branches[rival], shapes[rival]) for rival in rivals]
                remaining, left = self.conditions.multiply(remaining, steps)
                if left and may_merge:
                    if merged := self._as_one_condition(shape, branches, shapes):
                        return merged
                    may_merge = False
                remaining = self.conditions.side_by_side(remaining, left)
            exclusive.append(remaining)
        return self._join(exclusive)

    def _as_one_condition(
        self, shape: Shape, branches: list[Node], shapes: list[Shape]
    ) -> Shape | None:
        """A `oneOf` in one object, not one for each variant. That forgets the order of the keys
        that only a variant requires, so it is done for a few variants only if there are none."""
        if self.document.options.ordered and len(branches) <= _MOST_ORDERED_VARIANTS:
            shared = {key for objects in shape.objects for key in objects.required}
            if any(objects.required.keys() - shared for each in shapes for objects in each.objects):
                return None
        variants = (
            (self.shape(each).objects, self.shape(negate(each)).objects) for each in branches
        )
        merged = self.conditions.exactly_one(Shape(objects=shape.objects), variants)
        others = shape._replace(objects=())
        return merged and self._join([self._exactly_one(others, branches), merged])

    def _conditional(self, shape: Shape, node: Subschema, then: Node, otherwise: Node) -> Shape:
        condition = self.document.at(node, "if")
        apart, overlapping = split_overlap(shape, self.shape(condition), self)
        # Only containers are worth leaving out of the branch that they cannot take.
        may_hold = shape._replace(arrays=overlapping.arrays, objects=overlapping.objects)
        held = self._conjunction(may_hold, (then, condition))
        failed = self._join([apart, self._conjunction(overlapping, (negate(condition),))])
        return self._join([held, self._conjunction(failed, (otherwise,))])

    def _dependent_steps(self, dependents: list[tuple[str, Node]]) -> Iterator[Step]:
        """A dependent schema that only requires keys needs no alternatives."""
        pairs: list[tuple[str, str]] = []
        idle: dict[str, Node] = {}
        for key, dependent in dependents:
            options = self.shape(dependent).objects
            if len(options) == 1 and options[0] == Objects(required=options[0].required):
                self.document.spend(len(options[0].required))
                own = [(key, needed) for needed in options[0].required if needed != key]
                pairs += own
                if not own and not self.document.options.extra_keys:
                    # No pair names the key, so it would be kept out.
                    idle[key] = ANYTHING
            else:
                yield Step(partial(self._depending, key=key, options=options))
        if pairs or idle:
            needing = FULL._replace(objects=(Objects(idle, dependencies=tuple(pairs)),))
            yield Step(partial(self._meet, second=needing))

    def _depending(self, shape: Shape, key: str, options: tuple[Objects, ...]) -> Shape:
        """An object lacks the key, or is in one of the options."""
        # The key is listed but not required, so what is in an option already is not split.
        holding = self._meet(
            Shape(objects=tuple(map(self._with_shared_labels, options))),
            Shape(objects=(Objects({key: ANYTHING}),)),
        )
        met = self._meet(shape, FULL._replace(objects=(*holding.objects, Objects({key: NOTHING}))))
        if len(met.objects) > max(2, len(shape.objects)):
            return met._replace(objects=widest(met.objects, self.document))
        return met

    def _with_shared_labels(self, objects: Objects) -> Objects:
        """Gives equal sets of constants one node, so that asking for one again adds nothing."""
        values = dict(objects.values)
        for key, node in objects.values.items():
            shape = self.peek(node)
            self.document.spend(2 + len(shape.texts) // 8 + len(shape.figures))
            if shape.is_labels:
                constants = shape.words, frozenset(shape.texts), frozenset(shape.figures.items())
                values[key] = self._by_constants.setdefault(constants, node)
        return objects._replace(values=values)

    def _with_key(self, key: str, node: Node) -> Shape:
        return self._meet(Shape(objects=(Objects(required={key: None}),)), self.shape(node))

    def _unevaluated(self, shape: Shape, node: Subschema, keyword: str) -> Shape:
        if keyword == "unevaluatedItems":
            spared, affected = shape._replace(arrays=()), Shape(arrays=shape.arrays)
        else:
            spared, affected = shape._replace(objects=()), Shape(objects=shape.objects)
        has_conditions = any(objects.conditions for objects in affected.objects)
        if has_conditions and (by_key := unevaluated_by_key(self, node)):
            return self._join([spared, self._meet(affected, by_key)])
        cases = unevaluated_cases(self, node, keyword, broken=False) if any(affected) else ()
        met = [
            self._meet(self._conjunction(affected, condition), rest) for condition, rest in cases
        ]
        return self._join([spared, *met])

    def other_than(self, constants: Shape) -> Shape:
        strings = (
            (Strings(excluded=frozenset(constants.texts)),) if constants.texts else FULL.strings
        )
        numbers = numbers_between(constants.figures) if constants.figures else FULL.numbers
        self.algebra.check_breadth(len(numbers))
        shape = FULL._replace(words=ALL_WORDS & ~constants.words, strings=strings, numbers=numbers)
        for arrays in constants.arrays:
            self.document.spend(len(arrays.prefix) ** 2 // 16)
            shape = self._meet(shape, FULL._replace(arrays=tuple(other_arrays(arrays))))
        for objects in constants.objects:
            shape = self._meet(shape, FULL._replace(objects=tuple(other_objects(objects))))
        return shape
