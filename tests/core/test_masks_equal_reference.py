"""The core against its slow twin, at every step of random walks."""

import itertools
import random

import numpy as np
import pytest
from reference.matcher import ReferenceMatcher
from support.draws import KINDS, PROGRAMS, SOURCES, draw, draw_with_vocabulary
from support.tokenizers import TOKENIZERS, load_vocabulary
from support.vocabularies import byte_vocabulary, sample_of
from support.walks import mask_of, pick_token, spelled

import maskwright as mw


def assert_same_mask(matcher, reference, vocabulary, context):
    mask, expected = set(mask_of(matcher, vocabulary).tolist()), set(reference.allowed_tokens())

    def some(tokens):
        return [vocabulary._tokens[token] or token for token in sorted(tokens)[:8]]

    if mask != expected or matcher.is_complete() != reference.is_complete():
        pytest.fail(
            f"after {[vocabulary._tokens[token] or token for token in matcher._tokens()]} the core "
            f"adds {some(mask - expected)}, lacks {some(expected - mask)} and has is_complete() "
            f"{matcher.is_complete()}; leading_space={vocabulary.leading_space}, {context}"
        )
    assert mask, f"an empty mask: {context}"
    return mask


def walk_both(source, vocabulary, rng, steps):
    matcher = source.constraint.compile(vocabulary).matcher()
    reference = ReferenceMatcher(source.constraint._program, vocabulary)
    for _ in range(steps):
        mask = assert_same_mask(matcher, reference, vocabulary, source.value)
        tokens = range(vocabulary.size)
        assert {token for token in tokens if matcher.allows(token)} == mask, source.value
        choices = np.array(sorted(mask - set(vocabulary.stop_tokens)))
        depth = len(matcher._tokens())
        if depth and (not len(choices) or rng.random() < 0.05 or reference.parse_count() > 40):
            count = rng.randint(1, depth)
            matcher.rollback(count)
            reference.rollback(count)
        elif len(choices):
            token = pick_token(choices, vocabulary, rng)
            assert matcher.accept(token), spelled(vocabulary, [*matcher._tokens(), token])
            assert reference.accept(token)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_tokens_that_span_anything(kind, seed):
    rng = random.Random(seed)
    walk_both(*draw_with_vocabulary(kind, rng), rng, steps=16)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_vocabularies_that_lack_bytes(kind, seed):
    rng = random.Random(f"lacking {seed}")
    missing = rng.choice(
        [b"b", b"\xa9", b"\xf0", b"\\", b"\n\x1f", b"\xe5\xc3", bytes(range(128, 256))]
    )
    source, vocabulary = draw_with_vocabulary(kind, rng, missing=missing)
    if ReferenceMatcher(source.constraint._program, vocabulary).is_satisfiable():
        walk_both(source, vocabulary, rng, steps=15)
    else:
        with pytest.raises(mw.UnsatisfiableError):
            source.constraint.compile(vocabulary)


@pytest.mark.parametrize("seed", range(1))
@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("name", TOKENIZERS)
def test_samples_of_real_vocabularies(name, kind, seed):
    rng = random.Random(f"{name} {seed}")
    vocabulary = sample_of(name)
    walk_both(draw(kind, rng, vocabulary), vocabulary, rng, steps=6)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("kind", PROGRAMS)
def test_a_program_is_refused_exactly_when_it_has_no_text(kind, seed):
    program = PROGRAMS[kind](random.Random(seed))
    if ReferenceMatcher(program, byte_vocabulary()).is_satisfiable():
        assert (
            mw.Constraint(program, mw.Limits())
            .compile(byte_vocabulary())
            .matcher()
            .allowed_tokens()
        )
    else:
        with pytest.raises(mw.UnsatisfiableError):
            mw.Constraint(program, mw.Limits())


PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string", "maxLength": 4}, "age": {"type": "integer"}},
    "required": ["name"],
    "additionalProperties": False,
}


@pytest.mark.parametrize(
    ("name", "schema", "text"),
    [
        ("gpt2", {"type": "array", "items": {"type": "string"}}, '["a'),
        ("smollm2", PERSON, '{"name": "éa'),
        ("llama3", PERSON, '{"name": "abcd'),
        ("llama3", PERSON, '{"name": "a", "age": 1'),
        (
            "qwen2",
            {"type": "array", "items": {"enum": ["开心", "开", 1]}, "uniqueItems": True},
            '["开", "',
        ),
        ("phi-3", {"type": "object", "additionalProperties": {"type": "null"}}, '{"the": null, "'),
        ("mistral", {"type": "string", "pattern": "^[a-z ]{2,9}[0-9]$"}, '"a'),
        ("t5", {"type": "string", "minLength": 3, "maxLength": 4}, '"a'),
        ("xlm-r", {"type": "string", "pattern": "^[а-я]+$"}, '"'),
    ],
)
def test_whole_vocabularies(name, schema, text):
    vocabulary, constraint = load_vocabulary(name), mw.json_schema(schema)
    matcher = constraint.compile(vocabulary).matcher()
    reference = ReferenceMatcher(constraint._program, vocabulary)
    for token in vocabulary._core.fewest_tokens(text.encode()):
        assert matcher.accept(token)
        assert reference.accept(token)
    assert_same_mask(matcher, reference, vocabulary, schema)


def crowded_vocabulary():
    """Deep subtrees of letters alone, a few of which hold a stray byte, a quote or a line break."""
    rng = random.Random(0)
    words = [bytes(word) for size in range(2, 7) for word in itertools.product(b"ab1", repeat=size)]
    odd = [b"\xa9", b"\xc3", "é".encode(), b'"', b'"}', b"\\", b"\n", b"!", b"a" * 300]
    words += [word + rng.choice(odd) for word in rng.sample(words, 60)]
    tokens = [*(bytes([byte]) for byte in range(256)), *words]
    return mw.Vocabulary.from_bytes([*tokens, None], stop_tokens=len(tokens))


@pytest.mark.parametrize(
    "pattern", ["^[ab]+$", "^[1a][ab1é]*$", "^[^b][^\\n]*!a$", "^a?b[ab]*1[ab1]+$", "b.*!"]
)
@pytest.mark.parametrize("bounds", [None, {}, {"maxLength": 6}, {"minLength": 4, "maxLength": 7}])
def test_patterns_that_loop_over_whole_subtrees(pattern, bounds):
    vocabulary, rng = crowded_vocabulary(), random.Random(0)
    if bounds is None:
        constraint, start = mw.sequence(mw.regex(pattern.strip("^$")), "!"), b""
    else:
        constraint, start = mw.json_schema({"type": "string", "pattern": pattern} | bounds), b'"'
    matcher = constraint.compile(vocabulary).matcher()
    reference = ReferenceMatcher(constraint._program, vocabulary)
    assert all(matcher.accept(token) and reference.accept(token) for token in start)
    for _ in range(3):
        mask = assert_same_mask(matcher, reference, vocabulary, (pattern, bounds))
        token = rng.choice(sorted(mask & set(b"ab1")))
        assert matcher.accept(token)
        assert reference.accept(token)


@pytest.mark.parametrize("seed", range(40))
def test_bytes_that_occur_only_inside_longer_tokens(seed):
    """The reference needs single characters, so every way to spell each label is listed here."""
    rng = random.Random(seed)
    labels = ["".join(rng.choices("ab<é", k=rng.randint(1, 5))) for _ in range(5)]
    texts = [label.encode() for label in labels]
    tokens = [text[at : at + rng.randint(1, 3)] for text in texts for at in range(len(text))]
    tokens = sorted(set(rng.sample(tokens, len(tokens) * 2 // 3)))
    vocabulary = mw.Vocabulary.from_bytes([*tokens, None], stop_tokens=[len(tokens)])

    def spellings(text):
        if not text:
            yield (len(tokens),)
        for token, piece in enumerate(tokens):
            if text.startswith(piece):
                yield from ((token, *rest) for rest in spellings(text[len(piece) :]))

    paths = [path for text in texts for path in spellings(text)]
    if not paths:
        with pytest.raises(mw.UnsatisfiableError):
            mw.choice(labels).compile(vocabulary)
    for start in {path[:length] for path in paths for length in range(len(path))}:
        matcher = mw.choice(labels).compile(vocabulary).matcher()
        assert matcher.accept_all(start), (labels, tokens, start)
        expected = {path[len(start)] for path in paths if path[: len(start)] == start}
        assert matcher.allowed_tokens() == sorted(expected), (labels, tokens, start)


def test_half_a_character_is_refused_if_only_its_own_token_can_finish_it():
    tokens = [b"a", b"\xc3", b"\xa0", "é".encode(), None]
    vocabulary = mw.Vocabulary.from_bytes(tokens, stop_tokens=[4])
    for pattern, expected in [("é", [3]), ("[aé]", [0, 3]), ("[àé]", [1, 3])]:
        constraint = mw.regex(pattern)
        assert ReferenceMatcher(constraint._program, vocabulary).allowed_tokens() == expected
        assert constraint.compile(vocabulary).matcher().allowed_tokens() == expected
