"""Makes rules of the definitions that the start rule needs, with templates filled in."""

from __future__ import annotations

from typing import NamedTuple

from ...errors import ConstraintError, UnsupportedError, brief
from ..cfg import tree
from ..cfg.edges import beside_text
from ..cfg.source import Source, Word
from ..cfg.tree import Embedded, Literals, Node, Pattern, Reference, Rules, Text
from ..combinators.allowance import Allowance
from ..dialects.attributes import Attributes, Marker, Value, read_attributes
from ..regex.assertions import Side
from .engine_terminals import EngineSpeller
from .inserts import Inserts, is_insert, is_long_substring
from .modules import Definition, Module
from .parameters import Parameter
from .patterns import Patterns
from .syntax import Syntax, Tree, counts, first_offset, is_terminal, words
from .terminals import Spelling, declared_error

_STRUCTURE = ("choice", "sequence", "repeat", "count", "maybe", "conditional")


class _Scope(NamedTuple):
    """What the parameters of the rule in hand stand for. A `Definition` is another template."""

    arguments: dict[str, Node | Definition]
    parameter: int | None = None

    def is_copy(self) -> bool:
        """The scanner has counted the words of every body once, but not those of its copies."""
        return self is not _NO_SCOPE


_NO_SCOPE = _Scope({})


class Expander:
    """Also keeps what later steps need to know about the rules and patterns that it made."""

    def __init__(
        self,
        main: Module,
        given: dict[str, Embedded],
        patterns: Patterns,
        inserts: Inserts,
        budget: Allowance,
    ) -> None:
        self._main = main
        self._given = given
        self._patterns = patterns
        self._inserts = inserts
        self._budget = budget
        self._speller = EngineSpeller(patterns, budget)
        self._terminals: dict[tuple[object, bool, bool], Node] = {}
        self._words: dict[tuple[str, Module], Node] = {}
        self._instances: dict[tuple[object, ...], Reference] = {}
        self._pending: list[tuple[str, Definition, _Scope, int]] = []
        self._depth = 0
        self._outward: dict[Side, dict[Pattern, tuple[Spelling, Syntax, Source]]] = {
            side: {} for side in Side
        }
        self.attributes: dict[str, Attributes] = {}
        self.strings: set[Pattern] = set()
        """Patterns that are only strings in any case."""
        self.stand_ins: dict[str, Node] = {}
        """What the rules are to have in place of these terminals."""

    def terminal(self, name: str) -> Node:
        definition, source = self._main.definitions[name], self._main.source
        spelling = self._speller.named(definition, definition.name, source)
        return self._terminal(spelling, definition.name, source, False)

    def rules(self, start: str) -> Rules:
        self._check_names()
        definition = self._main.definitions.get(start) if isinstance(start, str) else None
        if definition is None or definition.parameters or not definition.bodies:
            raise ConstraintError(
                f"the grammar has no rule {brief(start)}; define it, or pass start="
            )
        word = Word("NAME", start, definition.name.offset)
        rules = {start: self._node(word, self._main, _NO_SCOPE)}
        while self._pending:
            name, definition, scope, self._depth = self._pending.pop()
            rules[name] = tree.choice(
                [self._node(body, module, scope) for body, module in definition.bodies]
            )
            if definition.attributes:
                self.attributes[name] = self._attributes(definition)
        return rules

    def ignored(self) -> list[Text]:
        main, is_greedy = self._main, self._main.dialect.ignores_greedily
        nodes = [
            self._terminal(self._speller.spell(body, main), body, main.source, is_greedy)
            for body in main.ignored
        ]
        leaves = (leaf for node in nodes for leaf in tree.leaves(node) if leaf is not tree.EMPTY)
        return [leaf for leaf in leaves if isinstance(leaf, Text)]

    def check_anchors(self, rules: Rules, has_ignored: bool) -> None:
        """A terminal sees only its own text, so it can look outward only where the output ends."""
        for side, outward in self._outward.items():
            inside = beside_text(rules, side) if outward else set()
            for node, (spelling, place, source) in outward.items():
                if has_ignored or node in inside:
                    raise UnsupportedError(
                        f"in /{spelling.pattern[:60]}/, an anchor or look-around at one end "
                        "depends on the text beside it; a terminal is matched whole, so remove ^ "
                        r"and $, and for a leading \b pass separate_words=True",
                        source.place(first_offset(place)),
                    )

    def _check_names(self) -> None:
        """Reports a misspelt name even in a rule that nothing uses, as Lark does."""
        main = self._main
        unused, seen = set(self._given), set()
        for name, definition in main.definitions.items():
            if name in self._given and definition.bodies:
                cause = f"{name[:40]!r} is also given in rules=; remove one of the two"
                raise definition.bodies[0][1].source.error(cause, definition.name.offset)
            for body, module in definition.bodies:
                for word in _names_in(body) if module is main or unused else ():
                    if word.text not in definition.parameters and (word.text, module) not in seen:
                        seen.add((word.text, module))
                        unused.discard(module.rename(word.text))
                        self._look_up(word, module)
        if unused:
            raise ConstraintError(f"the grammar never uses {min(unused)!r}, given in rules=")

    def _look_up(self, word: Word, module: Module) -> Node | Definition:
        name = module.rename(word.text)
        found = (
            self._given.get(name) or self.stand_ins.get(name) or self._main.definitions.get(name)
        )
        if found is None:
            kind = "terminal" if is_terminal(word.text) else "rule"
            cause = f"the {kind} {word.text[:40]} is not defined; define it or import it"
            raise module.source.error(cause, word.offset)
        return found

    def _attributes(self, definition: Definition) -> Attributes:
        module = definition.bodies[0][1]
        written = []
        for attribute in definition.attributes:
            name = words(attribute)[0]
            value = (
                self._attribute(attribute.children[1], module) if attribute.children[1:] else None
            )
            written.append((name.text, value, name.offset))
        self._budget.spend(len(written))
        return read_attributes(definition.name.text, written, module.source, definition.name.offset)

    def _attribute(self, value: Syntax, module: Module) -> Value:
        if isinstance(value, Word) and value.kind == "NUMBER":
            return value.text
        spelling = self._speller.spell(value, module)
        return Marker(self._speller.expression(spelling), spelling.texts or ())

    def _node(self, node: Syntax, module: Module, scope: _Scope) -> Node:
        if isinstance(node, Word):
            if scope is not _NO_SCOPE:
                return self._leaf(node, module, scope)
            known = self._words.get((node.text, module))
            if known is None:
                known = self._words[node.text, module] = self._leaf(node, module, scope)
            return known
        if node.data not in _STRUCTURE:
            return self._leaf(node, module, scope)
        if node.data in ("repeat", "count", "maybe"):
            body = self._node(node.children[0], module, scope)
            return tree.repeat(body, *counts(node, module.source))
        if node.data == "conditional":
            option, test = node.children
            self._budget.spend()
            holds = Parameter(scope.parameter, module.source).holds(test)
            return self._node(option, module, scope) if holds else tree.NOTHING
        if not node.children:
            self._budget.spend(scope.is_copy())
        children = [self._node(part, module, scope) for part in node.children]
        return tree.choice(children) if node.data == "choice" else tree.sequence(children)

    def _leaf(self, node: Syntax, module: Module, scope: _Scope) -> Node:
        value = self._value(node, module, scope)
        if isinstance(value, Definition):
            raise _arguments_error(value, _names_in(node)[0], module.source)
        return value

    def _value(self, node: Syntax, module: Module, scope: _Scope) -> Node | Definition:
        source = module.source
        if scope.is_copy():
            self._budget.spend()
        if is_insert(node):
            return self._inserts.node(node, module)
        if isinstance(node, Tree) and node.data == "template":
            word = words(node)[0]
            template, *values = [self._value(part, module, scope) for part in node.children]
            if not isinstance(template, Definition):
                raise source.error(
                    f"{word.text[:40]} is no template; remove the braces", word.offset
                )
            if len(values) != len(template.parameters):
                raise _arguments_error(template, word, source)
            source.check_nesting(self._depth + 1, word.offset)
            return self._instance(template, values)
        if isinstance(node, Tree) and node.data == "instance":
            word = words(node)[0]
            rule = self._look_up(word, module)
            if not (isinstance(rule, Definition) and rule.is_parametric):
                cause = f"{word.text[:40]} has no parameter; write ::_ where it is defined"
                raise source.error(cause, word.offset)
            return self._instance(
                rule, [], Parameter(scope.parameter, source).evaluate(node.children[1])
            )
        if isinstance(node, Tree) or node.kind != "NAME":
            return self._terminal(self._speller.spell(node, module), node, source, False)

        found = scope.arguments.get(node.text) or self._look_up(node, module)
        if not isinstance(found, Definition) or found.parameters:
            return found
        if found.is_terminal:
            if len(found.bodies) == 1 and is_long_substring(found.bodies[0][0]):
                return self._inserts.node(*found.bodies[0])
            spelling = self._speller.as_read_in(module, self._speller.named(found, node, source))
            return self._terminal(spelling, node, source, False)
        if not found.bodies:
            raise declared_error(node, source)
        if found.is_parametric:
            name = node.text[:40]
            raise source.error(f"{name} needs a value, as in {name}::0 or {name}::_", node.offset)
        return self._instance(found, [])

    def _instance(
        self, definition: Definition, values: list[Node | Definition], parameter: int | None = None
    ) -> Reference:
        key = (definition, parameter, *values)
        if key not in self._instances:
            self._budget.spend(2)
            name = f"{definition.name.text} {len(self._instances)}"
            self._instances[key] = Reference(name)
            scope = _NO_SCOPE
            if values or parameter is not None:
                scope = _Scope(dict(zip(definition.parameters, values, strict=True)), parameter)
            self._pending.append((name, definition, scope, self._depth + 1 if values else 0))
        return self._instances[key]

    def _terminal(self, spelling: Spelling, place: Syntax, source: Source, greedy: bool) -> Node:
        key = (spelling.expr or spelling.pattern, spelling.is_strings, greedy)
        if key not in self._terminals:
            self._terminals[key] = self._read(spelling, place, source, greedy)
            for node in () if spelling.is_strings else tree.leaves(self._terminals[key]):
                for side, outward in self._outward.items():
                    if isinstance(node, Pattern) and self._patterns.looks_outward(node, side):
                        outward[node] = spelling, place, source
        return self._terminals[key]

    def _read(self, spelling: Spelling, place: Syntax, source: Source, greedy: bool) -> Node:
        if spelling.texts and "" in spelling.texts:
            texts = tuple(filter(None, spelling.texts))
            return tree.choice([Literals(texts), tree.EMPTY]) if texts else tree.EMPTY
        if spelling.texts:
            return Literals(spelling.texts)
        with source.errors_in_pattern(spelling.pattern, first_offset(place)):
            patterns = self._patterns.read(spelling.expr or spelling.pattern, greedy=greedy)
        if spelling.is_strings:
            self.strings.update(patterns)
        return tree.choice(patterns)


def _names_in(root: Syntax) -> list[Word]:
    """The rules and terminals that a body uses."""
    found = []
    stack = [root]
    while stack:
        node = stack.pop()
        if isinstance(node, Word):
            if node.kind == "NAME":
                found.append(node)
        elif node.data in ("instance", "conditional"):
            stack.append(node.children[0])
        elif node.data != "nested":
            stack += reversed(node.children)
    return found


def _arguments_error(template: Definition, word: Word, source: Source) -> ConstraintError:
    expected = ", ".join(template.parameters)[:80]
    return source.error(f"write {word.text[:40]} with arguments for {{{expected}}}", word.offset)
