import io
import sys

import pytest
from support.tiny_models import tiny_network
from support.tokenizers import load_tokenizer

from maskwright.cli import main


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    tiny_network("smollm2").save_pretrained(folder)
    load_tokenizer("smollm2").save_pretrained(folder)
    return str(folder)


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, files=None, stdin=""):
        for name, content in (files or {}).items():
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        status = main(arguments)
        return status, *capsys.readouterr()

    return run
