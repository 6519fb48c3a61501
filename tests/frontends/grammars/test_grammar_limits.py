"""Large grammars work, and hostile ones are refused, without Lark's or anyone's unrolling."""

import random

import pytest
from support.languages import check_texts

import maskwright as mw

SMALL = mw.Limits(grammar_size=20_000)
DEEP = 50_000


def chain(line, count):
    return "".join(line.format(this=index, next=index + 1) + "\n" for index in range(count))


def for_letters(line, count):
    return "".join(line.replace("@", chr(0x4E00 + index)) for index in range(count))


LARGE = {
    "gbnf count": (mw.gbnf, 'root ::= ("a" root? "b"){2,1000000000}', "abab"),
    "gbnf long run": (mw.gbnf, "root ::= [a-z]{1,10000000}", "abc"),
    "gbnf endless count": (mw.gbnf, 'root ::= "a"{1,' + "9" * 5000 + "}", "aa"),
    "gbnf nested counts": (mw.gbnf, 'root ::= (("a"{1,999}){1,999}){1,999}', "aaaa"),
    "gbnf doubling": (
        mw.gbnf,
        "root ::= r0\n" + chain('r{this} ::= "a" | "b" r{next} r{next}', 80) + 'r80 ::= "a"',
        "baa",
    ),
    "gbnf chain": (
        mw.gbnf,
        "root ::= r0\n" + chain('r{this} ::= "a" r{next}?', 3000) + 'r3000 ::= "b"',
        "aaaa",
    ),
    "gbnf choices": (mw.gbnf, "root ::= " + "|".join(f'"w{n}"' for n in range(DEEP)), "w49999"),
    "lark choices": (mw.lark, "start: " + "|".join(f'"w{n}"' for n in range(DEEP)), "w49999"),
    "lark optionals": (mw.lark, "start: " + " ".join(f'"{n},"?' for n in range(200)), "3,70,"),
    "lark count": (mw.lark, 'start: ("a" start? "b")~2..1000000000\n%ignore " "', "a b ab"),
    "lark nested counts": (mw.lark, 'start: (("a"~1..49)~1..49)~1..49\n%ignore " "', "a aa"),
    "lark blank lines": (mw.lark, 'start: "a"' + "\n" * 500_000 + 'b: "b"', "a"),
}

HOSTILE = {
    "gbnf brackets": (mw.gbnf, "root ::= " + "(" * DEEP + '"a"' + ")" * DEEP),
    "gbnf stacked repeats": (mw.gbnf, 'root ::= "a"' + "{2}" * 5000),
    "gbnf huge minimum": (mw.gbnf, 'root ::= "a"{99999999999}'),
    "gbnf many words": (mw.gbnf, "root ::= " + ". " * DEEP),
    "gbnf long rule between its own names": (
        mw.gbnf,
        'root ::= (root | "a") ' + "x " * 9000 + '(root | "b")\nx ::= "(" x? ")"',
    ),
    "lark brackets": (mw.lark, "start: " + "(" * 5000 + '"a"' + ")" * 5000),
    "lark brackets in a pattern": (mw.lark, "start: /" + "(" * DEEP + "a" + ")" * DEEP + "/"),
    "lark endless template": (mw.lark, 'start: t{"a"}\nt{x}: x | t{t{x}}'),
    "lark template tree": (
        mw.lark,
        'start: t0{"a"}\nl{x}: x\nr{x}: x\nt50{x}: x\n'
        + chain("t{this}{{x}}: t{next}{{l{{x}}}} t{next}{{r{{x}}}}", 50),
    ),
    "lark doubling": (mw.lark, 'start: T0\nT60: "a"\n' + chain("T{this}: T{next} T{next}", 60)),
    "lark long classes": (mw.lark, "start: " + for_letters(f"/[{'a' * 15_000}@]/", 40)),
    "lark caseless ranges": (mw.lark, "start: " + for_letters("/(?i)[a-@]/", 500)),
    "lark kinds of ignored text": (mw.lark, 'start: "a"\n' + for_letters("%ignore /@+/\n", 500)),
    "lark guards before a long list": (
        mw.lark,
        'start: ("!"'
        + for_letters("|/a(?!@)/", 200)
        + ') W\nW: "!"'
        + for_letters('|"@a"|"@b"|"@c"', 1000),
    ),
    "lark terminal chain": (mw.lark, 'start: T0\nT999: "a"\n' + chain("T{this}: T{next}", 999)),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_grammars_work(name):
    make, text, sample = LARGE[name]
    check_texts(make(text), [sample], [sample + "!"])


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_grammars_meet_a_limit(name):
    make, text = HOSTILE[name]
    with pytest.raises(mw.LimitError):
        make(text, limits=SMALL)


def test_an_unclosed_string_of_escapes_does_not_backtrack():
    with pytest.raises(mw.ConstraintError, match="never closed"):
        mw.lark('start: "' + "\\\\" * DEEP)


@pytest.mark.parametrize(("make", "head"), [(mw.gbnf, "root ::= "), (mw.lark, "start: ")])
def test_nesting_up_to_the_limit_works_and_the_stack_never_overflows(make, head):
    def nested(depth):
        return head + '("a" ' * depth + '"b"' + ' | "c")?' * depth

    assert make(nested(100)).matches("aac")
    with pytest.raises(mw.LimitError):
        make(nested(5000), limits=mw.Limits(nesting=10_000))


@pytest.mark.parametrize("make", [mw.gbnf, mw.lark])
@pytest.mark.parametrize("text", [None, b'start: "a"', "", " \n"])
def test_what_is_no_grammar(make, text):
    with pytest.raises(mw.ConstraintError):
        make(text)


SEEDS = {
    mw.gbnf: r"""root ::= a{1,2} | [^\x00-a\]] . (b "\u00e9")* (= "c")
        a ::= !<[1]> <s> Token(1, 2) | root? # note
        b ::= "x" b+ |""",
    mw.lark: r"""?start.1: t{A, "b"i}~1..2 -> x | ["c".."d" /e*?f(?!g)/s]+ <s>
        t{p, q}: p q | t{q, p} // note
        A: INT? "\n" | /\bh\b/
        %import common (INT, WS)
        %ignore WS
        %extend A: "z"
        %declare D""",
}


def mutate(text, rng):
    for _ in range(rng.randint(1, 3)):
        start, other = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
        text = (
            text[:start] + text[other : other + rng.randrange(5)] + text[start + rng.randrange(4) :]
        )
    return text


@pytest.mark.parametrize("make", SEEDS)
def test_damaged_grammars_raise_only_our_errors(make):
    rng = random.Random(0)
    outcomes = set()
    for _ in range(500):
        options = {"separate_words": rng.random() < 0.5} if make is mw.lark else {}
        try:
            make(mutate(SEEDS[make], rng), **options)
            outcomes.add("made")
        except mw.MaskwrightError:
            outcomes.add("refused")
    assert outcomes == {"made", "refused"}


@pytest.mark.parametrize("read", [mw.lark, mw.gbnf])
@pytest.mark.parametrize("name", ["conf.lark", "my grammars/c.gbnf", r"C:\grammars\c.ebnf"])
def test_the_name_of_a_file_is_not_taken_for_a_grammar(read, name):
    with pytest.raises(mw.ConstraintError, match="name of a file"):
        read(name)
