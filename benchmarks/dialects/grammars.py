"""Random grammars over a few characters, so that their terminals overlap.

In a draft, «these brackets» stand around each terminal that a rule uses.
"""

import json
from typing import NamedTuple

ALPHABET = "aaabbbA1<>, \néÉ"
ANY_TEXT = r"/(.|\n)*/"

_TEXTS = ["a", "b", "ab", "ba", "aa", "1", ",", "<", ">", "<a>", "é", "\n", "a b"]
_PATTERNS = r"""
    [ab]+ [ab]* a*b a|ab [^,]+ [^ab] .{1,3} \d+ \w\w? \S+ (ab)+ (?:a|1){2,} [a-b1]{2} \x61\u0062?
    <[^>]*> a+?b [^\n]* a\s
""".split()  # noqa: SIM905
_RUST_PATTERNS = [r"\p{Lu}+", r"[[:alpha:]]+", r"[\w&&[^a]]+", r"(?s:.)", r"a(?i)b", r"\x{e9}"]
_OPEN_ENDED = [ANY_TEXT, "/[ab]*/", "/[^,]*/", "/[ab1]+/", "/.*/"]
_COUNTS = ["?", "*", "+", "{2}", "{1,3}", "{2,}", "{0,2}"]
_LARK_COUNTS = [*_COUNTS, "{,2}", "~2", "~1 ..2"]
_IGNORED = ['" "', "/[ \\n]+/", "WS_INLINE", "/ {1,2}/"]
_COMMON = ["INT", "CNAME", "WORD", "LETTER", "NEWLINE"]


class Draft(NamedTuple):
    rules: str
    header: str = ""
    ignored: str | None = None

    @property
    def source(self):
        ignore = f"%ignore {self.ignored}\n" if self.ignored else ""
        return self.header + self.rules.replace("«", "").replace("»", "") + ignore


def _string(rng):
    return json.dumps(rng.choice(_TEXTS), ensure_ascii=rng.random() < 0.5)


def _expansion(rng, atom, counts, depth=1):
    def item():
        nests = depth and rng.random() < 0.2
        written = f"({_expansion(rng, atom, counts, depth - 1)})" if nests else atom()
        return written + (rng.choice(counts) if rng.random() < 0.3 else "")

    options = (" ".join(item() for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 2)))
    return " | ".join(options)


class _Lark:
    def __init__(self, rng, is_llguidance):
        self._rng = rng
        self._is_llguidance = is_llguidance

    def draft(self):
        rng = self._rng
        leaves = ["WORD-1", "TAIL", "marked-1", "marked_2"]
        tool = self._in_rule([*leaves, "inner"])
        start = "tool* tail" if rng.random() < 0.15 else self._in_rule([*leaves, "inner", "tool"])
        head = "«head» " if start == "tool* tail" or rng.random() < 0.2 else ""
        nested = ' | «"<"» inner «">"»' * (rng.random() < 0.3)
        lines = [
            f"start: {start}",
            f"tool: {head}({tool})",
            f"inner{'[capture]' * (rng.random() < 0.3)}: {self._in_rule(leaves)}{nested}",
            f"head[lazy]: TEXT {_string(rng)}",
            "tail: «TEXT»",
            f"marked-1{self._marked()}",
            f"marked_2{self._marked()}",
            f"WORD-1: {self._in_terminal()}",
            f"TAIL: {self._in_terminal()}",
            f"TEXT: {ANY_TEXT}",
            f"%import common ({', '.join(_COMMON)}, WS_INLINE)",
        ]
        options = {"allow_initial_skip": True} if rng.random() < 0.2 else {}
        if self._is_llguidance and rng.random() < 0.2:
            options["ignore_once"] = True
        sign = "%llguidance" if self._is_llguidance else "%grammar_options"
        ignored = rng.choice(_IGNORED) if rng.random() < 0.35 else None
        return Draft("\n".join(lines) + "\n", f"{sign} {json.dumps(options)}\n", ignored)

    def _literal(self):
        rng, roll = self._rng, self._rng.random()
        if roll < 0.5:
            return _string(rng)
        if roll < 0.6:
            return rng.choice(['"ab"i', '"a".."b"', '""', *_COMMON])
        patterns = _PATTERNS + _RUST_PATTERNS * self._is_llguidance
        return f"/{rng.choice(patterns)}/{rng.choice(['', '', '', 'i', 's'])}"

    def _in_rule(self, names):
        def atom():
            name = self._rng.choice(names) if self._rng.random() < 0.45 else self._literal()
            return name if name in ("inner", "tool") else f"«{name}»"

        return _expansion(self._rng, atom, _LARK_COUNTS)

    def _in_terminal(self):
        rng, roll = self._rng, self._rng.random()
        if roll < 0.2:
            fields = {"substring_chars": "ab1a,é", "substring_chunks": rng.sample(_TEXTS, 4)}
            fields |= {"substring_words": "ab a1,, é b"} if self._is_llguidance else {}
            return f"%regex {json.dumps(dict([rng.choice(list(fields.items()))]))}"
        if roll < 0.5 and self._is_llguidance:
            other = rng.choice([self._literal(), f"(TEXT {_string(rng)} TEXT)"])
            return f"{rng.choice(_OPEN_ENDED)} & {rng.choice('~~ ')}{other}"
        return _expansion(rng, self._literal, _LARK_COUNTS, 0)

    def _marked(self):
        rng = self._rng
        body, marker = rng.choice(_OPEN_ENDED), rng.choice([_string(rng), _string(rng), "/[,>]+/"])
        attributes, body = rng.choice(
            [
                ("lazy", f"{body} {marker}"),
                ("lazy", self._literal()),
                (f"suffix={marker}", body),
                (f"capture, suffix={marker}", body),
                (f"stop={marker}", body),
                (f"max_tokens={rng.randint(1, 4)}", body),
                (
                    f"max_tokens={rng.randint(2, 6)}, {rng.choice(['stop', 'suffix'])}={marker}",
                    body,
                ),
                ('capture="part"', self._literal()),
                ("capture", self._literal()),
            ]
            + [(f"max_chars={rng.randint(1, 4)}", body)] * (not self._is_llguidance)
        )
        return f"[{attributes}]: {body}"


def llguidance_lark(rng):
    return _Lark(rng, is_llguidance=True).draft()


def xgrammar_lark(rng):
    return _Lark(rng, is_llguidance=False).draft()


def xgrammar_ebnf(rng):
    def body(names):
        def atom():
            classes = ["[ab]", "[^a,]", "[a-b1é]", '""']
            return rng.choice([_string(rng), rng.choice(classes), f"«{rng.choice(names)}»"])

        return _expansion(rng, atom, _COUNTS)

    def strings(most):
        return [json.dumps(text) for text in rng.sample(_TEXTS, rng.randint(0, most))]

    pairs = [f"({tag}, {rng.choice(['inner', 'pattern'])})" for tag in strings(2)]
    pairs += [f"loop_after_dispatch={rng.choice(['true', 'false'])}"] * (rng.random() < 0.6)
    pairs += [f"excludes=({', '.join(strings(2))})"] * (rng.random() < 0.5)
    option = rng.choice(["", "", ', flags="i"', ', flags="s"', ', flags=""', ", json_string=true"])
    free = rng.choice(["[ab]*", "[^,]*", "[ab1]+"])
    marked = rng.choice(
        [
            f"[lazy] ::= {free} {_string(rng)}",
            f"[lazy] ::= Regex({json.dumps(rng.choice(_PATTERNS))})",
            f"[max_tokens={rng.randint(1, 4)}] ::= {free}",
            f'[max_chars={rng.randint(1, 4)}, capture="part"] ::= {free}',
        ]
    )
    leaves = ["pattern", "piece", "marked"]
    lines = [
        f"root ::= {'calls' if rng.random() < 0.15 else body([*leaves, 'inner', 'calls'])}",
        f"calls ::= TagDispatch({', '.join(pairs)})",
        f"inner ::= {body(leaves)}" + ' | "<" inner ">"' * (rng.random() < 0.3),
        f"pattern ::= Regex({json.dumps(rng.choice(_PATTERNS))}{option})",
        f"piece ::= Substring({', '.join(strings(4))})",
        f"marked{marked}",
    ]
    return Draft("\n".join(lines) + "\n")
