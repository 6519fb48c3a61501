"""What all loaders share: options, misuse, immutability, threads and pickling."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.tokenizers import load_tokenizer, load_vocabulary

import maskwright as mw

TOKENS = [b"a", b" a", b"<end>", b"<tool>", None, b""]
LOADERS = [name for name in vars(mw.Vocabulary) if name.startswith("from_")]


def make(**options):
    return mw.Vocabulary.from_bytes(TOKENS, **options)


@pytest.mark.parametrize(
    "stop", [2, "<end>", [2, "<end>"], np.array([2]), np.int64(2), np.array(2)]
)
def test_stop_tokens_by_id_or_by_name(stop):
    vocabulary = make(stop_tokens=stop)
    assert vocabulary.stop_tokens == (2,)
    assert type(vocabulary.stop_tokens[0]) is int


def test_several_stop_tokens_end_a_text_and_never_match_it():
    matcher = mw.regex("a.*").compile(make(stop_tokens=[2, 4])).matcher()
    assert matcher.accept(0)
    assert matcher.allowed_tokens() == [0, 1, 2, 3, 4]
    with pytest.raises(mw.UnsatisfiableError):
        mw.choice(["<end>"]).compile(make(stop_tokens=[2, 4]))


@pytest.mark.parametrize("special", [{"<tool>": 3}, ["<tool>"], [3], "<tool>"])
def test_special_tokens_are_no_longer_text(special):
    vocabulary = make(special_tokens=special)
    assert vocabulary.special_tokens == {"<tool>": 3}
    assert mw.regex(".+").compile(vocabulary).matcher().allowed_tokens() == [0, 1, 2]


def test_text_shows_control_tokens_by_name():
    vocabulary = make(special_tokens={"<pad>": 4}, size=8)
    assert vocabulary._text([1, 4, 7, 1], False) == b" a<pad> a"
    assert vocabulary._text([1, 4, 7, 1], True) == b"a<pad> a"


def test_logits_wider_than_the_tokenizer():
    vocabulary = mw.Vocabulary.from_transformers(load_tokenizer("t5"), size=32128)
    assert vocabulary.size == 32128
    assert max(mw.regex(".+").compile(vocabulary).matcher().allowed_tokens()) < 32000


def test_logits_may_lack_added_tokens_but_no_others():
    tokenizer = copy.deepcopy(load_tokenizer("gpt2"))
    tokenizer.add_tokens(["<image>"])
    assert mw.Vocabulary.from_transformers(tokenizer, size=50257).size == 50257
    with pytest.raises(mw.UsageError, match="cut off"):
        mw.Vocabulary.from_transformers(tokenizer, size=32000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "size must"),
        ({"size": 6.0}, "size must"),
        ({"size": 10**12}, "size must"),
        ({"size": 3}, "cut off"),
        ({"stop_tokens": [6]}, "from 0 to 5"),
        ({"stop_tokens": -1}, "from 0 to 5"),
        ({"stop_tokens": [None]}, "from 0 to 5"),
        ({"stop_tokens": True}, "from 0 to 5"),
        ({"stop_tokens": b"a"}, "from 0 to 5"),
        ({"stop_tokens": "</s>"}, "no token '</s>'"),
        ({"stop_tokens": "\ud800"}, "no token"),
        ({"special_tokens": {3: "<tool>"}}, "names to ids"),
        ({"special_tokens": {"<tool>": 9}}, "from 0 to 5"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(mw.UsageError, match=message):
        make(**options)


@pytest.mark.parametrize("tokens", [[], [None], ["a"], [1], b"abc", {b"a": 0}])
def test_wrong_tokens(tokens):
    with pytest.raises(mw.UsageError):
        mw.Vocabulary.from_bytes(tokens)


@pytest.mark.parametrize("loader", LOADERS)
@pytest.mark.parametrize("source", [None, 7, "no/such/file"])
def test_a_wrong_source(loader, source):
    with pytest.raises(mw.UsageError):
        getattr(mw.Vocabulary, loader)(source)


@pytest.mark.parametrize("loader", sorted({*LOADERS} - {"from_transformers"}))
def test_a_tokenizer_given_to_the_wrong_loader(loader):
    with pytest.raises(mw.UsageError, match=loader):
        getattr(mw.Vocabulary, loader)(load_tokenizer("gpt2"))


@pytest.mark.parametrize("kind", ["tokenizers", "sentencepiece", "mistral", "gguf"])
def test_a_file_of_another_kind(tmp_path, kind):
    path = tmp_path / "tekken.json"
    path.write_text("not a tokenizer")
    with pytest.raises(mw.VocabularyError, match=r"tekken\.json"):
        getattr(mw.Vocabulary, f"from_{kind}")(path)


def test_the_constructor_points_to_the_loaders():
    with pytest.raises(mw.UsageError, match="from_transformers"):
        mw.Vocabulary(TOKENS)


def test_a_vocabulary_cannot_be_changed():
    tokens, special = list(TOKENS), {"<tool>": 3}
    vocabulary = mw.Vocabulary.from_bytes(tokens, special_tokens=special)
    tokens[0], special["<end>"] = b"b", 2
    assert (vocabulary._tokens[0], vocabulary.special_tokens) == (b"a", {"<tool>": 3})
    with pytest.raises(AttributeError):
        vocabulary.size = 1
    with pytest.raises(TypeError):
        vocabulary.special_tokens["<end>"] = 2


@pytest.mark.parametrize("name", ["smollm2", "t5"])
def test_pickling_keeps_everything(name):
    vocabulary = load_vocabulary(name)
    twin = pickle.loads(pickle.dumps(vocabulary))
    for attribute in ("size", "stop_tokens", "special_tokens", "leading_space", "_tokens"):
        assert getattr(twin, attribute) == getattr(vocabulary, attribute)
    constraint = mw.choice(["Pizza with cheese, please."])
    forced = constraint.compile(vocabulary).matcher(leading_space=False).forced_tokens()
    assert forced
    assert constraint.compile(twin).matcher(leading_space=False).forced_tokens() == forced


def test_threads_encode_while_the_tokenizer_is_in_other_use():
    tokenizer = copy.deepcopy(load_tokenizer("gpt2"))
    vocabulary = mw.Vocabulary.from_transformers(tokenizer)
    text = "one two three " * 50
    expected = tokenizer.encode(text)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(vocabulary._encode, [text] * 200)
        for length in range(1, 50):
            tokenizer(text, truncation=True, max_length=length)
        assert list(results) == [expected] * 200
