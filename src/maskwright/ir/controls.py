"""Lets control tokens into the texts of a structural tag, each as if it spelled its name.

The core's lexemes take only text. So once the vocabulary is known, such a text becomes a rule in
which stretches of text alternate with control tokens. A stop token is never among them, since the
reply would end in mid-text.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from ..errors import LimitError
from ..limits import Limits
from .expr import (
    ANY_TEXT,
    UNBOUNDED,
    Expr,
    Op,
    complement,
    concat,
    decode_nodes,
    intersect,
    literal,
    repeat,
    union,
)
from .lexeme import Spelling, pattern
from .nodes import Edge, Framing, FreeText, LexemeUse, Symbol, Tokens
from .program import Builder, Program

_SPLITTABLE = {Op.CHARS, Op.LITERAL, Op.CONCAT, Op.UNION, Op.REPEAT}
_CORE_STEPS_A_STEP = 4

_Outcome = str | None
"""The longest start of a marker in which the text now ends, or None if it holds a marker."""
_Effect = tuple[tuple[str, _Outcome], ...]
"""What a control token does. The first pair counts whose text stands just before the token."""


def takes_controls(program: Program) -> bool:
    return not {FreeText, Framing}.isdisjoint(map(type, program.nodes))


def name_splitter(names: Iterable[str], texts: Iterable[str]) -> re.Pattern[str] | None:
    """Cuts the texts at the names, and keeps those. None if the texts hold none."""
    together = "\0".join(set(texts))
    held = sorted((name for name in names if name and name in together), key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, held))})") if held else None


def admit_controls(
    program: Program, controls: Mapping[str, int], stop_tokens: Collection[int], limits: Limits
) -> Program:
    """Replaces each `FreeText` and `Framing`. The program's `Tokens` must have only ids."""
    nodes = program.nodes
    builder = Builder(replace(limits, grammar_size=len(nodes) + limits.grammar_size))
    builder.embed(program, captures=True)
    usable = {name: token for name, token in controls.items() if name and token not in stop_tokens}
    admission = _Admission(builder, usable, limits)
    made: dict[FreeText | Framing, Symbol | None] = {}
    for symbol, node in enumerate(nodes):
        if type(node) is not FreeText and type(node) is not Framing:
            continue
        if node not in made:
            match node, nodes[node.plain]:
                case FreeText(_, markers, endings, if_named), _:
                    is_open = usable and (not if_named or name_splitter(controls, if_named))
                    made[node] = admission.free_text(markers, endings) if is_open else None
                case _, Tokens(ids, exclude=True):
                    others = builder.tokens(set(usable.values()).difference(ids))
                    made[node] = builder.choice([node.plain, others])
                case _, LexemeUse(lexeme) if lexeme.spelling == Spelling.RAW:
                    made[node] = None if lexeme.is_quote else admission.pattern(lexeme.code)
                case _:
                    made[node] = None
            admission.spend(len(controls))
        opened = made[node]
        builder.sequence([node.plain if opened is None else opened], into=symbol)
    return builder.finish(program.start)


class _Admission:
    def __init__(self, builder: Builder, controls: Mapping[str, int], limits: Limits) -> None:
        self._builder = builder
        self._controls = controls
        self._steps_left = limits.compile_work // _CORE_STEPS_A_STEP

    def spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise LimitError("compile_work", "the tag's texts meet too many control tokens")

    def _text(self, expr: Expr) -> Symbol:
        lexeme = pattern(expr)
        self.spend(len(lexeme.code))
        return self._builder.lexeme(lexeme)

    def free_text(self, markers: Sequence[str], endings: Sequence[str]) -> Symbol:
        """A marker may span text and tokens, so a state is the start of one that has just come."""
        effects = self._effects(markers)
        tokens = {effect: self._builder.tokens(ids) for effect, ids in effects.items()}
        states, pending, edges = {"": 0}, [""], []
        while pending:
            before = pending.pop()
            source = states[before]
            marked = concat(_completing(before, markers), ANY_TEXT)
            last = complement(union(marked, _completing(before, endings)))
            edges.append(Edge(source, self._text(last), 1))
            for effect, symbol in tokens.items():
                settled = [marked]
                for lead, outcome in effect:
                    leads = _completing(before, [lead]) if lead else None
                    if outcome is not None:
                        if outcome not in states:
                            states[outcome] = len(states) + 1
                            pending.append(outcome)
                        free = complement(union(*settled))
                        text = self._text(intersect(leads, free) if leads else free)
                        step = self._builder.sequence([text, symbol])
                        edges.append(Edge(source, step, states[outcome]))
                    if leads:
                        settled.append(leads)
        return self._builder.rule(edges, [1])

    def _effects(self, markers: Sequence[str]) -> dict[_Effect, list[int]]:
        self.spend(sum(len(marker) ** 2 for marker in markers))
        starts = {marker[:cut] for marker in markers for cut in range(len(marker))} | {""}
        cuts: dict[str, list[tuple[str, str]]] = {}
        for marker in markers:
            for cut in range(1, len(marker)):
                cuts.setdefault(marker[cut], []).append((marker[:cut], marker[cut:]))

        def outcome(text: str) -> _Outcome:
            self.spend(len(markers) + len(text))
            if any(marker in text for marker in markers):
                return None
            return next(text[at:] for at in range(len(text) + 1) if text[at:] in starts)

        effects: dict[_Effect, list[int]] = {}
        for name, token in self._controls.items():
            if (alone := outcome(name)) is None:
                continue
            candidates = cuts.get(name[0], ())
            self.spend(len(candidates))
            leads = {
                lead for lead, rest in candidates if rest.startswith(name) or name.startswith(rest)
            }
            spanning = [(lead, outcome(lead + name)) for lead in sorted(leads, key=_longest_first)]
            effects.setdefault((*spanning, ("", alone)), []).append(token)
        return effects

    def pattern(self, code: bytes) -> Symbol | None:
        """None unless the pattern writes out a control token's name, and can be cut there."""
        self.spend(len(code) // 4)
        parts = decode_nodes(array("I", code[8:]))
        texts = {part: "".join(map(chr, part.numbers)) for part in parts if part.op is Op.LITERAL}
        splitter = name_splitter(self._controls, texts.values())
        if splitter is None or any(part.op not in _SPLITTABLE for part in parts):
            return None
        opened: dict[Expr, Symbol] = {}
        for part in parts:
            if part in texts and splitter.search(texts[part]):
                pieces = filter(None, splitter.split(texts[part]))
                opened[part] = self._builder.sequence(list(map(self._piece, pieces)))
            elif any(child in opened for child in part.children):
                opened[part] = self._joined(part, opened)
            elif _is_wildcard(part):
                opened[part] = self._wildcard(part)
        return opened.get(parts[-1])

    def _piece(self, text: str) -> Symbol:
        spelled = self._builder.literals([text])
        if text not in self._controls:
            return spelled
        return self._builder.choice([spelled, self._builder.tokens([self._controls[text]])])

    def _joined(self, whole: Expr, opened: Mapping[Expr, Symbol]) -> Symbol:
        if whole.op is Op.REPEAT:
            return self._builder.repeat(opened[whole.children[0]], *whole.numbers)
        symbols = []
        for is_open, run in groupby(whole.children, opened.__contains__):
            if is_open:
                symbols += [opened[child] for child in run]
            else:
                symbols.append(self._text(Expr(whole.op, tuple(run))))
        join = self._builder.sequence if whole.op is Op.CONCAT else self._builder.choice
        return join(symbols)

    def _wildcard(self, loop: Expr) -> Symbol:
        builder, bounds = self._builder, loop.children[0].numbers
        ranges = list(zip(bounds[::2], bounds[1::2], strict=True))
        self.spend(len(self._controls) * len(ranges))
        used = set("".join(self._controls))
        fitting = {char for char in used if any(low <= ord(char) <= high for low, high in ranges)}
        tokens = [token for name, token in self._controls.items() if fitting.issuperset(name)]
        text = self._text(repeat(loop.children[0]))
        more = builder.repeat(builder.sequence([builder.tokens(tokens), text]), 1)
        return builder.choice([self._text(loop), builder.sequence([text, more])])


def _completing(before: str, endings: Iterable[str]) -> Expr:
    """The texts which, written after `before`, leave one of the endings last."""
    endings = list(endings)
    rests = [
        literal(ending[cut:])
        for ending in endings
        for cut in range(1, min(len(ending), len(before)) + 1)
        if before.endswith(ending[:cut])
    ]
    return union(concat(ANY_TEXT, union(*map(literal, endings))), *rests)


def _longest_first(text: str) -> tuple[int, str]:
    return -len(text), text


def _is_wildcard(part: Expr) -> bool:
    """Such as `.*` and `[^"]+`."""
    if part.op is not Op.REPEAT or part.children[0].op is not Op.CHARS:
        return False
    least, most = part.numbers
    return least <= 1 and most == UNBOUNDED
