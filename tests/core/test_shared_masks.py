"""What is shared between states and between matchers changes no mask.

Accepting a token goes byte by byte and shares nothing, so it is the judge.
"""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.tokenizers import load_tokenizer, load_vocabulary
from support.vocabularies import BYTES, sample_of
from support.walks import mask_of, pick_token

import maskwright as mw

LANGUAGE = r"""
start: statement+
statement: "let" NAME "=" sum ";" | "if" sum "{" statement* "}" | sum ";"
sum: sum ("+" | "-") product | product
product: product "*" atom | atom
atom: NAME | NUMBER | STRING | atom "." NAME | atom "(" [sum ("," sum)*] ")" | "(" sum ")"
%import common.CNAME -> NAME
%import common (NUMBER, WS)
STRING: /"[^"\n]*"/
%ignore WS
"""
# Each lets something else follow a name: nothing, a letter that it lacks, or one beyond ASCII.
GRAMMARS = {
    "a language": mw.lark(LANGUAGE),
    "with separate words": mw.lark(LANGUAGE, separate_words=True),
    "a name at the end": mw.gbnf('root ::= "(" root ")" | [a-zA-Z]+'),
    "camel case": mw.gbnf("root ::= word+\nword ::= [A-Z] [a-z]* | [0-9] root [.]"),
    "accents": mw.gbnf('root ::= [a-zA-Z]+ (accent root)?\naccent ::= [é-ü] | "(" root ")"'),
    "a suffix": mw.gbnf('root ::= [a-z ]+ ("tión" | "’s" | "," root ".")'),
    "single letters": mw.gbnf('root ::= one{1,6}\none ::= [a-zA-Z] | " " | "{" root "}"'),
}


def assert_mask_is_what_can_be_accepted(matcher, vocabulary):
    mask = mask_of(matcher, vocabulary)
    acceptable = {token for token in range(vocabulary.size) if matcher.allows(token)}
    differing = [vocabulary._tokens[token] for token in acceptable ^ set(mask.tolist())]
    assert not differing, vocabulary._text(matcher._tokens(), False)
    return mask


@pytest.mark.parametrize("seed", range(1))
@pytest.mark.parametrize("name", GRAMMARS)
def test_matchers_of_one_grammar_share_pieces_of_masks(name, seed):
    rng, vocabulary = random.Random(seed), load_vocabulary("smollm2")
    compiled = GRAMMARS[name].compile(vocabulary)
    for _ in range(2):
        matcher = compiled.matcher()
        for step in range(9):
            is_judged = step % 4 == 0
            mask = (assert_mask_is_what_can_be_accepted if is_judged else mask_of)(
                matcher, vocabulary
            )
            assert matcher.accept(pick_token(mask, vocabulary, rng))


def masks_of_a_walk(compiled, seed):
    rng, matcher, masks = random.Random(seed), compiled.matcher(), []
    for _ in range(40):
        masks.append(matcher.allowed_tokens())
        assert matcher.accept(rng.choice(masks[-1]))
    return masks


@pytest.mark.parametrize("cache_bytes", [1, 200_000, 2**28])
def test_pieces_may_be_dropped_or_made_by_another_thread_in_mid_text(cache_bytes):
    vocabulary = sample_of("gpt2")
    alone = [masks_of_a_walk(mw.lark(LANGUAGE).compile(vocabulary), seed) for seed in range(4)]
    shared = mw.lark(LANGUAGE, limits=mw.Limits(cache_bytes=cache_bytes)).compile(vocabulary)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(masks_of_a_walk, [shared] * 4, range(4))) == alone


@pytest.mark.parametrize(
    "pattern",
    [
        r"(?=.*\d)(?=.*[A-Z]).{8,300}",
        r"(?=.{20,300}$)(\w+\W*)+",
        r"(?!.*bab).{0,300}",
        r"(?![a-z ]{0,300}$).{0,330}",
        r"(?=[a-z ]{1,300}!).*",
        r"[a-z ]{1,300}\b1{280}",
    ],
)
def test_a_far_limit_on_a_length_stays_exact_until_it_runs_out(pattern):
    pieces = [
        b"a" * 290,
        b"a" * 257,
        b"a " * 100,
        b"a" * 60,
        b"a" * 60 + b"1A",
        b"a!",
        b"ba",
        b"ab",
    ]
    tokens = [*BYTES, *pieces]
    vocabulary = mw.Vocabulary.from_bytes([*tokens, None], stop_tokens=len(tokens))
    matcher, steps = mw.regex(pattern).compile(vocabulary).matcher(), 0
    while steps < 400 and matcher.accept_all(b"a" * 7):
        assert_mask_is_what_can_be_accepted(matcher, vocabulary)
        steps += 7
    assert steps > 280


def test_a_sequence_may_fork_at_every_token_and_roll_back_past_the_forks():
    vocabulary = load_vocabulary("gpt2")
    compiled = mw.json_schema({"type": "object"}).compile(vocabulary)
    tokens = load_tokenizer("gpt2").encode('{"a": [' + "1, " * 50_000)
    matcher = early = compiled.matcher()
    for token in tokens:
        matcher = matcher.fork()
        assert matcher.accept(token)
    assert (matcher._tokens(), early._tokens()) == (tokens, [])
    twin = matcher.fork()
    twin.rollback(len(tokens) - 4)
    assert twin.accept_all(load_tokenizer("gpt2").encode('], "a'))
    assert not twin.allows(*load_tokenizer("gpt2").encode('"'))
    assert matcher._tokens() == tokens


def test_a_long_token_that_splits_in_too_many_ways_for_the_pieces_is_still_judged():
    grammar = """
        start: "-" left+ "-" | "aa"
        left: right "--" left | "aa"
        right: right? ("--"* right*) | "a-"~3..4 | /[a-]{1,3}/
        %ignore " "
    """
    vocabulary = load_vocabulary("llama3")
    matcher = mw.lark(grammar).compile(vocabulary).matcher()
    mask = assert_mask_is_what_can_be_accepted(matcher, vocabulary)
    assert b"-" * 96 in {vocabulary._tokens[token] for token in mask}


def test_the_work_of_pieces_that_are_given_up_is_not_held_against_the_mask():
    grammar = """
        start: "(" "-"? | start* "  "~0..40 right | /[ -]{1,3}/
        left: /[a-z ]{5}/ left | "  "~2 start | /[ -]{1,3}/
        right: "  " "-" /[ -]{1,3}/~2 | "  " left /[a-z ]{5}/~1..3 | "  "
    """
    tokens = [*BYTES, *(b" " * length for length in range(2, 129))]
    vocabulary = mw.Vocabulary.from_bytes([*tokens, None], stop_tokens=len(tokens))
    assert len(tokens) - 1 in mw.lark(grammar).compile(vocabulary).matcher().allowed_tokens()


@pytest.mark.parametrize("sibling", ["a-!", "a-b", "a!", "a-ü", "a-b!"])
@pytest.mark.parametrize("token", ["a-é", "ab-é", "a-bé", "a--é"])
def test_a_name_ends_before_a_sign_that_leads_beyond_ascii(token, sibling):
    grammar = 'start: NAME tail\ntail: "-é" | "-bé" | "(" tail ")"\nNAME: /[a-z-]+/'
    tokens = [*BYTES, token.encode(), sibling.encode()]
    vocabulary = mw.Vocabulary.from_bytes([*tokens, None], stop_tokens=len(tokens))
    matcher = mw.lark(grammar).compile(vocabulary).matcher()
    assert 256 in assert_mask_is_what_can_be_accepted(matcher, vocabulary)


@pytest.mark.parametrize("seed", range(40))
def test_names_that_run_into_each_other_and_into_other_scripts(seed):
    rng, letters = random.Random(seed), "aab1A- !(é“я"

    def piece(longest):
        return "".join(rng.choices(letters, k=rng.randint(1, longest)))

    def terminal():
        more = "".join(rng.sample(["\\-", " ", "(", "é", "A-Z", "0-9", "“"], rng.randint(0, 2)))
        name = f"/[a-z{more}]{rng.choice(['+', '+', '', '{1,3}', '{2,}'])}/"
        after_a_sign = f"/[{rng.choice('a1!')}]+[é“я]/"
        return rng.choice([name, name, f'"{piece(3)}"', f'"{piece(2)}"', after_a_sign])

    def options():
        rows = [[rng.choice([terminal(), terminal(), "part"]) for _ in range(3)] for _ in range(2)]
        return " | ".join(" ".join(row[: rng.randint(1, 3)]) for row in rows)

    grammar = f'start: {terminal()} part\npart: {options()} | {terminal()} | "[" part "]"'
    grammar += rng.choice(["", '\n%ignore " "'])
    pieces = {piece(5).encode()[: rng.choice([3, 20, 20])] for _ in range(rng.choice([20, 300]))}
    tokens = [*BYTES, *sorted(pieces - set(BYTES))]
    vocabulary = mw.Vocabulary.from_bytes([*tokens, None], stop_tokens=len(tokens))
    matcher = mw.lark(grammar).compile(vocabulary).matcher()
    for _ in range(6):
        mask = assert_mask_is_what_can_be_accepted(matcher, vocabulary)
        assert matcher.accept(pick_token(mask, vocabulary, rng))
