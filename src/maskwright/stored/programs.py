"""A program as data that JSON can hold. Reading checks it, since a stranger may have sent it.

A node is a list: its tag, and then its fields in the order of `ir/nodes.py`. A quote has an index
into the program's sources, and its spelling, in place of its code.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Sequence
from typing import Any

from ..errors import ConstraintError, LimitError, brief
from ..ir.expr import MAX_COUNT, UNBOUNDED
from ..ir.lexeme import Lexeme, Spelling, checked_code
from ..ir.nodes import (
    BOTH,
    EITHER,
    EPSILON,
    HAS,
    LACKS,
    Array,
    Capture,
    Chain,
    Choice,
    Edge,
    Framing,
    FreeText,
    Gate,
    KeyClass,
    LexemeUse,
    Literals,
    Marker,
    Node,
    Object,
    Punctuation,
    Rule,
    Symbol,
    Tokens,
)
from ..ir.program import Program, utf8
from ..ir.scoped import Scoped
from ..ir.source import Quotable, quotable, source_of
from ..limits import Limits, check_source_size
from . import VERSION, check_version
from .scoped import scoped_from_data, scoped_to_data

_RULES_PER_SOURCE = 100
_KEY = re.compile(r'"(?:[^"\\\0-\x1f]|\\["\\bfnrt]|\\u00(?:0[0-7bef]|1[0-9a-f]))*"')


def program_to_data(program: Program) -> dict[str, Any]:
    sources: dict[bytes, int] = {}
    nodes = [_write(node, sources) for node in program.nodes]
    data = {"version": VERSION, "nodes": nodes, "start": program.start}
    return data | {"sources": list(map(source_of, sources))} if sources else data


def program_from_data(data: object, limits: Limits) -> Program:
    """A `ConstraintError` points at the node that is malformed."""
    if not isinstance(data, dict) or "version" not in data:
        raise ConstraintError(f"a program is an object with a version, not {brief(data)}", "#")
    check_version(data["version"])
    listed, start = data.get("nodes"), data.get("start")
    if not isinstance(listed, list) or type(start) is not int or not 0 <= start < len(listed):
        raise ConstraintError("a program needs a list of nodes, and one of them as its start", "#")
    reader = _NodeReader(len(listed), _sources(data.get("sources", []), limits), limits)
    nodes, room = [], limits.grammar_size
    for symbol, written in enumerate(listed):
        try:
            node = reader.read(written, symbol)
        except ConstraintError as error:
            raise ConstraintError(error.cause, f"#/nodes/{symbol}") from None
        nodes.append(node)
        room -= type(node) is not Capture
        if room < 0:
            raise LimitError("grammar_size", f"the program has over {limits.grammar_size:,} rules")
    return Program(nodes, start)


def _sources(listed: object, limits: Limits) -> list[Quotable]:
    if not isinstance(listed, list) or not all(map(_is_source, listed)):
        cause = "a program's sources are a list, each a string or a list of strings"
        raise ConstraintError(cause, "#/sources")
    texts = [each if isinstance(each, str) else tuple(each) for each in listed]
    distinct = dict.fromkeys(texts)
    whole = (each if isinstance(each, str) else "".join(each) for each in distinct)
    check_source_size(sum(map(len, whole)), limits)
    if len(distinct) * _RULES_PER_SOURCE > limits.grammar_size:
        raise LimitError("grammar_size", f"{len(distinct):,} sources are too many for one program")
    made = {text: quotable(text) for text in distinct}
    return [made[text] for text in texts]


def _is_source(data: object) -> bool:
    return isinstance(data, str) or (isinstance(data, list) and {*map(type, data)} <= {str})


def _write(node: Node, sources: dict[bytes, int]) -> list[Any]:
    match node:
        case LexemeUse((code, least, most) as lexeme, max_tokens) if lexeme.is_quote:
            source = sources.setdefault(code, len(sources))
            return ["quote", source, int(lexeme.spelling or 0), least, most, max_tokens]
        case LexemeUse((code, least, most), max_tokens):
            return ["lexeme", array("I", code).tolist(), least, most, max_tokens]
        case Literals(texts):
            return ["literals", list(map(bytes.decode, texts))]
        case Tokens(ids, names, exclude):
            return ["tokens", list(map(int, ids)), list(names), exclude]
        case Marker(text):
            return ["marker", text]
        case FreeText(symbol, markers, endings, if_named):
            return ["free_text", symbol, list(markers), list(endings), list(if_named)]
        case Framing(symbol):
            return ["framing", symbol]
        case Chain(parts):
            return ["chain", list(parts)]
        case Choice(options):
            return ["choice", list(options)]
        case Rule(edges, finals, least, most):
            return ["rule", list(map(list, edges)), list(finals), least, most]
        case Array(rule, repeats=True):
            return ["repeating array", _write(rule, sources)]
        case Array(rule, distinct):
            return ["array", _write(rule, sources), distinct]
        case Capture():
            return ["capture", *node]
        case Scoped():
            return ["scoped", scoped_to_data(node)]
    plain = [
        "object",
        list(node.punctuation),
        list(map(bytes.decode, node.keys)),
        list(node.values),
        list(node.required),
        list(map(list, node.classes)),
        list(map(list, node.dependencies)),
        node.min_count,
        node.max_count,
        node.ordered,
    ]
    return ["conditions", plain, list(map(list, node.conditions))] if node.conditions else plain


class _NodeReader:
    def __init__(self, node_count: int, sources: list[Quotable], limits: Limits) -> None:
        self._sources = sources
        self._node_count = node_count
        # The core makes room for every state up to a rule's highest, whether or not it is used.
        self._spare_states = limits.grammar_size

    def read(self, data: object, own: Symbol) -> Node:
        match data:
            case ["lexeme", list(code), least, most, max_tokens]:
                lexeme = Lexeme(checked_code(code), *_bounds(least, most))
                return LexemeUse(lexeme, *_integers([max_tokens], 0, UNBOUNDED))
            case ["quote", source, spelling, least, most, max_tokens]:
                (index,) = _integers([source], 0, len(self._sources) - 1)
                (way,) = _integers([spelling], 0, len(Spelling) - 1)
                lexeme = self._sources[index].lexeme(Spelling(way))
                lexeme = Lexeme(lexeme.code, *_bounds(least, most))
                return LexemeUse(lexeme, *_integers([max_tokens], 0, UNBOUNDED))
            case ["literals", list(texts)]:
                return Literals(_encoded(texts))
            case ["tokens", list(ids), list(names), bool(exclude)]:
                _encoded(names)
                return Tokens(_integers(ids, 0, MAX_COUNT), tuple(names), exclude)
            case ["marker", str(text)]:
                return Marker(utf8(text).decode())
            case ["free_text", plain, list(markers), list(endings), list(if_named)]:
                _encoded([*markers, *endings, *if_named])
                (plain,) = _integers([plain], 0, own - 1)
                return FreeText(plain, tuple(markers), tuple(endings), tuple(if_named))
            case ["framing", plain]:
                return Framing(*_integers([plain], 0, own - 1))
            case ["chain", list(parts)]:
                return Chain(self._symbols(parts))
            case ["choice", list(options)]:
                return Choice(self._symbols(options))
            case ["rule", *_]:
                return self._rule(data)
            case ["array", rule, None]:
                return Array(self._rule(rule))
            case ["array", rule, distinct]:
                return Array(self._rule(rule), _integers([distinct], 0, MAX_COUNT)[0])
            case ["repeating array", rule]:
                return Array(_with_room_to_repeat(self._rule(rule)), repeats=True)
            case ["object", *fields]:
                return self._object(fields)
            case ["conditions", ["object", *fields], list(gates)]:
                return self._with_conditions(self._object(fields), gates)
            case ["capture", str(name), symbol, int() | str() | None as label, bool(is_json)]:
                (symbol,) = _integers([symbol], EPSILON, own - 1)
                return Capture(name, symbol, label, is_json)
            case ["scoped", fields]:
                return scoped_from_data(fields)
        raise _malformed("a node", data)

    def _rule(self, data: object) -> Rule:
        match data:
            case ["rule", list(edges), list(finals), least, most]:
                sources, symbols, targets, counted = _columns(edges, 4)
                states = [*sources, *targets, *finals]
                _integers(states, 0, 2 * len(states) + self._spare_states)
                self._spare_states -= max(0, max(states, default=0) - 2 * len(states))
                read = list(map(Edge, sources, self._symbols(symbols), targets, _flags(counted)))
                return Rule(read, tuple(finals), *_bounds(least, most))
        raise _malformed("a rule", data)

    def _object(self, fields: list[object]) -> Object:
        match fields:
            case [
                [_, _, _, _, _, _] as marks,
                list(keys),
                list(values),
                list(required),
                list(classes),
                list(needs),
                least,
                most,
                bool(ordered),
            ] if len(keys) == len(values):
                class_keys, class_values, needed = _columns(classes, 3)
                needing, needs_what = (
                    _integers(side, 0, len(keys) - 1) for side in _columns(needs, 2)
                )
                return Object(
                    Punctuation._make(self._symbols(marks)),
                    _keys(keys),
                    self._symbols(values),
                    _integers(required, 0, len(keys) - 1),
                    list(
                        map(
                            KeyClass,
                            self._symbols(class_keys),
                            self._symbols(class_values),
                            _flags(needed),
                        )
                    ),
                    list(zip(needing, needs_what, strict=True)),
                    *_bounds(least, most),
                    ordered,
                )
        raise _malformed("an object's fields", fields)

    def _with_conditions(self, plain: Object, rows: list[Any]) -> Object:
        gates = list(map(Gate, *_columns(rows, 3)))
        spoken_of: list[int] = []
        for at, (operation, first, second) in enumerate(gates):
            _integers([operation], LACKS, EITHER)
            if operation in (LACKS, HAS):
                _integers([first], 0, len(plain.keys) - 1)
                self._symbols([second])
                spoken_of.append(1 << first)
                continue
            one, other = (spoken_of[side] for side in _integers([first, second], 0, at - 1))
            if one & other if operation == BOTH else one != other:
                raise _malformed("a gate whose sides speak of the right keys", rows[at])
            spoken_of.append(one | other)
        if plain.dependencies or spoken_of[-1:] != [(1 << len(plain.keys)) - 1]:
            raise _malformed("conditions on all the keys, and no dependencies", rows[-1:])
        return plain._replace(conditions=gates)

    def _symbols(self, values: Sequence[Any]) -> tuple[Symbol, ...]:
        return _integers(values, EPSILON, self._node_count - 1)


def _integers(values: Sequence[Any], least: int, most: int) -> tuple[int, ...]:
    for value in values:
        if type(value) is not int or not least <= value <= most:
            raise _malformed(f"an integer from {least:,} to {most:,}", value)
    return tuple(values)


def _with_room_to_repeat(rule: Rule) -> Rule:
    if rule.min_count < 2 or rule.max_count != UNBOUNDED:
        raise _malformed("two items or more, with no maximum", [rule.min_count, rule.max_count])
    return rule


def _bounds(least: Any, most: Any) -> tuple[int, int]:
    _integers([least], 0, MAX_COUNT)
    _integers([most], 0, UNBOUNDED if most == UNBOUNDED else MAX_COUNT)
    return least, most


def _flags(values: Sequence[Any]) -> Sequence[bool]:
    for value in values:
        if type(value) is not bool:
            raise _malformed("true or false", value)
    return values


def _encoded(texts: Sequence[Any]) -> list[bytes]:
    for text in texts:
        if not isinstance(text, str):
            raise _malformed("a string", text)
    return list(map(utf8, texts))


def _keys(keys: Sequence[Any]) -> list[bytes]:
    encoded = _encoded(keys)
    for key in keys:
        if not _KEY.fullmatch(key):
            raise _malformed("a key as json.dumps(..., ensure_ascii=False) writes it", key)
    if len(set(encoded)) < len(encoded):
        raise _malformed("keys that differ", keys)
    return encoded


def _columns(rows: Sequence[Any], width: int) -> list[Sequence[Any]]:
    for row in rows:
        if not isinstance(row, list) or len(row) != width:
            raise _malformed(f"a list of {width}", row)
    return list(zip(*rows, strict=True)) or [()] * width


def _malformed(expected: str, found: object) -> ConstraintError:
    return ConstraintError(f"expected {expected}, not {brief(found)}; write the program again")
