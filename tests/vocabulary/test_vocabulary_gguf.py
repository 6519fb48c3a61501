"""GGUF vocabularies, judged by llama.cpp's recorded tokens."""

import os
import struct
from functools import cache

import pytest
from support.founding import check_founding_cases
from support.shared import data_path
from support.tokenizers import load_tokenizer
from tokenizers import Tokenizer, decoders, models, normalizers

import maskwright as mw
from maskwright.vocabulary.gguf_file import read_metadata

NAMES = ("phi-3", "gemma-4", "qwen35")


def gguf_path(name, suffix=""):
    return data_path("tokenizers", "gguf", f"ggml-vocab-{name}.gguf{suffix}")


@cache
def load_gguf(name):
    return mw.Vocabulary.from_gguf(gguf_path(name))


def recorded(name):
    separator = b"\n__ggml_vocab_test__\n"
    texts = gguf_path(name, ".inp").read_bytes().removesuffix(separator).split(separator)
    lines = gguf_path(name, ".out").read_text().splitlines()
    assert len(texts) > 40
    return [(text, [*map(int, line.split())]) for text, line in zip(texts, lines, strict=True)]


@cache
def gemma_tokenizer():
    """Gemma's tokenizer as its publisher defines it, from the file's pieces and merges."""
    metadata = read_metadata(gguf_path("gemma-4"))
    ids = {piece.decode(): token for token, piece in enumerate(metadata["tokenizer.ggml.tokens"])}
    merges = [tuple(merge.decode().split(" ")) for merge in metadata["tokenizer.ggml.merges"]]
    tokenizer = Tokenizer(models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True))
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence(steps)
    tokenizer.add_special_tokens(list(load_gguf("gemma-4").special_tokens))
    return tokenizer


@pytest.mark.parametrize("name", NAMES)
def test_recorded_tokens_spell_their_texts(name):
    vocabulary = load_gguf(name)
    for text, tokens in recorded(name):
        assert vocabulary._text(tokens, vocabulary.leading_space) == text


@pytest.mark.parametrize(
    ("name", "stops"),
    [
        ("phi-3", {"<|endoftext|>", "<|end|>"}),
        ("gemma-4", {"<eos>", "<turn|>", "<|tool_response>"}),
        ("qwen35", {"<|endoftext|>", "<|im_end|>"}),
    ],
)
def test_stop_tokens(name, stops):
    vocabulary = load_gguf(name)
    assert {vocabulary._text([token], False).decode() for token in vocabulary.stop_tokens} == stops


@pytest.mark.parametrize("name", NAMES)
def test_founding_cases(name):
    # The other two files hold the same pieces as tokenizers that transformers can load.
    twins = {"phi-3": "phi-3", "qwen35": "qwen2"}
    twin = load_tokenizer(twins[name]).backend_tokenizer if name in twins else gemma_tokenizer()
    check_founding_cases(
        load_gguf(name), lambda text: twin.encode(text, add_special_tokens=False).ids
    )


def test_gemma_is_the_same_through_its_decoder():
    vocabulary = mw.Vocabulary.from_tokenizers(gemma_tokenizer())
    assert vocabulary._tokens == load_gguf("gemma-4")._tokens
    assert not vocabulary.leading_space


def small_file(family, pieces, kinds, order="<"):
    def string(text):
        return struct.pack(f"{order}Q", len(text.encode())) + text.encode()

    def entry(key, layout, *numbers):
        return string(f"tokenizer.ggml.{key}") + struct.pack(order + layout, *numbers)

    parts = [
        b"GGUF" + struct.pack(f"{order}IQQ", 3, 0, 4),
        entry("model", "I", 8) + string(family),
        entry("tokens", "IIQ", 9, 8, len(pieces)) + b"".join(map(string, pieces)),
        entry("token_type", f"IIQ{len(kinds)}i", 9, 5, len(kinds), *kinds),
        entry("eos_token_id", "II", 4, 0),
    ]
    return b"".join(parts)


@pytest.mark.parametrize("order", "<>")
def test_each_type_of_token(tmp_path, order):
    pieces = ["<stop>", "▁a", "<unk>", "<a▁b>", "[PAD]", "<0x0A>"]
    path = tmp_path / "model.gguf"
    path.write_bytes(small_file("llama", pieces, [3, 1, 2, 4, 5, 6], order))
    vocabulary = mw.Vocabulary.from_gguf(path)
    assert vocabulary._tokens == (None, b" a", None, "<a▁b>".encode(), None, b"\n")
    assert vocabulary.special_tokens == {"<stop>": 0, "<unk>": 2}
    assert (vocabulary.stop_tokens, vocabulary.leading_space) == ((0,), True)


def test_the_end_of_a_turn_stops_even_where_the_file_marks_it_as_text(tmp_path):
    path = tmp_path / "model.gguf"
    pieces = ["<stop>", "<|im_end|>", "<end_of_turn>", "</s>", "a"]
    path.write_bytes(small_file("llama", pieces, [3, 4, 1, 1, 1]))
    vocabulary = mw.Vocabulary.from_gguf(path)
    assert vocabulary.stop_tokens == (0, 1, 2)
    assert vocabulary._tokens == (None, None, None, b"</s>", b"a")


@pytest.mark.parametrize(("family", "reason"), [("bert", "WordPiece"), ("rwkv", "from_llama_cpp")])
def test_other_families_are_refused(tmp_path, family, reason):
    path = tmp_path / "model.gguf"
    path.write_bytes(small_file(family, ["a"], [1]))
    with pytest.raises(mw.VocabularyError, match=reason):
        mw.Vocabulary.from_gguf(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: content.index(b"second")],
        lambda content: content.replace(struct.pack("<IQ", 5, 3), struct.pack("<IQ", 5, 2**23)),
    ],
    ids=["zeros after the first tokens", "a count that leads into the weights"],
)
def test_damage_is_not_hidden_by_what_follows(tmp_path, damage):
    path = tmp_path / "model.gguf"
    path.write_bytes(damage(small_file("gpt2", ["<stop>", "first", "second"], [3, 1, 1])))
    os.truncate(path, 2**26)
    with pytest.raises(mw.VocabularyError, match="download it again"):
        mw.Vocabulary.from_gguf(path)


def test_a_damaged_file_loads_or_is_refused(tmp_path):
    content = small_file("gpt2", ["<stop>", "Ġa"], [3, 1])
    path = tmp_path / "model.gguf"
    for place in range(len(content)):
        path.write_bytes(content[:place])
        with pytest.raises(mw.VocabularyError, match=r"model\.gguf"):
            mw.Vocabulary.from_gguf(path)
        path.write_bytes(content[:place] + b"\xff" + content[place + 1 :])
        try:
            vocabulary = mw.Vocabulary.from_gguf(path)
        except mw.VocabularyError:
            continue
        assert vocabulary.size == 2
