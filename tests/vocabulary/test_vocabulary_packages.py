"""The loaders for tiktoken, SentencePiece and mistral-common, on their real tokenizers."""

import io
import pickle
from functools import cache, partial
from importlib.resources import files

import pytest
import sentencepiece
import tiktoken
from llama_models.llama4.tokenizer import Tokenizer as Llama4Tokenizer
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
from support.founding import check_founding_cases
from support.tokenizers import load_vocabulary
from support.walks import accepts

import maskwright as mw

MISTRAL_FILES = files("mistral_common") / "data"
TEXT = ' {"心情": "ok 😇"},\n\t\ufffd नमस्ते'


@cache
def tekken():
    tokenizer = MistralTokenizer.from_file(MISTRAL_FILES / "tekken_240911.json")
    encode = partial(tokenizer.instruct_tokenizer.tokenizer.encode, bos=False, eos=False)
    return mw.Vocabulary.from_mistral(tokenizer), encode


@cache
def llama4():
    encoding = Llama4Tokenizer.get_instance().model
    return mw.Vocabulary.from_tiktoken(encoding), encoding.encode_ordinary


@cache
def mistral_v1():
    path = MISTRAL_FILES / "tokenizer.model.v1"
    processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
    return mw.Vocabulary.from_sentencepiece(path), processor.encode


@pytest.mark.parametrize("load", [tekken, llama4, mistral_v1])
@pytest.mark.parametrize("file", ["founding.jsonl", "field-reports.jsonl"])
def test_reported_cases(load, file):
    check_founding_cases(*load(), file)


@pytest.mark.parametrize("load", [tekken, llama4, mistral_v1])
def test_own_tokens_spell_the_text_also_after_pickling(load):
    original, encode = load()
    vocabulary = pickle.loads(pickle.dumps(original))
    assert vocabulary._text(encode(TEXT), vocabulary.leading_space) == TEXT.encode()
    assert vocabulary._text(vocabulary._encode(TEXT), False) == TEXT.encode()


def test_tekken_control_tokens():
    vocabulary, _ = tekken()
    assert (vocabulary.size, vocabulary.stop_tokens) == (131072, (2,))
    assert vocabulary.special_tokens["[TOOL_CALLS]"] == 9
    assert {type(name) for name in vocabulary.special_tokens} == {str}
    assert vocabulary._tokens[999:1001] == (None, b"\0")


def test_llama4_stop_tokens():
    assert set(llama4()[0].stop_tokens) == set(Llama4Tokenizer.get_instance().stop_tokens)


def test_tiktoken_with_gaps_and_harmony_stop_tokens():
    special = {"<|end|>": 258, "<|return|>": 260}
    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding("t", pat_str=".", mergeable_ranks=ranks, special_tokens=special)
    vocabulary = mw.Vocabulary.from_tiktoken(encoding)
    assert vocabulary._tokens[255:] == (b"\xff", None, None, None, None, None)
    assert (vocabulary.special_tokens, vocabulary.stop_tokens) == (special, (260,))


def test_sentencepiece_agrees_with_the_converted_tokenizer():
    ours, converted = mistral_v1()[0]._tokens, load_vocabulary("mistral")._tokens
    # SentencePiece keeps a leading <0x20>, where the converted decoder drops it.
    assert [token for token in range(32000) if ours[token] != converted[token]] == [3 + 0x20]


def test_a_processors_own_options_are_ignored():
    path = str(MISTRAL_FILES / "tokenizer.model.v1")
    processor = sentencepiece.SentencePieceProcessor(model_file=path, add_eos=True, out_type=str)
    vocabulary = mw.Vocabulary.from_sentencepiece(processor)
    assert vocabulary._encode("a cat") == mistral_v1()[0]._encode("a cat")


def test_mistrals_sentencepiece_file():
    path = MISTRAL_FILES / "mistral_instruct_tokenizer_241114.model.v7"
    vocabulary = mw.Vocabulary.from_mistral(path)
    assert (vocabulary.size, vocabulary.leading_space) == (32768, True)
    assert vocabulary.special_tokens["[INST]"] == 3


@pytest.mark.parametrize("adds_space", [True, False])
def test_a_sentencepiece_model_with_user_symbols(adds_space):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the cat sat on the mat", "a dog ate the hat"]),
        model_writer=model,
        vocab_size=22,
        hard_vocab_limit=False,
        user_defined_symbols=["<think>"],
        add_dummy_prefix=adds_space,
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    vocabulary = mw.Vocabulary.from_sentencepiece(processor)
    assert vocabulary.leading_space == adds_space
    compiled = mw.choice(["the<think> cat"]).compile(vocabulary)
    assert accepts(compiled, processor.encode("the<think> cat"))
    assert not accepts(compiled, processor.encode(" the<think> cat"))
