"""Grammars whose texts split in many ways give exact masks, and their work does not blow up."""

import itertools
import random
import re

import pytest
from reference.matcher import ReferenceMatcher
from support.ambiguous_grammars import nested_counts
from support.draws import KINDS, draw_with_vocabulary
from support.languages import all_texts
from support.random_sources import random_ambiguous_grammar
from support.vocabularies import BYTES
from support.walks import accepts, mask_of

import maskwright as mw


def vocabulary_of(pieces):
    tokens = [*BYTES, *sorted({piece.encode() for piece in pieces if len(piece) > 1})]
    return mw.Vocabulary.from_bytes([*tokens, None], stop_tokens=len(tokens))


@pytest.mark.parametrize("seed", range(12))
def test_texts_are_those_that_lark_parses(seed):
    rng = random.Random(seed)
    source = random_ambiguous_grammar(rng)
    longer = ["".join(rng.choices("aa--b ", k=rng.randint(4, 7))) for _ in range(20)]
    for text in [*all_texts("a- ", 3), *longer]:
        assert source.constraint.matches(text) == source.is_valid(text), (source.value, text)


@pytest.mark.parametrize("seed", range(12))
def test_a_mask_holds_the_tokens_that_can_be_accepted(seed):
    """Longer texts and tokens than the reference has time for. Accepting goes byte by byte."""
    rng = random.Random(seed)
    source = random_ambiguous_grammar(rng)
    vocabulary = vocabulary_of([*all_texts("a- ", 4), *(c * n for c in "a-" for n in range(12))])
    matcher = source.constraint.compile(vocabulary).matcher(max_tokens=rng.choice([None, 20]))
    for _ in range(10):
        mask = mask_of(matcher, vocabulary).tolist()
        assert mask == [t for t in range(vocabulary.size) if matcher.allows(t)], source.value
        assert matcher.accept(rng.choice(mask))


@pytest.mark.parametrize("seed", range(16))
def test_nested_counts_give_the_masks_of_the_reference(seed):
    rng = random.Random(seed)
    pattern, grammar = nested_counts(rng, leasts=(0, 1, 1, 2), spans=(0, 1, 2, 4))
    pieces = ["".join(rng.choices("aab .,!", k=rng.choice([2, 3, 5, 9]))) for _ in range(25)]
    vocabulary = vocabulary_of([*pieces, "a" * 12, "a " * 6, "a." * 6, "a,"])
    reference = ReferenceMatcher(mw.regex(pattern)._program, vocabulary)
    constraints = mw.regex(pattern), mw.gbnf(grammar)
    matchers = [constraint.compile(vocabulary).matcher() for constraint in constraints]
    for _ in range(4):
        expected = reference.allowed_tokens()
        for matcher in matchers:
            assert matcher.allowed_tokens() == expected, (grammar, matcher._tokens())
        choices = [token for token in expected[-12:] if token not in vocabulary.stop_tokens]
        if not choices:
            break
        token = rng.choice(choices)
        assert all(matcher.accept(token) for matcher in (reference, *matchers))


@pytest.mark.parametrize("seed", range(12))
def test_nested_counts_stay_exact_until_they_run_out(seed):
    rng = random.Random(seed)
    pattern, grammar = nested_counts(rng)
    pieces = ["".join(rng.choices("aab .,!#", k=rng.choice([2, 3, 5, 9]))) for _ in range(60)]
    vocabulary = vocabulary_of([*pieces, "a" * 40, "a " * 20, "a." * 20, "a," * 20])
    part = rng.choice([mw.regex(pattern), mw.gbnf(grammar)])
    matcher = mw.sequence(part, "#").compile(vocabulary).matcher()
    for _ in range(60):
        mask = mask_of(matcher, vocabulary).tolist()
        assert mask == [t for t in range(vocabulary.size) if matcher.allows(t)], pattern
        choices = [token for token in mask[-20:] if b"#" not in (vocabulary._tokens[token] or b"#")]
        if not choices:
            break
        assert matcher.accept(rng.choice(choices))


@pytest.mark.parametrize(
    ("rounds", "inner"),
    list(itertools.product(["3", "2,3", "3,6", "0,2", "4,"], ["1,2", "2,3", "2"])),
)
def test_counts_that_are_kept_as_ranges_agree_with_re(rounds, inner):
    pattern = f"(?:a{{{inner}}}b?){{{rounds}}}"
    # The brackets keep the count in the parser.
    grammar = f'root ::= x{{{rounds}}}\nx ::= "a"{{{inner}}} "b"? | "(" root ")"'
    constraints = mw.regex(pattern), mw.gbnf(grammar)
    for text in [*all_texts("ab", 7), *("a" * length for length in range(8, 21))]:
        expected = bool(re.fullmatch(pattern, text))
        assert [each.matches(text) for each in constraints] == [expected] * 2, text


WORDS = "%import common (WORD, WS)\n%ignore WS"
STEADY = {
    "prefix operators": (
        mw.gbnf,
        'root ::= (x ";")+\nx ::= "a" | one | two\none ::= "-" x\ntwo ::= "--" x',
        "-----a;",
    ),
    "operators with no precedence": (
        mw.gbnf,
        'root ::= x "-"\nx ::= x "-" x | "-" x | "--" x | "(" x ")" | "a"',
        "a--(a-a)-",
    ),
    "chains": (
        mw.gbnf,
        'root ::= unit+\nunit ::= "a" (run | side)*\nrun ::= ("-"? "a")+\nside ::= "(" unit+ ")"',
        "aaaa(aa-a)",
    ),
    "prose": (mw.lark, f'start: sentence+\nsentence: WORD+ "."?\n{WORDS}', "aaaa aa "),
    "counted prose": (mw.lark, f'start: line~1..99\nline: WORD~1..99 "."?\n{WORDS}', "aaaa aa "),
    "lines": (mw.gbnf, 'root ::= line{1,99}\nline ::= [^\\n]{1,200} "\\n"?', "aaaa aa "),
    "runs in a row": (mw.gbnf, 'root ::= [a ]{1,5000} " " [a ]{1,5000}', "aaaa aa "),
    "words": (mw.regex, "([a-z]+ *){1,5000}", "aaaa aa "),
    "an exact count of words": (mw.regex, "([a-z]+ *){1000}", "aaaa aa "),
}


@pytest.mark.parametrize("name", STEADY)
def test_a_long_text_needs_no_more_work_for_a_step_and_little_memory(name):
    make, source, piece = STEADY[name]
    vocabulary = vocabulary_of(sign * length for sign in "a- " for length in range(40))
    limits = mw.Limits(mask_work=300_000, matcher_bytes=2_000_000)
    assert accepts(make(source, limits=limits).compile(vocabulary), (piece * 250).encode())


@pytest.mark.parametrize("max_tokens", [None, 400])
@pytest.mark.parametrize("leading_space", [False, True])
def test_sets_that_only_masks_needed_are_freed_and_nothing_changes(max_tokens, leading_space):
    grammar = 'root ::= x\nx ::= "-" x "a" | "--" x "b" | "(" x ")" | [c-z]+'
    vocabulary = vocabulary_of([*all_texts("-(", 4), *("-" * length for length in range(20))])
    small, roomy = (
        mw.gbnf(grammar, limits=limits)
        .compile(vocabulary)
        .matcher(max_tokens=max_tokens, leading_space=leading_space)
        for limits in (mw.Limits(matcher_bytes=400_000), mw.Limits())
    )
    text, forks = b"(-(--" * 30 + b"cc" + b"b)a)" * 30, []
    for at, byte in enumerate(text):
        assert small.allowed_tokens() == roomy.allowed_tokens()
        if at % 40 == 0:
            forks.append((small.fork(), roomy.fork()))
        assert small.accept(byte)
        assert roomy.accept(byte)
    assert small.accept(vocabulary.stop_tokens[0])
    small.rollback(len(text) - 6)
    roomy.rollback(len(text) - 7)
    for one, other in [(small, roomy), *forks]:
        assert one.allowed_tokens() == other.allowed_tokens()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_a_matcher_short_of_memory_gives_the_true_masks_or_says_so(kind, seed):
    rng = random.Random(seed)
    source, vocabulary = draw_with_vocabulary(kind, rng)
    short = mw.Constraint(source.constraint._program, mw.Limits(matcher_bytes=60_000))
    small, roomy = (each.compile(vocabulary).matcher() for each in (short, source.constraint))
    try:
        for _ in range(40):
            mask = roomy.allowed_tokens()
            assert small.allowed_tokens() == mask, source.value
            token = rng.choice(mask)
            assert small.accept(token)
            assert roomy.accept(token)
    except mw.LimitError as error:
        assert error.limit == "matcher_bytes"


def test_a_grammar_that_is_ambiguous_by_nature_ends_at_the_limit_on_memory():
    grammar = 'root ::= "a" root "a" | "a"'
    limits = mw.Limits(matcher_bytes=1_000_000)
    matcher = mw.gbnf(grammar, limits=limits).compile(vocabulary_of([])).matcher()
    with pytest.raises(mw.LimitError, match=r"Limits\.matcher_bytes"):
        all(matcher.allowed_tokens() and matcher.accept(ord("a")) for _ in range(2000))
    matcher.reset()
    assert matcher.allowed_tokens() == [ord("a")]
    assert matcher.accept_all(list(b"aaa"))
    assert matcher.is_complete()


@pytest.mark.parametrize(
    ("schema", "write"),
    [
        ({"type": "array", "uniqueItems": True}, lambda texts: f"[{','.join(texts)}]"),
        ({"type": "object"}, lambda texts: "{" + ",".join(f"{text}:1" for text in texts) + "}"),
    ],
)
def test_remembered_values_count_as_memory(schema, write):
    text = write(f'"{number}{"a" * 10_000}"' for number in range(40))
    assert mw.json_schema(schema).matches(text)
    with pytest.raises(mw.LimitError, match=r"Limits\.matcher_bytes"):
        mw.json_schema(schema, limits=mw.Limits(matcher_bytes=300_000)).matches(text)
