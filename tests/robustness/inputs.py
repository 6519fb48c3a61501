"""Large inputs, which must work, and hostile ones, which may also be refused.

Sources are built on demand, as many are megabytes long.
"""

import json
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Literal, NamedTuple

import maskwright as mw

DEEP = 50_000
SURROGATE = "\ud800"
STRING, INTEGER = {"type": "string"}, {"type": "integer"}


class Case(NamedTuple):
    """`text` is valid or, if not `whole`, can become so."""

    make: Callable[[], mw.Constraint]
    text: str = ""
    whole: bool = True
    max_tokens: int | None = None


def names(count, prefix="key"):
    return [f"{prefix}{number}" for number in range(count)]


def nested(wrap, innermost, depth):
    return reduce(lambda inner, _: wrap(inner), range(depth), innermost)


def cyclic(wrap):
    inner = {}
    inner.update(wrap(inner))
    return inner


def lines(template, count):
    return "".join(template.format(this=n, next=n + 1) + "\n" for n in range(count))


def linked(link, last, count):
    """Definitions that each refer to the next."""
    definitions = {f"d{n}": link({"$ref": f"#/$defs/d{n + 1}"}) for n in range(count)}
    return {"$ref": "#/$defs/d0", "$defs": definitions | {f"d{count}": last}}


def fields(count, value=INTEGER, **more):
    return {"type": "object", "properties": dict.fromkeys(names(count), value), **more}


def tool(name):
    return {"name": name, "parameters": fields(3, required=["key0"])}


def tag(node):
    return mw.structural_tag({"type": "structural_tag", "format": node})


def triggered(functions):
    content = {"type": "json_schema", "json_schema": fields(3)}
    tags = [{"begin": f"<f={name}>", "content": content, "end": "</f>"} for name in functions]
    return tag({"type": "triggered_tags", "triggers": ["<f="], "tags": tags})


def schema(source, *rest, **options):
    """A case whose schema is given, or is built by a function."""
    return Case(lambda: mw.json_schema(source() if callable(source) else source), *rest, **options)


def regex(pattern, *rest, **options):
    return Case(lambda: mw.regex(pattern), *rest, **options)


def gbnf(source, *rest, **options):
    return Case(lambda: mw.gbnf(source), *rest, **options)


def lark(source, *rest, **options):
    return Case(lambda: mw.lark(source), *rest, **options)


_WORDS = r"^(\S+\s+){0,499}\S+$"
_PRIMES = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53]
_A = {"type": "const_string", "value": "a"}
_UNIQUE = {"type": "array", "uniqueItems": True}

_SHORT_TEXTS = {
    "maxLength of ten million": schema(STRING | {"maxLength": 10**7}, '"a short text"'),
    "maxLength of ten million, with a pattern": schema(
        STRING | {"maxLength": 10**7, "pattern": "^(ab)*$"}, '"abab"'
    ),
    "maxItems of a million": schema({"items": INTEGER, "maxItems": 10**6}, "[1, 2, 3]"),
    "maxProperties of a million": schema({"maxProperties": 10**6}, '{"a": 1, "b": [2]}'),
    "50,000 enum values": schema(lambda: {"enum": names(50_000)}, '"key49999"'),
    "50,000 enum numbers": schema(lambda: {"enum": list(range(50_000))}, "49999"),
    "50,000 unique enum values": schema(
        lambda: _UNIQUE | {"items": {"enum": names(50_000)}}, '["key7", "key49999"]'
    ),
    "50,000 choices": Case(lambda: mw.choice(names(50_000)), "key49999"),
    "2,000 optional properties": schema(lambda: fields(2000), '{"key7": 1, "key1999": 2}'),
    "2,000 optional properties, closed": schema(
        lambda: fields(2000, STRING, additionalProperties=False), '{"key7": "", "key3": "a"}'
    ),
    "2,000 tagged variants": schema(
        lambda: {
            "oneOf": [
                {"type": "object", "properties": {"kind": {"const": name}}, "required": ["kind"]}
                for name in names(2000)
            ]
        },
        '{"kind": "key499", "more": 1}',
    ),
    "up to 500 words": regex(_WORDS, "the quick brown fox jumps"),
    "up to 500 words in a schema": schema(STRING | {"pattern": _WORDS}, '"the quick brown fox"'),
    "[ab]*a[ab]{40}": regex("[ab]*a[ab]{40}", "abbab" * 4 + "a" + "ba" * 20),
    r"\w{1,5000}": regex(r"\w{1,5000}", "some_words_é_开心"),
    "10,000 words in a pattern": regex("|".join(names(10_000)), "key9999"),
    'root ::= root root | "a"': gbnf('root ::= root root | "a"', "a" * 100),
    'start: start start | "a"': lark('start: start start | "a"', "a" * 100),
    "ambiguous sums": lark('start: start "+" start | /[0-9]+/', "+".join(["12"] * 33)),
    "2,000 GBNF rules": gbnf(
        "root ::= r0\n" + lines('r{this} ::= "a" r{next}?', 2000) + 'r2000 ::= "b"', "aaaa"
    ),
    "2,000 Lark keywords": lark(
        "start: (" + " | ".join(map(json.dumps, names(2000))) + ')+\n%ignore " "', "key7 key1999"
    ),
    "a Literal of 10,000 values": Case(
        lambda: mw.from_type(list[Literal[tuple(names(10_000))]]), '["key9999"]'
    ),
    "a repeat of up to a million": Case(
        lambda: mw.repeat(int, at_most=10**6, separator=","), "1,2,3"
    ),
    "a million tokens of reasoning": Case(
        lambda: mw.reasoning(int, max_tokens=10**6), "<think>Let me see.</think>4"
    ),
    "500 tools": Case(
        lambda: mw.tool_calls([tool(name) for name in names(500, "tool")]),
        '<tool_call>\n{"name": "tool499", "arguments": {"key0": 1}}\n</tool_call>',
    ),
    "500 tags": Case(lambda: triggered(names(500)), 'Well. <f=key499>{"key0": 1}</f>'),
}

_LONG_TEXTS = {
    "minLength of ten million": schema(STRING | {"minLength": 10**7}, '"a start', whole=False),
    "minItems of a million": schema({"minItems": 10**6}, '[1, "a", {}', whole=False),
    "minProperties of 10,000": schema({"minProperties": 10**4}, '{"a": 1, "b"', whole=False),
    "10,000 unique integers": schema(
        _UNIQUE | {"items": INTEGER, "minItems": 10**4}, "[1, 2, 3", whole=False
    ),
    "a{1000000}": regex("a{1000000}", "a" * 100, whole=False),
    "2,000 required properties": schema(
        lambda: fields(2000, required=names(2000)),
        json.dumps(dict.fromkeys(names(2000), 1)),
        max_tokens=20_000,
    ),
    "a tuple of 5,000 items": schema(
        {"prefixItems": [INTEGER] * 5000, "minItems": 5000, "maxItems": 5000},
        json.dumps([1] * 5000),
    ),
    "a string of 10,000 words": schema(STRING, json.dumps("word " * 10_000)),
    "an output 5,000 arrays deep": schema({}, "[" * 5000 + "]" * 5000),
    "an output 2,000 objects deep": schema({}, '{"a":' * 2000 + "1" + "}" * 2000),
    "a deep output within a budget": schema({}, "[" * 500 + "]" * 500, max_tokens=1000),
    "a deep item of a unique array": schema(_UNIQUE, "[" * 1000 + "]" * 1000),
    "5,000 brackets under a grammar": gbnf('root ::= ("(" root ")")*', "(" * 5000 + ")" * 5000),
    "right recursion 5,000 deep": gbnf('root ::= "(" root ")" root | ""', "()" * 5000),
    "2,000 unlisted keys": schema({}, json.dumps(dict.fromkeys(names(2000), 1))),
    "2,000 unique integers": schema(_UNIQUE | {"items": INTEGER}, json.dumps(list(range(2000)))),
    "2,000 unique strings": schema(_UNIQUE | {"items": STRING}, json.dumps(names(2000))),
}

LARGE = {
    **_SHORT_TEXTS,
    # A token holds at least a byte, so each text fits its budget.
    **{
        f"{name}, within a budget": case._replace(max_tokens=len(case.text.encode()))
        for name, case in _SHORT_TEXTS.items()
    },
    **_LONG_TEXTS,
}

_HOSTILE_SCHEMAS = {
    "50,000 brackets as text": schema('{"const":' + "[" * DEEP + "]" * DEEP + "}"),
    "50,000 unclosed brackets": schema("[" * DEEP),
    "50,000 nested items": schema(lambda: nested(lambda inner: {"items": inner}, {}, DEEP)),
    "50,000 nested nots": schema(lambda: nested(lambda inner: {"not": inner}, {}, DEEP)),
    "50,000 nested lists in a const": schema(lambda: {"const": nested(lambda x: [x], 1, DEEP)}),
    "50,000 nested lists for a type": schema(lambda: {"type": nested(lambda x: [x], 1, DEEP)}),
    "50,000 brackets in a pattern": schema({"pattern": "(" * DEEP + ")" * DEEP}),
    "a chain of 50,000 references": schema(lambda: linked(lambda ref: ref, {}, DEEP)),
    "a chain of 5,000 arrays": schema(
        lambda: linked(lambda ref: {"type": "array", "items": ref, "minItems": 1}, INTEGER, 5000)
    ),
    "a reference to itself": schema({"$ref": "#"}),
    "its own negation": schema({"not": {"$ref": "#"}}),
    "a required member of its own kind": schema(fields(1, {"$ref": "#"}, required=["key0"])),
    "a dict that holds itself": schema(lambda: cyclic(lambda inner: {"allOf": [inner]})),
    "a const that holds itself": schema(lambda: {"const": cyclic(lambda inner: {"a": inner})}),
    "doubling through shared dicts": schema(
        lambda: nested(lambda inner: {"anyOf": [inner, {"items": inner}]}, INTEGER, 45)
    ),
    "a doubling const": schema(lambda: {"const": nested(lambda x: [x, x], 1, 60)}),
    "a doubling shortest text": schema(
        linked(lambda ref: fields(2, ref, required=names(2)), INTEGER, 80)
    ),
    "forty oneOf under one allOf": schema(
        {
            "allOf": [
                {"oneOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(40)
            ]
        }
    ),
    "forty oneOf of multiples": schema(
        {"allOf": [{"oneOf": [{"multipleOf": n + 2}, {"multipleOf": n + 3}]} for n in range(40)]}
    ),
    "forty conditions": schema(
        {"allOf": [{"if": {"required": [k]}, "then": {"required": [k * 2]}} for k in names(40)]}
    ),
    "forty overlapping key patterns": schema(
        {"patternProperties": {name: {"minimum": n} for n, name in enumerate(names(40))}}
    ),
    "a chain of 2,500 dependent keys": schema(
        lambda: fields(
            2500, required=["key0"], dependentRequired={a: [b] for a, b in pairwise(names(2500))}
        )
    ),
    "20,000 properties that minProperties needs": schema(
        lambda: fields(20_000, minProperties=20_000)
    ),
    "a const of 120,000 words that just fits its budget": schema(
        {"const": "ab " * 120_000}, max_tokens=120_010
    ),
    "forty contains": schema({"allOf": [{"contains": {"multipleOf": n + 2}} for n in range(40)]}),
    "forty patterns at once": schema(STRING | {"allOf": [{"pattern": k} for k in names(40)]}),
    "1,000 overlapping oneOf": schema({"oneOf": [{"required": [k]} for k in names(1000)]}),
    "2,000 overlapping anyOf": schema(
        lambda: {"anyOf": [{"type": "object", "properties": {k: INTEGER}} for k in names(2000)]}
    ),
    "cycles of prime lengths": schema(
        STRING | {"allOf": [{"pattern": f"^(a{{{prime}}})+$"} for prime in _PRIMES]}
    ),
    "a pattern with gaps and a huge length": schema(
        STRING | {"pattern": "^(a{997}|b{991})*$", "minLength": 10**6, "maxLength": 10**6}
    ),
    "a negated exponential pattern": schema(STRING | {"not": {"pattern": "a[ab]{40}$"}}),
    "nested counted repeats in a pattern": schema({"pattern": "^((a{1,999}){1,999}){1,999}$"}),
    "nested minItems": schema(
        nested(lambda inner: {"type": "array", "items": inner, "minItems": 10**6}, INTEGER, 20)
    ),
    "minLength of 10**30": schema(STRING | {"minLength": 10**30}),
    "minLength of two billion": schema(STRING | {"minLength": 2 * 10**9}),
    "minProperties of a billion": schema({"type": "object", "minProperties": 10**9}),
    "a billion unique items": schema(_UNIQUE | {"minItems": 10**9}),
    "a million unique integers, exactly": schema(
        _UNIQUE | {"items": INTEGER | {"minimum": 1, "maximum": 10**6}, "minItems": 10**6}
    ),
    "unique arrays of unique arrays": schema(
        _UNIQUE | {"items": {"$ref": "#"}}, "[" * 1000 + "]" * 1000
    ),
    "a dozen unique arrays of unique arrays": schema(
        nested(lambda x: _UNIQUE | {"items": x, "minItems": 3}, {"enum": [1, 2, 3, 4]}, 12)
    ),
    "tangled dependencies with an exact count": schema(
        fields(300, minProperties=150, maxProperties=150, additionalProperties=False)
        | {"dependentRequired": {f"key{n}": [f"key{n // 2}", f"key{n // 7}"] for n in range(300)}}
    ),
    "a chain of 20,000 dependencies": schema(
        lambda: {"dependentRequired": {f"key{n}": [f"key{n + 1}"] for n in range(20_000)}},
        '{"key0": 1',
    ),
    "50,000 required keys": schema(lambda: {"type": "object", "required": names(DEEP)}),
    "20,000 distinct patterns": schema(
        lambda: {"prefixItems": [{"pattern": rf"^\p{{L}}{name}"} for name in names(20_000)]}
    ),
    "20,000 distinct bounds": schema(
        lambda: {"anyOf": [INTEGER | {"multipleOf": n + 7, "minimum": n} for n in range(20_000)]}
    ),
    "2,000 lengths of an email address": schema(
        lambda: {"anyOf": [STRING | {"format": "email", "minLength": n} for n in range(2000)]}
    ),
    "anything but 50,000 strings": schema(lambda: STRING | {"not": {"enum": names(DEEP)}}),
    "minContains of a million": schema({"type": "array", "contains": STRING, "minContains": 10**6}),
    "a huge exponent": schema('{"type": "integer", "minimum": 1e999999999}'),
    "a tiny step": schema('{"type": "number", "multipleOf": 1e-999999999}'),
    "a huge prime step": schema(INTEGER | {"multipleOf": 2**127 - 1, "minimum": 1}),
    "a bound of 100,000 digits": schema(lambda: INTEGER | {"maximum": 10**100_000}),
    "a const of 100,000 digits": schema('{"const": ' + "9" * 100_000 + "}"),
    "a bound that is not a number": schema({"minimum": float("nan"), "maximum": float("inf")}),
    "a string where a subschema belongs": schema({"properties": {"a": "string"}}),
    "a list where a map belongs": schema({"properties": [1], "required": "a"}),
    "a key that is not a string": schema({"properties": {1: {}, None: {}}}),
    "a value that is not JSON": schema({"enum": [object(), {1}, b""]}),
    "a broken reference": schema({"$id": "urn://[", "$ref": "#/%zz/~2/9"}),
    "bytes that are not UTF-8": schema(b'{"const": "\xff"}'),
    "a lone surrogate in a const": schema({"const": SURROGATE}),
    "a lone surrogate in a key": schema({"properties": {SURROGATE: {}}, "required": [SURROGATE]}),
    "a lone surrogate in a pattern": schema(STRING | {"pattern": SURROGATE}),
    "a const of five million characters": schema(lambda: {"const": "a" * 5 * 10**6}),
    "a million enum values": schema(lambda: {"enum": list(range(10**6))}),
    "300,000 properties": schema(lambda: fields(300_000)),
}

_HOSTILE_PATTERNS = {
    "50,000 nested groups": regex("(" * DEEP + "a" + ")" * DEEP),
    "50,000 open sets": regex("[" * DEEP),
    "50,000 optional letters": regex("a?" * DEEP + "b", "a" * 50),
    "50,000 word boundaries": regex(r"\b." * DEEP),
    "5,000 look-aheads": regex("".join(f"(?!.*{name})" for name in names(5000)) + ".*"),
    "5,000 optional letters between boundaries": regex(r"a?\b" * 5000),
    "5,000 optional look-aheads": regex("(?:(?=a)|b)" * 5000 + "a"),
    "5,000 look-behinds": regex(".*" + "".join(f"(?<!{name})" for name in names(5000))),
    "2,000 options that begin each other": regex("|".join("a" * n for n in range(2000)), "a" * 99),
    "20,000 different letters": regex("".join(map(chr, range(0x4E00, 0x4E00 + 20_000)))),
    "10,000 different negated letters": regex(
        "".join(f"[^{chr(0x4E00 + n)}]" for n in range(10**4))
    ),
    "nested counted repeats": regex("((a{1,1000}){1,1000}){1,1000}", "a" * 200),
    "nested exact repeats": regex("(" * 30 + "a" + "){1000}" * 30),
    "nested repeats of words": regex(r"((\w{1,50}\s?){1,50}\n?){1,50}", "some words " * 5),
    "nested stars": regex("(" * 90 + "a" + "*b?)" * 90, "ab" * 20),
    "nested look-aheads": regex("(?!" * 90 + "a" + ".)" * 90 + ".*"),
    "a count of 5,000 digits": regex("a{" + "9" * 5000 + "}"),
    "an exponential automaton over words": regex(r".*[aeiou].{200}", "some words " * 5),
    "an empty exponential intersection": regex("(?=[ab]*a[ab]{40}$)[ab]*b[ab]{40}"),
    "a long look-behind": regex(".*(?<=a.{60})"),
    "20,000 caseless wide sets": regex(
        "(?i)" + "".join(f"[\\w-]|[a-{chr(0x4E00 + n)}]" for n in range(20_000))
    ),
    "a back-reference": regex(r"(a*)\1"),
    "a lone surrogate": regex(SURROGATE),
    "five million letters": Case(lambda: mw.regex("ab" * 2_500_000)),
}

_HOSTILE_GRAMMARS = {
    "2,000 rules that each begin with the next": gbnf(
        f'root ::= r0 | "z" {" ".join(names(2001, "r"))}\nr2000 ::= "a"\n'
        + lines('r{this} ::= r{next} "x" | "y" | "(" r{this} ")"', 2000)
    ),
    "50,000 brackets in GBNF": gbnf("root ::= " + "(" * DEEP + '"a"' + ")" * DEEP),
    "50,000 brackets in Lark": lark("start: " + "(" * DEEP + '"a"' + ")" * DEEP),
    "a GBNF rule that is itself": gbnf("root ::= root"),
    "a Lark rule that is itself": lark("start: start"),
    "a Lark terminal that is itself": lark('start: A\nA: "a" A'),
    "nested counted repeats in GBNF": gbnf(
        'root ::= ((("a" root?){1,999}){1,999}){1,999}', "a" * 100
    ),
    "nested counted repeats in Lark": lark(
        'start: (("a"~1..999)~1..999)~1..999\n%ignore " "', "a a" * 30
    ),
    "a billion empty rules": gbnf('root ::= x{1000000000}\nx ::= "" | "(" x ")"', "()" * 20),
    "doubling rules": gbnf(
        "root ::= r0\n" + lines("r{this} ::= r{next} r{next}", 200) + 'r200 ::= "a" root?'
    ),
    "doubling empty rules": gbnf(
        "root ::= r0\n" + lines("r{this} ::= r{next} r{next}", 200) + 'r200 ::= ("a" root)?'
    ),
    "a cycle of 20,000 rules": gbnf(
        "root ::= r0\n" + lines('r{this} ::= r{next} "b"?', 20_000) + 'r20000 ::= root | "a"'
    ),
    "a chain of 30,000 first calls": gbnf(
        "root ::= r0\n" + lines('r{this} ::= r{next} "b"', 30_000) + 'r30000 ::= "(" root? ")"'
    ),
    "a chain of 3,000 starred rules": gbnf(
        "root ::= r0\n" + lines('r{this} ::= ("a" r{next})* "b"', 3000) + 'r3000 ::= "c"', "a" * 99
    ),
    "10,000 optional calls": gbnf("root ::= " + "x? " * 10_000 + '\nx ::= "(" root ")"', "()(("),
    "1,000 wide terminals at once": lark(
        "start: "
        + " | ".join(f'/[^{chr(0x4E00 + n)}]+/ start "{n}"' for n in range(1000))
        + ' | "."'
    ),
    "ambiguity over every character": gbnf("root ::= root root root | root root | .", "a b " * 30),
    "palindromes": lark(
        "start: | " + " | ".join(f'"{c}" start "{c}" | "{c}"' for c in "abcdefghij"), "a" * 300
    ),
    "an endless template": lark('start: t{"a"}\nt{x}: x | t{t{x}}'),
    "an import from outside": lark("start: A\n%import ..secret.A"),
    "a lone surrogate in GBNF": gbnf(f'root ::= "{SURROGATE}" | "\\ud800" | [\\ud800]'),
    "a lone surrogate in Lark": lark(f'start: "{SURROGATE}" | "\\ud800" | /\\ud800/'),
    "megabytes of GBNF": Case(lambda: mw.gbnf("root ::= " + '"a" ' * 1_900_000)),
    "megabytes of Lark": Case(lambda: mw.lark("start: " + '"a" ' * 1_900_000)),
}

_HOSTILE_COMPOSITES = {
    "5,000 wide patterns within two tokens": Case(
        lambda: mw.one_of(*(mw.regex(f"[a-z]+{n}") for n in range(5000))), max_tokens=2
    ),
    "no choices": Case(lambda: mw.choice([])),
    "a lone surrogate in a choice": Case(lambda: mw.choice([SURROGATE])),
    "a million choices": Case(lambda: mw.choice(map(str, range(10**6)))),
    "3,000 choices that begin each other": Case(lambda: mw.choice("a" * n for n in range(3000))),
    "50,000 nested sequences": Case(lambda: nested(mw.sequence, "a", DEEP)),
    "doubling sequences": Case(lambda: nested(lambda x: mw.sequence(x, mw.repeat(x)), "a", 40)),
    "nested counted combinators": Case(
        lambda: nested(lambda x: mw.repeat(x, at_least=1, at_most=999), "a", 5), "a" * 100
    ),
    "a marker of a million characters": Case(lambda: mw.text_until("ab" * 500_000)),
    "a lone surrogate in a marker": Case(lambda: mw.reasoning(int, end=SURROGATE)),
    "a type 5,000 lists deep": Case(lambda: mw.from_type(nested(lambda x: list[x], int, 5000))),
    "a doubling type": Case(lambda: mw.from_type(nested(lambda x: tuple[x, x], int, 40))),
    "50,000 tools": Case(lambda: mw.tool_calls([tool(name) for name in names(DEEP)])),
    "a string where a tool belongs": Case(lambda: mw.tool_calls(["a", {"function": "b"}])),
    "50,000 brackets in a tag": Case(lambda: mw.structural_tag("[" * DEEP + "]" * DEEP)),
    "50,000 nested tag nodes": Case(
        lambda: tag(nested(lambda x: {"type": "star", "content": x}, _A, DEEP))
    ),
    "a tag that holds itself": Case(lambda: tag(cyclic(lambda x: {"type": "plus", "content": x}))),
    "a doubling tag": Case(
        lambda: tag(nested(lambda x: {"type": "sequence", "elements": [x, x]}, _A, 40))
    ),
    "a string where a tag belongs": Case(lambda: tag({"type": "or", "elements": ["a"]})),
    "5,000 digits where a text belongs": Case(lambda: tag(_A | {"value": 10**5000})),
    "a lone surrogate in a tag": Case(lambda: tag(_A | {"value": SURROGATE})),
    "20,000 excluded strings": Case(lambda: tag({"type": "any_text", "excludes": names(20_000)})),
    "20,000 tags": Case(lambda: triggered(names(20_000))),
    "200 costly schemas in a tag": Case(
        lambda: tag(
            {
                "type": "or",
                "elements": [
                    {
                        "type": "json_schema",
                        "json_schema": {"oneOf": [{"required": [k]} for k in names(40, prefix)]},
                    }
                    for prefix in names(200)
                ],
            }
        )
    ),
}

HOSTILE = _HOSTILE_SCHEMAS | _HOSTILE_PATTERNS | _HOSTILE_GRAMMARS | _HOSTILE_COMPOSITES
