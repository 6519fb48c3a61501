"""A tool's arguments in a notation other than JSON, with the captures that read them back.

Each value is a capture whose label says how it is spelled; `captures/spelled.py` reads those.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from ...ir import expr
from ...ir.lexeme import Spelling, pattern
from ...ir.nodes import Array, Object, Symbol
from ...ir.program import Builder, Program
from ..combinators.allowance import Allowance
from ..combinators.free_text import one_of_characters, without
from ..structural_tag.alternatives import Alternative, alternatives
from ..structural_tag.notations import PYTHON_VALUES, Notation
from ..structural_tag.respelling import Respelling, Steps, lexeme_at
from ..structural_tag.styles import USUAL_BLANKS
from .python_strings import QUOTES, escaped, loosely_escaped, plain

_WORDS = {"true": "True", "false": "False", "null": "None"}
_CDATA = ("<![CDATA[", "]]>")
_MOST_STEPS = 64
"""Each set of keys that may have been written is a step. Past this, keys keep a fixed order."""


def respell_arguments(
    builder: Builder,
    allowance: Allowance,
    program: Program,
    notation: Notation,
    *,
    key_order: str,
) -> Symbol:
    """`key_order` may also be "sorted", which allows any order where that is affordable."""
    return _Arguments(builder, allowance, program, notation, key_order).lower()


class _Arguments(Respelling):
    _JSON = "a format whose arguments are JSON"

    def __init__(
        self,
        builder: Builder,
        allowance: Allowance,
        program: Program,
        notation: Notation,
        key_order: str,
        offset: int | None = None,
    ) -> None:
        blanks = pattern(expr.repeat(one_of_characters(" \t\r\n"), 0, USUAL_BLANKS))
        super().__init__(builder, allowance, program, notation, blanks, key_order != "any", offset)
        self._key_order = key_order
        self._python = self
        if notation.python_values and notation is not PYTHON_VALUES:
            self._python = _Arguments(
                builder, allowance, program, PYTHON_VALUES, key_order, self._offset
            )

    def lower(self) -> Symbol:
        arguments = super().lower()
        self._python._define_containers()
        return self._builder.capture("value", arguments, "object")

    def _steps_in_order(self, frame: Object, members: Sequence[Symbol]) -> Steps:
        """As in JSON, a key may come once the required keys before it have."""
        order = list(range(len(members)))
        required = sum(1 << at for at in frame.required)
        awaited = [required & ((1 << at) - 1) for at in order]
        if self._key_order == "sorted":
            awaited = [0] * len(members)
            order.sort(key=lambda at: json.loads(frame.keys[at]).lower())
        steps, written_at, moves = {0: 0}, [0], []
        for step, written in enumerate(written_at):
            for at in order:
                if not written >> at & 1 and written & awaited[at] == awaited[at]:
                    if (after := written | 1 << at) not in steps:
                        steps[after] = len(steps)
                        written_at.append(after)
                    moves.append((step, members[at], steps[after]))
            if len(steps) > _MOST_STEPS:
                places = [place for place, at in enumerate(order) if required >> at & 1]
                reordered = [members[at] for at in order]
                return super()._steps_in_order(frame._replace(required=places), reordered)
        return moves, [step for written, step in steps.items() if written & required == required]

    def _listed_member(self, key: str, value: Symbol) -> Symbol:
        if self._notation is not PYTHON_VALUES:
            return super()._listed_member(key, value)
        spellings = {repr(key), json.dumps(key, ensure_ascii=False)}
        return self._member(self._builder.literals(sorted(spellings)), key, value)

    def _unlisted_key(self, key: Symbol, others: expr.Expr) -> Symbol:
        builder = self._builder
        if self._notation is not PYTHON_VALUES:
            return builder.capture("key", super()._unlisted_key(key, others))
        lexeme = lexeme_at(self._nodes, key)
        texts = [lexeme.narrowed(Spelling.RAW, plain(quote), others) for quote in QUOTES]
        keys = [builder.capture("key", builder.lexeme(text)) for text in texts]
        return builder.choice(list(map(self._quoted, QUOTES, keys)))

    def _placed(self, body: Symbol, name: str, key: str | None) -> Symbol:
        return self._builder.capture(name, body, key)

    def _alternatives(self, value: Symbol) -> list[Alternative]:
        """Where a text could be a string or something else, the earlier capture reads it."""
        return sorted(alternatives(self._nodes, value), key=lambda each: each.type == "string")

    def _body(self, option: Alternative) -> Symbol:
        if option.type == "string":
            return self._string(option)
        builder, notation = self._builder, self._notation
        if option.type not in ("array", "object"):
            body = self._scalar(option)
        elif notation.python_values and self._can_respell(option.symbol):
            body = builder.capture("value", self._python._container(option.symbol), option.type)
        elif notation.item and not notation.python_values:
            body = builder.capture("value", self._container(option.symbol), option.type)
        else:
            body = self._json(self._kept(option.symbol))
        return body if notation.item else builder.sequence([self._blanks, body, self._blanks])

    def _can_respell(self, symbol: Symbol) -> bool:
        match self._nodes[symbol]:
            case Array() as array:
                return array.distinct is None and not array.repeats
            case Object() as frame:
                return not self._is_beyond_rules(frame) and frame.min_count <= 1
        return False

    def _scalar(self, option: Alternative) -> Symbol:
        builder = self._builder
        if not option.constants:
            return self._json(self._kept(option.symbol))
        spellings = [self._json(builder.literals(option.constants))]
        words = [_WORDS[text] for text in option.constants if text in _WORDS]
        if words and (self._notation.python_words or self._notation.python_values):
            spellings.append(builder.capture("value", builder.literals(words), "word"))
        return builder.choice(spellings)

    def _string(self, option: Alternative) -> Symbol:
        builder, notation = self._builder, self._notation
        if notation.python_strings:
            return builder.choice(list(self._python_strings(option)))
        if notation.cdata:
            before, after = map(self._marker, _CDATA)
            inside = builder.capture("value", self._raw(option, without([_CDATA[1]])), "raw")
            bare = builder.capture("value", self._raw(option, without(["<"])), "raw")
            return builder.choice([builder.sequence([before, inside, after]), bare])
        if notation.quote:
            return self._quoted(notation.quote, builder.capture("value", self._raw(option), "raw"))
        spelling = "lines" if notation.strings_on_own_line else "raw"
        return builder.capture("value", super()._string(option), spelling)

    def _python_strings(self, option: Alternative) -> Iterator[Symbol]:
        builder = self._builder
        for quote in QUOTES:
            if self._is_any_string(option):
                spelled = loosely_escaped if self._notation.loose_quotes else escaped
                text = builder.lexeme(pattern(spelled(quote)))
            elif option.constants:
                texts = list(map(json.loads, option.constants))
                spellings = {_escape(each, quote) for each in texts}
                if self._notation.loose_quotes:
                    spellings |= {each for each in texts if not {*each} & {*"\\,)"}}
                text = builder.literals(sorted(spellings))
            elif quote == '"':
                # The core knows no escapes but JSON's, and these mean the same in Python.
                lexeme = lexeme_at(self._nodes, option.symbol).narrowed(Spelling.JSON_KEY)
                yield self._json(builder.lexeme(lexeme))
                continue
            else:
                text = self._raw(option, plain(quote))
            yield self._quoted(quote, builder.capture("value", text, "escaped"))

    def _quoted(self, quote: str, text: Symbol) -> Symbol:
        return self._builder.sequence([self._marker(quote), text, self._marker(quote)])

    def _json(self, symbol: Symbol) -> Symbol:
        return self._builder.capture("value", symbol, "json", is_json=True)


def _escape(text: str, quote: str) -> str:
    return "".join("\\" + char if char == quote else repr(char)[1:-1] for char in text)
