"""The readers of users' files: the head of a GGUF file, and the command line's schema files.

Files start well-formed, and most are then damaged. Anything but a `MaskwrightError` is a finding,
and so is a failed assertion here.
"""

import json
import struct
import tempfile
from contextlib import suppress
from pathlib import Path

import yaml

import maskwright as mw
from maskwright.cli.arguments import parse_arguments
from maskwright.cli.constraints import constraint_of
from maskwright.cli.files import read_source
from maskwright.cli.yaml_source import read_yaml
from tests.support.schemas import random_schema

from .mutations import ODD_COUNTS, mutate_text

_FAMILIES = [b"llama", b"llama", b"gpt2", b"gpt2", b"t5", b"gemma4", b"bert", b"rwkv", b"none"]
_PIECES = [
    *"a b ab ▁ ▁a Ġ Ġa Ċ Ã © é 🐈 <0x0A> <0x20> <0xC3> <0xZZ> <unk> <think>".encode().split(),
    *[b"</s>", b"<|im_end|>", b"<|end|>", b"<|return|>", b"", b" ", b"\xff", b"a" * 70_000],
]
# GGUF's number for each type of value, with its layout in `struct`.
_SCALARS = {bool: (7, "?"), int: (5, "i"), float: (6, "f")}
_STRING, _ARRAY = 8, 9
_ODD_SETTINGS = [-1, 7, 0.5, float("nan"), True, b"", b"\xff", [], [1], [b"a"], [[b"a"]], [[], [1]]]
_YAML = r"""
    : - ? , [ ] { } # & * &a *a <<: ! !! !!str !!map !x | > |+ >2 ' " \ \x \ud800 \U00110000 % @ `
    --- ... ~ 0x 0o 1e 1e999999999 .inf .5 - + null $ref: é
"""
_YAML_LINES = ["\t", "\n  ", "\n- ", ": ", "\x85", "\u2028", "%YAML 1.2\n---\n", "\n<<: *id001\n"]


def draw_gguf(rng):
    pieces = rng.choices(_PIECES, [20] * (len(_PIECES) - 1) + [1], k=rng.randint(0, 20))
    settings = {
        "model": rng.choice(_FAMILIES),
        "tokens": pieces,
        "token_type": [rng.choice([1, 1, 1, *range(8)]) for _ in pieces],
        "scores": [0.0] * len(pieces),
        "eos_token_id": rng.randint(0, 20),
        "eot_token_id": rng.randint(0, 20),
        "add_space_prefix": rng.random() < 0.5,
    }
    for key in rng.sample(list(settings), rng.choice([0, 0, 0, 1, 2])):
        del settings[key]
        if rng.random() < 0.7:
            settings[key] = rng.choice(_ODD_SETTINGS)

    order = rng.choice("<<<>")
    data = b"GGUF" + struct.pack(f"{order}IQQ", rng.choice([2, 3]), 0, len(settings))
    for key, value in settings.items():
        data += _packed(f"tokenizer.ggml.{key}".encode(), order)
        data += struct.pack(f"{order}I", _type_of(value)) + _packed(value, order)
    # In place of the weights, into which a damaged length leads.
    data += rng.choice([bytes, rng.randbytes])(rng.choice([0, 64, 4096]))
    return data if rng.random() < 0.4 else _mutate_bytes(rng, data)


def read_gguf(data):
    """Gives whether the file was taken."""
    with tempfile.TemporaryDirectory() as folder, suppress(mw.MaskwrightError):
        path = Path(folder, "model.gguf")
        path.write_bytes(data)
        vocabulary = mw.Vocabulary.from_gguf(path)
        allowed = mw.regex("(?s).*").compile(vocabulary).matcher().allowed_tokens()
        assert set(allowed) & set(vocabulary.special_tokens.values()) <= {*vocabulary.stop_tokens}
        assert set(vocabulary.stop_tokens) <= set(allowed)
        return True
    return False


def draw_schema_file(rng):
    text = _schema_text(rng)
    if rng.random() < 0.7:
        text = mutate_text(rng, text, [*_YAML.split(), *_YAML_LINES], _schema_text(rng))
    text = text.replace("\n", rng.choice(["\n", "\n", "\r\n", "\r"]))
    data = text.encode(rng.choices(["utf-8", "utf-8-sig", "utf-16"], [20, 4, 1])[0], "replace")
    return data if rng.random() < 0.85 else _mutate_bytes(rng, data)


def read_schema_file(data):
    """The same bytes are read under the name of a JSON file and of a YAML file."""
    taken = False
    with tempfile.TemporaryDirectory() as folder:
        for path in (Path(folder, "schema.json"), Path(folder, "schema.yaml")):
            path.write_bytes(data)
            try:
                constraint_of(parse_arguments(["check", "--schema", str(path)]))
                taken = True
            except mw.MaskwrightError as error:
                assert path.name in str(error), f"the file is not named in: {error}"
        with suppress(mw.MaskwrightError):
            # Whatever is taken for YAML must come out as JSON.
            json.loads(read_yaml(read_source(str(path))).json, parse_int=str, parse_float=str)
    return taken


# For each kind of file: a way to draw its bytes, and a way to read them.
FILES = {"gguf": (draw_gguf, read_gguf), "schema-file": (draw_schema_file, read_schema_file)}


def _type_of(value):
    if isinstance(value, bytes | list):
        return _STRING if isinstance(value, bytes) else _ARRAY
    return _SCALARS[type(value)][0]


def _packed(value, order):
    if isinstance(value, bytes):
        return struct.pack(f"{order}Q", len(value)) + value
    if isinstance(value, list):
        head = struct.pack(f"{order}IQ", _type_of(value[0] if value else b""), len(value))
        return head + b"".join(_packed(item, order) for item in value)
    return struct.pack(order + _SCALARS[type(value)][1], value)


def _schema_text(rng):
    schema = random_schema(rng, rng.randint(0, 2))
    if rng.random() < 0.3:
        return json.dumps(schema, indent=rng.choice([None, 2, "\t"]), ensure_ascii=False)
    # The same object twice is written as an anchor and an alias.
    return yaml.safe_dump(
        {"anyOf": [schema, schema]} if rng.random() < 0.3 else schema,
        allow_unicode=rng.random() < 0.7,
        default_flow_style=rng.choice([False, False, None, True]),
    )


def _mutate_bytes(rng, data):
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randint(0, len(data))
        head, tail = data[:start], data[start:]
        count = (rng.choice(ODD_COUNTS) % 2**64).to_bytes(8, "little")[: rng.choice([1, 4, 8])]
        data = head + rng.choice(
            [
                b"",
                bytes(len(tail)),
                tail[rng.randint(1, 8) :],
                rng.randbytes(1) + tail,
                rng.randbytes(1) + tail[1:],
                count + tail[len(count) :],
            ]
        )
    return data
