"""Tokenizers of transformers and `tokenizers`, judged by their own decoding."""

import copy
import random

import pytest
from support.founding import check_founding_cases
from support.tokenizers import TOKENIZERS, load_tokenizer, load_vocabulary
from support.walks import accepts
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoTokenizer, ByT5Tokenizer, PreTrainedTokenizerFast

import maskwright as mw

SENTENCEPIECE = {"t5", "xlm-r", "phi-3", "mistral"}
PIECES = ["<unk>", "a", "b", "▁", "▁a", "▁▁", "a▁b", "<0x20>", "<0xC3>", "<0xA9>", "\ufffd", "."]


def small_tokenizer(decoder, pieces=PIECES):
    ids = pieces if isinstance(pieces, dict) else {piece: i for i, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.BPE(ids, [], unk_token="<unk>"))
    if decoder is not None:
        tokenizer.decoder = decoders.Sequence(decoder) if isinstance(decoder, list) else decoder
    return tokenizer


def llama_steps():
    return [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]


def assert_spells_as_decoded(vocabulary, decode):
    rng = random.Random(0)
    ids = [token for token, text in enumerate(vocabulary._tokens) if text]
    short = [token for token in ids if len(vocabulary._tokens[token]) == 1]
    compared = 0
    for _ in range(500):
        tokens = [rng.choice(rng.choice([ids, short])) for _ in range(rng.randint(1, 4))]
        try:
            text = vocabulary._text(tokens, vocabulary.leading_space).decode()
        except UnicodeDecodeError:
            continue
        assert text == decode(tokens), tokens
        compared += 1
    assert compared > 100


@pytest.mark.parametrize("name", TOKENIZERS)
def test_random_tokens_spell_what_the_tokenizer_decodes(name):
    vocabulary, tokenizer = load_vocabulary(name), load_tokenizer(name)
    assert vocabulary.size == len(tokenizer)
    assert vocabulary.stop_tokens == (tokenizer.eos_token_id,)
    assert vocabulary.leading_space == (name in SENTENCEPIECE)
    assert set(tokenizer.all_special_ids) <= set(vocabulary.special_tokens.values())
    assert_spells_as_decoded(vocabulary, tokenizer.decode)


@pytest.mark.parametrize("name", ["gpt2", "smollm2", "llama3", "qwen2", "phi-3", "mistral"])
def test_founding_cases(name):
    tokenizer = load_tokenizer(name)
    check_founding_cases(
        load_vocabulary(name), lambda text: tokenizer.encode(text, add_special_tokens=False)
    )


@pytest.mark.parametrize("name", TOKENIZERS)
def test_text_is_encoded_as_in_mid_sequence(name):
    vocabulary = load_vocabulary(name)
    for text in ('": "value', "izza", " the cat"):
        assert vocabulary._text(vocabulary._encode(text), False) == text.encode()
    own = load_tokenizer(name).encode("Hello there, friend", add_special_tokens=False)
    assert vocabulary._encode(" there, friend") == own[-3:]


def test_the_name_of_a_control_token_is_encoded_as_text():
    vocabulary = load_vocabulary("smollm2")
    tokens = vocabulary._encode("<|im_end|>")
    assert b"".join(vocabulary._tokens[token] for token in tokens) == b"<|im_end|>"


def test_part_of_a_character_keeps_its_bytes():
    tokens = load_vocabulary("llama3")._tokens
    assert [tokens[token] for token in (9468, 238, 230)] == [b"\xf0\x9f", b"\x90", b"\x88"]


@pytest.mark.parametrize(("name", "piece"), [("gpt2", "ï¿½"), ("mistral", "\ufffd")])
def test_a_piece_that_holds_the_replacement_character_is_text(name, piece):
    token = load_tokenizer(name).convert_tokens_to_ids(piece)
    assert accepts(mw.choice(["\ufffd"]).compile(load_vocabulary(name)), [token])


def test_added_tokens_are_text_unless_special():
    tokenizer = copy.deepcopy(load_tokenizer("gpt2"))
    tokenizer.add_special_tokens({"pad_token": "<pad>"})
    tokenizer.add_tokens(["<think>", "   ", "中 é", "café"])
    vocabulary = mw.Vocabulary.from_transformers(tokenizer)
    # The decoder reads "café" in the byte-level alphabet, where é is the byte E9.
    assert vocabulary._tokens[50257:] == (None, b"<think>", b"   ", "中 é".encode(), b"caf\xe9")
    assert vocabulary.special_tokens == {"<|endoftext|>": 50256, "<pad>": 50257}
    assert vocabulary._encode("<think>") == [50258]


def test_later_changes_to_the_tokenizer_do_not_reach_the_vocabulary():
    backend = Tokenizer.from_str(load_tokenizer("gpt2").backend_tokenizer.to_str())
    backend.enable_padding(length=20)
    vocabulary = mw.Vocabulary.from_tokenizers(backend)
    backend.enable_truncation(1)
    assert vocabulary._encode("one two") == load_tokenizer("gpt2").encode("one two")
    assert vocabulary.stop_tokens == (50256,)


def test_a_byte_level_tokenizer_that_adds_a_space_keeps_it():
    tokenizer = AutoTokenizer.from_pretrained("FacebookAI/roberta-base", add_prefix_space=True)
    vocabulary = mw.Vocabulary.from_transformers(tokenizer)
    assert not vocabulary.leading_space
    assert tokenizer.decode(vocabulary._encode("Pizza")) == "Pizza"


def test_tokens_that_decode_to_nothing_are_control_tokens():
    tokenizer = AutoTokenizer.from_pretrained(
        "openai/whisper-tiny", clean_up_tokenization_spaces=False
    )
    vocabulary = mw.Vocabulary.from_transformers(tokenizer)
    assert vocabulary.special_tokens["<|0.02|>"] == tokenizer.convert_tokens_to_ids("<|0.02|>")
    assert_spells_as_decoded(vocabulary, tokenizer.decode)


def test_a_tokenizer_written_in_python():
    tokenizer = ByT5Tokenizer()
    vocabulary = mw.Vocabulary.from_transformers(tokenizer)
    assert vocabulary._tokens[3:259] == tuple(bytes([byte]) for byte in range(256))
    assert tokenizer.decode(vocabulary._encode("é🐈")) == "é🐈"


@pytest.mark.parametrize(
    ("decoder", "leading_space", "left_out"),
    [
        (llama_steps(), False, []),
        ([*llama_steps(), decoders.Strip(" ", 1, 0)], True, []),
        (decoders.Metaspace(prepend_scheme="never"), False, []),
        (decoders.Metaspace(prepend_scheme="first"), True, ["▁▁", "a▁b"]),
        ([decoders.Metaspace(), *llama_steps()[1:]], True, ["▁▁", "a▁b", "<0x20>"]),
        (decoders.Fuse(), False, []),
    ],
)
def test_each_kind_of_decoder(decoder, leading_space, left_out):
    tokenizer = small_tokenizer(decoder)
    vocabulary = mw.Vocabulary.from_tokenizers(tokenizer)
    assert vocabulary.leading_space == leading_space
    missing = [piece for piece, text in zip(PIECES, vocabulary._tokens, strict=True) if not text]
    assert missing == ["<unk>", *left_out]
    assert_spells_as_decoded(vocabulary, tokenizer.decode)


def test_a_mark_of_the_decoders_own_beside_a_plain_space():
    pieces = {"<unk>": 0, "a": 1, " ": 2, "_": 3, "_a": 4}
    tokenizer = small_tokenizer(decoders.Metaspace(replacement="_"), pieces)
    vocabulary = mw.Vocabulary.from_tokenizers(tokenizer)
    assert tokenizer.decode([4]) == "a" and tokenizer.decode([2, 1]) == " a"
    assert mw.choice(["a"]).compile(vocabulary).matcher().allowed_tokens() == [1, 3, 4]


def test_a_normalised_added_token_has_the_bytes_that_it_decodes_to():
    backend = Tokenizer.from_str(load_tokenizer("phi-3").backend_tokenizer.to_str())
    backend.add_tokens([AddedToken("<new>", normalized=True)])
    assert mw.Vocabulary.from_tokenizers(backend)._tokens[-1] == b" <new>"


def test_a_tokenizer_that_fails_on_unknown_characters():
    pieces = ["▁", "a", "b", "<0xC3>", "<0xA9>"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces]))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Sequence(llama_steps())
    vocabulary = mw.Vocabulary.from_tokenizers(tokenizer)
    assert mw.choice(["aéb"]).compile(vocabulary).matcher().forced_tokens() == [1, 3, 4, 2]


def test_a_fault_in_encoding_is_not_taken_for_an_unknown_character():
    class Faulty:
        def pre_tokenize(self, text):
            raise KeyError("a fault")

    tokenizer = small_tokenizer(llama_steps())
    tokenizer.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(Faulty())
    with pytest.raises(Exception, match="a fault"):
        mw.Vocabulary.from_tokenizers(tokenizer)


def test_decoding_in_code_that_keeps_a_leading_byte_and_hides_a_token():
    class LikeSentencePiece(PreTrainedTokenizerFast):
        def _decode(self, token_ids, **options):
            text = super()._decode([token for token in token_ids if token != 6], **options)
            return text.removeprefix(" ") if PIECES[token_ids[0]].startswith("▁") else text

    tokenizer = LikeSentencePiece(tokenizer_object=small_tokenizer(llama_steps()))
    vocabulary = mw.Vocabulary.from_transformers(tokenizer)
    assert vocabulary.leading_space
    assert vocabulary.special_tokens == {"<unk>": 0, "a▁b": 6}
    assert_spells_as_decoded(vocabulary, tokenizer.decode)


def test_ids_with_gaps():
    tokenizer = small_tokenizer(llama_steps(), {"<unk>": 0, "a": 1, "b": 5})
    assert mw.Vocabulary.from_tokenizers(tokenizer)._tokens == (None, b"a", None, None, None, b"b")


class Shouting:
    def decode_chain(self, pieces):
        return [piece.upper() for piece in pieces]


@pytest.mark.parametrize(
    ("decoder", "reason"),
    [
        (None, "no decoder"),
        (decoders.WordPiece(), "WordPiece"),
        (decoders.BPEDecoder(), "end-of-word suffix"),
        (decoders.CTC(), "repeated tokens"),
        (decoders.Decoder.custom(Shouting()), "custom code"),
        (decoders.Replace(Regex("▁+"), " "), "unknown kind"),
        ([decoders.Fuse(), decoders.Replace("ab", "")], "several tokens"),
        ([decoders.ByteFallback(), decoders.Replace("▁", " ")], "several byte tokens"),
        ([*llama_steps(), decoders.Strip(" ", 0, 1)], "Strip"),
        ([*llama_steps(), decoders.Strip(" ", 2, 0)], "Strip"),
        ([*llama_steps(), decoders.Strip(" ", 1, 0), decoders.Strip(" ", 1, 0)], "Strip"),
        ([decoders.Metaspace(), decoders.Fuse(), decoders.Strip(" ", 1, 0)], "Strip"),
        ([decoders.Metaspace(), decoders.Replace(" ", "_")], "changes spaces"),
    ],
)
def test_a_decoder_that_looks_at_neighbours_is_refused(decoder, reason):
    with pytest.raises(mw.VocabularyError, match=reason):
        mw.Vocabulary.from_tokenizers(small_tokenizer(decoder))


def test_clean_up_of_spaces_is_refused_with_the_way_out():
    tokenizer = copy.copy(load_tokenizer("t5"))
    tokenizer.clean_up_tokenization_spaces = True
    with pytest.raises(mw.VocabularyError, match="clean_up_tokenization_spaces=False"):
        mw.Vocabulary.from_transformers(tokenizer)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda text: text.replace("b", "B"), "token 2 does not decode"),
        (lambda text: text.replace("À", "A"), "token 8 does not decode"),
        (lambda text: text.replace("b ", "b"), "beside it"),
        (str.rstrip, "end of a text"),
    ],
)
def test_decoding_that_differs_from_the_decoder_is_caught(change, reason):
    class Changing(PreTrainedTokenizerFast):
        def _decode(self, *arguments, **options):
            return change(super()._decode(*arguments, **options))

    pieces = [*PIECES[:8], "<0xC3>", "<0xA9>", "<0x80>"]
    tokenizer = Changing(tokenizer_object=small_tokenizer(llama_steps(), pieces))
    with pytest.raises(mw.VocabularyError, match=reason):
        mw.Vocabulary.from_transformers(tokenizer)


def test_decoding_that_drops_a_space_after_an_added_token_is_caught():
    class Restarting(PreTrainedTokenizerFast):
        def _decode(self, *arguments, **options):
            return super()._decode(*arguments, **options).replace("<think> ", "<think>")

    tokenizer = Restarting(tokenizer_object=small_tokenizer(llama_steps()))
    tokenizer.add_tokens(["<think>"])
    with pytest.raises(mw.VocabularyError, match="space after a token"):
        mw.Vocabulary.from_transformers(tokenizer)


def test_a_tokenizer_file_with_a_byte_order_mark(tmp_path):
    tokenizer = small_tokenizer(llama_steps())
    path = tmp_path / "tokenizer.json"
    path.write_text(tokenizer.to_str(pretty=True), encoding="utf-8-sig", newline="\r\n")
    expected = mw.Vocabulary.from_tokenizers(tokenizer)._tokens
    assert mw.Vocabulary.from_tokenizers(path)._tokens == expected
