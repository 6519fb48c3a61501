"""`mw.regex` against `re.fullmatch`."""

import pickle
import random
import re
import sys
import unicodedata
import warnings

import pytest
from reference.expressions import Expression, decode
from support.patterns import random_pattern, short_texts

import maskwright as mw
from maskwright.frontends.regex import python_expr
from maskwright.frontends.regex.unicode import Folding, in_any_case, ranges_of
from maskwright.ir.expr import Op, encode

LIMITS = mw.Limits()
TEXTS = list(short_texts(3))
EVERY_CHARACTER = "".join(map(chr, range(sys.maxunicode + 1)))
HAS_ATOMIC_GROUPS = sys.version_info >= (3, 11)


def matcher_of(pattern):
    try:
        return mw.regex(pattern).matches
    except mw.UnsatisfiableError:
        return lambda text: False


def assert_as_re(pattern, texts):
    matches = matcher_of(pattern)
    for text in texts:
        assert matches(text) == bool(re.fullmatch(pattern, text)), (pattern, text)


def characters_of(pattern):
    expr = python_expr(pattern, LIMITS)
    return "".join(EVERY_CHARACTER[first : last + 1] for first, last in ranges_of(expr))


@pytest.mark.parametrize("seed", range(6))
def test_random_patterns_on_every_short_text(seed):
    rng = random.Random(seed)
    for _ in range(25):
        pattern = random_pattern(rng)
        assert_as_re(pattern, TEXTS)
        reference = Expression(decode(encode(python_expr(pattern, LIMITS))))
        for text in TEXTS:
            assert reference.matches(text) == bool(re.fullmatch(pattern, text)), (pattern, text)


@pytest.mark.skipif(not HAS_ATOMIC_GROUPS, reason="the syntax is that of Python 3.11")
@pytest.mark.parametrize("seed", range(3))
def test_random_syntax_is_read_or_rejected_as_re_does(seed):
    rng = random.Random(seed)
    pieces = [*"ab()[]{}|*+?.^$\\-,12 #\n:=!>ix0", "(?", "(?:", "(?>", "{1,2}", r"\x61", "(?x)"]
    pieces += ["(?i)", r"\Z", r"\b", "[^", "(?#", r"\d", "(?P<n"]
    texts = [*short_texts(2), "{", "}", "a{", "-", "]", "aaa", "aab", "#", ",", "\x01", "\\"]
    for _ in range(1000):
        pattern = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                re.compile(pattern)
            except re.error:
                with pytest.raises(mw.ConstraintError, match=r"column \d"):
                    mw.regex(pattern)
                continue
            try:
                assert_as_re(pattern, texts)
            except mw.UnsupportedError as error:
                assert re.search("back-reference|atomic|possessive|conditional", str(error))


@pytest.mark.parametrize("flag", ["", "(?a)", "(?i)"])
@pytest.mark.parametrize("shorthand", [r"\d", r"\s", r"\w", r"[^\W\d]", "[^k-t]", "[Ā-ǿ]"])
def test_classes_hold_every_character_that_they_do_in_re(flag, shorthand):
    expected = "".join(re.findall(f"{flag}{shorthand}+", EVERY_CHARACTER))
    assert characters_of(flag + shorthand) == expected


def test_every_character_folds_as_it_does_in_re():
    cased = "".join(c for c in EVERY_CHARACTER[:0x20000] if c.lower() != c or c.upper() != c)
    for character in cased:
        found = ranges_of(in_any_case(character, Folding.PYTHON))
        ours = [chr(code) for first, last in found for code in range(first, last + 1)]
        assert ours == re.findall(f"(?i){character}", cased)


@pytest.mark.parametrize(
    ("pattern", "texts"),
    [
        (r"\x41\u00e9\U0001F408\N{EM DASH}\101\0\a[\b\7]", ["Aé🐈—A\0\a\b", "Aé🐈—A\0\a\a", "A"]),
        ("(?x) a + # many\n [ #] \\  b {2}", ["aa  bb", "a# bb", "a bb", "a  b"]),
        ("(?i)straße(?-i:x)", ["STRAẞEx", "ſtraßex", "STRASSEx", "straßeX"]),
        (r"(?a)\w(?u:\w)", ["aé", "éa", "aa"]),
        (r"a$\n?", ["a", "a\n"]),
        (r"a\Z\n?", ["a", "a\n"]),
        (r"(?m)a$\n^b", ["a\nb", "ab"]),
        (r"\B", ["", " "]),
        (r"(?=.*\d)(?=.*[A-Z]).{4,}", ["abC1", "abc1", "aC1", "ABCD"]),
        (r'".*?(?<!\\)(\\\\)*?"', ['"a"', '"a\\"', '"a\\\\"', '"a"b"']),
        (r"[]a]{,2}[^]]x{}", ["]abx{}", "bx{}", "]x{}"]),
        (r"\ud800|a", ["a", "", "\ufffd"]),
        ("a{0,4294967294}", ["", "aaa", "b"]),
    ],
)
def test_corners_of_the_syntax(pattern, texts):
    assert_as_re(pattern, texts)


@pytest.mark.skipif(not HAS_ATOMIC_GROUPS, reason="re cannot judge them")
@pytest.mark.parametrize(
    "pattern",
    [
        "a*+a?b?",
        "a++.",
        "[ab]{1,2}+b",
        "a?+a",
        "(?:ab)*+a.?",
        "(?>a|b)1",
        r"(?>1\w+).?",
        "(?>a{2})",
    ],
)
def test_atomic_groups_and_possessive_repeats_of_a_fixed_width(pattern):
    assert_as_re(pattern, short_texts(4))


def test_a_compiled_pattern_brings_its_flags():
    constraint = mw.regex(re.compile(r"é . \w", re.IGNORECASE | re.DOTALL | re.VERBOSE))
    assert pickle.loads(pickle.dumps(constraint)).matches("É\nж")
    assert not mw.regex(re.compile(r"\w", re.ASCII)).matches("ж")


def test_unicode_properties():
    latin_1 = EVERY_CHARACTER[:256]
    upper = {c for c in latin_1 if unicodedata.category(c) == "Lu"}
    assert set(characters_of(r"\p{Lu}")) & set(latin_1) == upper
    constraint = mw.regex(r"\p{Script=Greek}\p{Han}\P{L}[\pN\p{Sc}]\p{^Lu}")
    assert constraint.matches("λ开1€a")
    assert not any(map(constraint.matches, ["l开1€a", "λあ1€a", "λ开é€a", "λ开1aa", "λ开1€A"]))


def test_look_behind_may_vary_in_length():
    assert mw.regex(r".*(?<=a+b|cc)").matches("xaab")
    assert not mw.regex(r".*(?<=a+b|cc)").matches("xb")


@pytest.mark.parametrize("pattern", ["^a$", r"\A(a|b$)\Z", "(?m)^(^a|b)?c$", "^a|^b$"])
def test_anchors_at_the_ends_leave_no_look_around(pattern):
    nodes = decode(encode(python_expr(pattern, LIMITS)))
    assert not {Op.AHEAD, Op.BEHIND} & {op for op, _, _ in nodes}


@pytest.mark.parametrize(
    ("pattern", "feature", "place"),
    [
        (r"(a)\1", "back-reference", "column 4"),
        ("(?P<n>a)(?P=n)", "back-reference", "column 9"),
        ("(a)?(?(1)b|c)", "conditional", "column 5"),
        ("x(?>a|ab)c", "atomic group", "column 2"),
        ("(?>a*?)b", "atomic group", "column 1"),
        ("(?:a|ab)++c", "possessive repeat", "column 9"),
        ("a(?<=(?=a).)", "look-ahead inside a look-behind", "column 6"),
        ("(?x)a\n (?<=\\ba)", "look-ahead inside a look-behind", "line 2, column 6"),
    ],
)
def test_what_cannot_be_enforced_is_refused_by_name(pattern, feature, place):
    with pytest.raises(mw.UnsupportedError, match=feature) as refusal:
        mw.regex(pattern)
    assert refusal.value.place == place


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("a(b", r"column 2: this \( is never closed"),
        ("a[b", r"column 2: this \[ is never closed"),
        ("[z-a]", "column 2: this range runs backwards"),
        ("a{3,2}", "column 2: .* minimum is above"),
        ("a{" + "9" * 5000 + "}", "column 2: this count is too large"),
        ("a(?i)", "column 2: global flags must come first"),
        (r"\q", r"column 1: \\q is no escape"),
        (r"\U00110000", "beyond the last code point"),
        (r"\N{NO SUCH NAME}", "name of a character"),
        (r"\p{Klingon}", "'Klingon' is no Unicode property"),
        (r"\p{L)|(.}", "is no Unicode property"),
        (r"\p{nv=inf}", "is no Unicode property"),
        (b"a", "must be a str, not bytes"),
        (re.compile(b"a"), "must be a str, not bytes"),
        (None, "must be a str, not NoneType"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_malformed_pattern_is_explained(pattern, message):
    with pytest.raises(mw.ConstraintError, match=message):
        mw.regex(pattern)


@pytest.mark.parametrize("pattern", ["(?!)", r"[^\s\S]", "a^b", "\ud800", r"a\bb"])
def test_a_pattern_with_no_text_is_refused(pattern):
    with pytest.raises(mw.UnsatisfiableError):
        mw.regex(pattern)


@pytest.mark.parametrize(
    ("limit", "make"),
    [
        ("nesting", lambda: "(" * 50_000 + ")" * 50_000),
        ("source_size", lambda: "a" * 8_000_001),
        ("grammar_size", lambda: "(a)" * 1_000_000),
        ("grammar_size", lambda: "".join(rf"[\w{chr(0x2200 + n)}]" for n in range(5000))),
        ("grammar_size", lambda: "a{3000000000}"),
    ],
)
def test_a_hostile_pattern_meets_a_limit(limit, make):
    with pytest.raises(mw.LimitError) as refusal:
        mw.regex(make())
    assert refusal.value.limit == limit


def test_deep_nesting_under_a_raised_limit_does_not_overflow_the_stack():
    limits = mw.Limits(nesting=100_000)
    assert mw.regex("(" * 20_000 + "a" + ")" * 20_000, limits=limits).matches("a")
    with pytest.raises(mw.LimitError):
        mw.regex("(a" * 20_000 + ")*" * 20_000, limits=limits)


def test_large_patterns_work():
    assert mw.regex("|".join(f"w{n}" for n in range(50_000))).matches("w49999")
    assert mw.regex(r"\w{1,5000}").matches("开心" * 20)
    assert mw.regex("[ab]*a[ab]{40}").matches("ba" + "b" * 40)
    assert mw.regex(r"^(\S+\s+){0,499}\S+$").matches("two words")
