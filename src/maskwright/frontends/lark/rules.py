"""Makes rules of the definitions that the start rule needs, with templates filled in."""

from __future__ import annotations

from functools import partial
from itertools import product

from lark import Token, Tree

from ...constraint import Constraint
from ...errors import ConstraintError, LimitError, UnsupportedError, brief
from ..cfg import tree
from ..cfg.edges import beside_text
from ..cfg.source import Source
from ..cfg.tree import Embedded, Literals, Node, Pattern, Reference, Rules, Text
from ..combinators.allowance import Allowance
from ..regex.assertions import Side
from .modules import Definition, Module
from .patterns import Patterns
from .syntax import SCHEMA_SIGN, Syntax, offset, parts, words
from .terminals import LITERAL_KINDS, Speller, Spelling, counts, declared_error

_Arguments = dict[str, Node | Definition]
"""What a template's parameters stand for. A `Definition` is another template."""


class Expander:
    """Also keeps what later steps need to know about the patterns that it made."""

    def __init__(
        self, main: Module, given: dict[str, Embedded], patterns: Patterns, budget: Allowance
    ) -> None:
        self._main = main
        self._given = given
        self._patterns = patterns
        self._budget = budget
        self._speller = Speller(budget)
        self._terminals: dict[tuple[str, bool, bool], Node] = {}
        self._tokens: dict[str, Node] = {}
        self._schemas: dict[str, Node] = {}
        self._instances: dict[tuple[Node | Definition, ...], Reference] = {}
        self._pending: list[tuple[str, Definition, _Arguments, int]] = []
        self._depth = 0
        self._outward: dict[Side, dict[Pattern, tuple[Spelling, Syntax, Source]]] = {
            side: {} for side in Side
        }
        self.nullable: set[Pattern] = set()
        self.strings: set[Pattern] = set()
        """Patterns that are only strings in any case."""

    def rules(self, start: str) -> Rules:
        self._check_names()
        definition = self._main.definitions.get(start) if isinstance(start, str) else None
        if definition is None or definition.parameters or not definition.bodies:
            raise ConstraintError(
                f"the grammar has no rule {brief(start)}; define it, or pass start="
            )
        word = Token("NAME", start, offset(definition.name))
        rules = {start: self._node(word, self._main, {})}
        while self._pending:
            name, definition, arguments, self._depth = self._pending.pop()
            rules[name] = tree.choice(
                [self._node(body, module, arguments) for body, module in definition.bodies]
            )
        return rules

    def ignored(self) -> list[Text]:
        nodes = [
            self._terminal(self._speller.spell(body, self._main), body, self._main.source, True)
            for body in self._main.ignored
        ]
        return [leaf for node in nodes for leaf in tree.leaves(node) if isinstance(leaf, Text)]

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
                        _place(place, source),
                    )

    def _check_names(self) -> None:
        """Reports a misspelt name even in a rule that nothing uses, as Lark does."""
        main = self._main
        unused = set(self._given)
        for name, definition in main.definitions.items():
            if name in self._given and definition.bodies:
                cause = f"{name[:40]!r} is also given in rules=; remove one of the two"
                raise definition.bodies[0][1].source.error(cause, offset(definition.name))
            for body, module in definition.bodies:
                for word in _words_in(body) if module is main or unused else ():
                    if word.type == "NAME" and word not in definition.parameters:
                        unused.discard(module.rename(word))
                        self._look_up(word, module)
        if unused:
            raise ConstraintError(f"the grammar never uses {min(unused)!r}, given in rules=")

    def _look_up(self, word: Token, module: Module) -> Node | Definition:
        name = module.rename(word)
        found = self._given.get(name) or self._main.definitions.get(name)
        if found is None:
            kind = "terminal" if word.isupper() else "rule"
            cause = f"the {kind} {word[:40]} is not defined; define it or import it"
            raise module.source.error(cause, offset(word))
        return found

    def _node(self, node: Syntax, module: Module, arguments: _Arguments) -> Node:
        if isinstance(node, Token) or node.data in ("range", "template"):
            value = self._value(node, module, arguments)
            if isinstance(value, Definition):
                raise _arguments_error(value, _words_in(node)[0], module.source)
            return value
        if node.data in ("repeat", "count", "maybe"):
            body = self._node(node.children[0], module, arguments)
            return tree.repeat(body, *counts(node, module.source))
        self._budget.spend(bool(arguments) and not node.children)
        children = [self._node(part, module, arguments) for part in parts(node)]
        return tree.choice(children) if node.data == "choice" else tree.sequence(children)

    def _value(self, node: Syntax, module: Module, arguments: _Arguments) -> Node | Definition:
        source = module.source
        # The scanner has counted the words of every body once.
        self._budget.spend(bool(arguments))
        if isinstance(node, Tree) and node.data == "template":
            word = words(node)[0]
            template, *values = [self._value(part, module, arguments) for part in node.children]
            if not isinstance(template, Definition):
                raise source.error(f"{word[:40]} is no template; remove the braces", offset(word))
            if len(values) != len(template.parameters):
                raise _arguments_error(template, word, source)
            source.check_nesting(self._depth + 1, offset(word))
            return self._instance(template, values)
        if isinstance(node, Tree) or node.type in LITERAL_KINDS:
            return self._terminal(self._speller.spell(node, module), node, source, False)
        if node.type == "TOKEN":
            return self._tokens.setdefault(str(node), source.tokens(str(node), offset(node)))
        if node.type == "JSON":
            return self._schema(node, source)

        found = arguments.get(str(node)) or self._look_up(node, module)
        if not isinstance(found, Definition) or found.parameters:
            return found
        if found.is_terminal:
            return self._terminal(self._speller.named(found, node, source), node, source, False)
        if not found.bodies:
            raise declared_error(node, source)
        return self._instance(found, [])

    def _schema(self, word: Token, source: Source) -> Node:
        text = word.removeprefix(SCHEMA_SIGN)
        if text not in self._schemas:
            with source.errors_at(offset(word)):
                program = self._budget.schema(text)
                self._schemas[text] = Embedded(self._budget.grant(partial(Constraint, program)))
        return self._schemas[text]

    def _instance(self, definition: Definition, values: list[Node | Definition]) -> Reference:
        key = (definition, *values)
        if key not in self._instances:
            self._budget.spend(2)
            name = f"{definition.name} {len(self._instances)}"
            self._instances[key] = Reference(name)
            arguments = dict(zip(definition.parameters, values, strict=True))
            self._pending.append((name, definition, arguments, self._depth + 1 if values else 0))
        return self._instances[key]

    def _terminal(self, spelling: Spelling, place: Syntax, source: Source, ignored: bool) -> Node:
        key = (spelling.pattern, spelling.is_strings, ignored)
        if key not in self._terminals:
            try:
                self._terminals[key] = self._read(spelling, ignored)
            except (ConstraintError, LimitError) as error:
                where = _place(place, source)
                if isinstance(error, LimitError):
                    raise LimitError(error.limit, f"{where}: {error.cause}") from None
                cause = f"in /{spelling.pattern[:60]}/, {error.cause}"
                raise type(error)(cause, where) from None
            for node, side in product(tree.leaves(self._terminals[key]), Side):
                if isinstance(node, Pattern) and self._patterns.looks_outward(node, side):
                    self._outward[side][node] = spelling, place, source
        return self._terminals[key]

    def _read(self, spelling: Spelling, ignored: bool) -> Node:
        if spelling.texts:
            return Literals(spelling.texts)
        patterns, nullable = self._patterns.read(spelling.pattern, ignored=ignored)
        if nullable:
            self.nullable.update(patterns)
        if spelling.is_strings:
            self.strings.update(patterns)
        return tree.choice(patterns)


def _words_in(root: Syntax) -> list[Token]:
    found = []
    stack = [root]
    while stack:
        node = stack.pop()
        if isinstance(node, Token):
            found.append(node)
        else:
            stack += reversed(parts(node))
    return found


def _place(node: Syntax, source: Source) -> str:
    found = _words_in(node)
    return source.place(offset(found[0]) if found else 0)


def _arguments_error(template: Definition, word: Token, source: Source) -> ConstraintError:
    expected = ", ".join(template.parameters)[:80]
    return source.error(f"write {word[:40]} with arguments for {{{expected}}}", offset(word))
