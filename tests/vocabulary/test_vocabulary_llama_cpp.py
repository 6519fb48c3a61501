"""llama.cpp's own reading of a GGUF vocabulary, beside ours."""

import pickle

import pytest
from support.founding import check_founding_cases
from support.shared import data_path

import maskwright as mw

llama_cpp = pytest.importorskip("llama_cpp")


@pytest.mark.parametrize("name", ["phi-3", "qwen35"])
def test_llama_cpp_agrees_with_the_file(name, tmp_path):
    content = data_path("tokenizers", "gguf", f"ggml-vocab-{name}.gguf").read_bytes()
    path = tmp_path / "model.gguf"
    # An older llama.cpp does not know Qwen 3.5. Another byte-level family has the same bytes.
    path.write_bytes(content.replace(b"qwen35", b"falcon"))
    llama = llama_cpp.Llama(str(path), vocab_only=True, verbose=False)
    vocabulary, from_file = mw.Vocabulary.from_llama_cpp(llama), mw.Vocabulary.from_gguf(path)
    check_founding_cases(vocabulary, lambda text: llama.tokenize(text.encode(), add_bos=False))
    llama.close()

    assert vocabulary.leading_space == from_file.leading_space
    assert set(vocabulary.stop_tokens) >= set(from_file.stop_tokens)
    pairs = enumerate(zip(vocabulary._tokens, from_file._tokens, strict=True))
    assert {token for token, (ours, theirs) in pairs if ours != theirs} <= {*vocabulary.stop_tokens}
    for twin in (vocabulary, pickle.loads(pickle.dumps(vocabulary))):
        assert twin._text(twin._encode("Pizza 🐈"), False) == "Pizza 🐈".encode()
