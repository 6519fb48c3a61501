"""One of each thing that can be pickled, and what it must do once it is opened.

`python tests/stored/samples.py FOLDER` pickles them with the Maskwright that is installed. A folder
is written once, by the release that brought its version. The stored files name the types and
functions here, so those must keep their names.
"""

import io
import pickle
import struct
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Literal

from lark.indenter import PythonIndenter
from pydantic import BaseModel

import maskwright as mw


class Pet(BaseModel):
    name: str
    kind: Literal["猫", "dog"]
    born: date | None = None


def book(city: str, nights: int = 1):
    return city, nights


WEATHER = {
    "name": "weather",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string"}},
        "required": ["city"],
    },
}
ORDER = {
    "type": "object",
    "properties": {
        "id": {"type": "integer", "minimum": 1},
        "tags": {"type": "array", "items": {"type": "string"}, "uniqueItems": True},
        "pair": {"prefixItems": [{"const": [1, {"a": None}]}, {"type": "number"}]},
    },
    "patternProperties": {"^x": {"type": "boolean"}},
    "dependentRequired": {"tags": ["id"]},
    "additionalProperties": False,
}
TAG = {
    "type": "structural_tag",
    "format": {
        "type": "tag",
        "begin": "<f>",
        "content": {"type": "json_schema", "json_schema": WEATHER["parameters"]},
        "end": "</f>",
    },
}
OUTLINE = r"""
start: topic+
topic: /[a-z]/ ["(" ")"] _NEWLINE [_INDENT start _DEDENT]
_NEWLINE: /(\n[\t ]*)+/
%declare _INDENT _DEDENT
"""
NOTE = "Zoë met Al in Oslo."
# Too many to list as alternatives.
CONDITIONS = {
    "type": "object",
    "allOf": [
        {
            "if": {"properties": {key: {"const": 1}}, "required": [key]},
            "then": {"required": [key * 2]},
        }
        for key in "abcdefghijkl"
    ],
}
TEMPLATE = """{% for message in messages %}{{ message.content }}
{%- for call in message.tool_calls %}<use tool="{{ call.function.name }}">
{%- for key, value in call.function.arguments.items() %}<set key="{{ key }}">{{ value }}</set>
{%- endfor %}</use>{% endfor %}<end>{% endfor %}"""
CALL_IN_TEMPLATE = '<use tool="weather"><set key="city">Oslo</set></use>'
CALIBRATION = (
    '{"labels": ["yes", "no"], "spelled": ["yes", "no"], "sizes": [1, 2], '
    '"usual": [-1.0, -2.0, -0.5], "means": [0.0, 0.25], "deviations": [1.0, 0.5]}'
)


@dataclass(frozen=True)
class Sample:
    make: Callable[[], mw.Constraint]
    valid: str
    invalid: str
    value: Any = ...
    """What `valid` stands for, if that is not the text itself."""
    reasoning: str | None = None
    attributes: dict[str, Any] = field(default_factory=dict)


CONSTRAINTS = {
    "choice": Sample(lambda: mw.choice(["🐈", "dog"]), "🐈", "do"),
    "regex": Sample(lambda: mw.regex(r"(?!0)\d{2,3}[é中]"), "12中", "01é"),
    "gbnf": Sample(lambda: mw.gbnf('root ::= "(" root* ")"'), "(()())", "(()"),
    "lark": Sample(lambda: mw.lark('start: N ("+" N)*\nN: /[0-9]+/\n%ignore " "'), "1 + 23", "1 +"),
    "llguidance_lark": Sample(
        lambda: mw.lark(
            'start: name "," age{1,2}\nname[capture, stop=",", max_tokens=9]: /.*/\n'
            'age[capture]: %lark {\nstart: DIGIT\nDIGIT: /[0-9]/ & ~"0"\n}'
        ),
        "Zoë,36",
        "Zoë,30",
        attributes={"captures": {"name": ["Zoë"], "age": ["3", "6"]}},
    ),
    "indented_lark": Sample(
        lambda: mw.lark(OUTLINE, indenter=PythonIndenter()),
        "a\n\tb(\n)\n        c\nd\n",
        "a\n  b\n c\n",
    ),
    "xgrammar_ebnf": Sample(
        lambda: mw.gbnf('root ::= TagDispatch(("<n>", n))\nn[capture] ::= Regex("[0-9]")'),
        "a<n>1b",
        "a<n>b",
        attributes={"captures": {"n": ["1"]}},
    ),
    "json": Sample(lambda: mw.JSON, '[1.5, {"a": "\\n"}]', "0000", [1.5, {"a": "\n"}]),
    "json_schema": Sample(
        lambda: mw.json_schema(ORDER, limits=mw.Limits(mask_work=5_000_000)),
        '{"id": 2, "tags": ["a", "b"], "pair": [[1, {"a": null}], 2], "x1": true}',
        '{"id": 2, "tags": ["a", "a"]}',
        {"id": 2, "tags": ["a", "b"], "pair": [[1, {"a": None}], 2], "x1": True},
    ),
    "lenient_schema": Sample(
        lambda: mw.json_schema({"type": "string", "pattern": r"(a)\1"}, strict=False),
        '"b"',
        "1",
        "b",
        attributes={"skipped": [("pattern", "#/pattern")]},
    ),
    "from_type": Sample(
        lambda: mw.from_type(list[Pet]),
        '[{"name": "Mi", "kind": "猫", "born": "2024-02-29"}]',
        '[{"name": "Mi", "kind": "猫", "born": "2023-02-29"}]',
        [Pet(name="Mi", kind="猫", born=date(2024, 2, 29))],
    ),
    "conditions": Sample(
        lambda: mw.json_schema(CONDITIONS, key_order="any"),
        '{"a": 1, "aa": 2}',
        '{"a": 1}',
        {"a": 1, "aa": 2},
    ),
    "quote": Sample(lambda: mw.quote(NOTE), "met Al", "met Bo"),
    "quoted_type": Sample(
        lambda: mw.from_type(list[mw.Quote], source=NOTE),
        '["Zoë", "Oslo"]',
        '["Bo"]',
        ["Zoë", "Oslo"],
    ),
    "sequence": Sample(lambda: mw.sequence("n=", int), "n=12", "n=x"),
    "one_of": Sample(
        lambda: mw.one_of("none", list[int], mw.JSON, mw.regex(".*")), "[1, 2]", "a\n", [1, 2]
    ),
    "repeat": Sample(lambda: mw.repeat(int, at_least=2, separator=";"), "1;2;3", "1"),
    "text_until": Sample(lambda: mw.text_until("END", max_tokens=20), "a b END", "END END"),
    "special_token": Sample(lambda: mw.special_token("<|end|>"), "<|end|>", "end"),
    "reasoning": Sample(
        lambda: mw.reasoning(Pet, max_tokens=50),
        '<think>It purrs.</think>\n\n{"name": "Mi", "kind": "猫"}',
        '<think>It purrs.{"name": "Mi", "kind": "猫"}',
        Pet(name="Mi", kind="猫"),
        "It purrs.",
    ),
    "opened_reasoning": Sample(
        lambda: mw.reasoning(mw.one_of(int, "no"), start="<t>", end="</t>", opened=True),
        "Hm</t>\n7",
        "Hm</t>maybe",
        7,
        "Hm",
    ),
    "reasoning_in_a_sequence": Sample(
        lambda: mw.sequence(mw.reasoning("yes"), "!"), "<think>a</think>yes!", "yes!", reasoning="a"
    ),
    "hermes_calls": Sample(
        lambda: mw.tool_calls([WEATHER, book]),
        'Wait. <tool_call>\n{"name": "weather", "arguments": {"city": "北京"}}\n</tool_call>\n'
        '<tool_call>{"name": "book", "arguments": {"city": "Oslo", "nights": 2}}</tool_call>',
        '<tool_call>{"name": "fly", "arguments": {}}</tool_call>',
        [
            mw.ToolCall("weather", {"city": "北京"}),
            mw.ToolCall("book", {"city": "Oslo", "nights": 2}),
        ],
    ),
    "llama3_calls": Sample(
        lambda: mw.tool_calls([WEATHER], format="llama3", tool_choice="required", parallel=False),
        '{"name": "weather", "parameters": {"city": "Oslo"}}',
        "Sunny.",
        [mw.ToolCall("weather", {"city": "Oslo"})],
    ),
    "mistral_calls": Sample(
        lambda: mw.tool_calls([WEATHER, book], format="mistral", key_order="any"),
        '[TOOL_CALLS][{"name": "book", "arguments": {"nights": 3, "city": "X"}, '
        '"id": "abcDEF123"}]',
        "[TOOL_CALLS][]",
        [mw.ToolCall("book", {"city": "X", "nights": 3}, "abcDEF123")],
    ),
    "mistral_v11_calls": Sample(
        lambda: mw.tool_calls([WEATHER], format="mistral-v11", whitespace="compact"),
        '[TOOL_CALLS]weather[CALL_ID]abcDEF123[ARGS]{"city":"X"}',
        '[TOOL_CALLS]weather[ARGS]{"city": "X"}',
        [mw.ToolCall("weather", {"city": "X"}, "abcDEF123")],
    ),
    "template_calls": Sample(
        lambda: mw.tool_calls([WEATHER], template=TEMPLATE, tool_choice="required"),
        CALL_IN_TEMPLATE,
        '<use tool="fly"></use>',
        [mw.ToolCall("weather", {"city": "Oslo"})],
    ),
    "no_calls": Sample(
        lambda: mw.tool_calls([WEATHER], tool_choice="none"), "Sunny.", "<tool_call>"
    ),
    "structural_tag": Sample(lambda: mw.structural_tag(TAG), '<f>{"city": "X"}</f>', "<f>{}</f>"),
    "arithmetic": Sample(lambda: mw.grammars.arithmetic(variables=["x"]), "(x + 1) * 2", "y"),
    "csv": Sample(lambda: mw.grammars.csv(["a", "b"]), "a,b\n1,2\n", "a,b\n1\n"),
    "sql": Sample(
        lambda: mw.grammars.sql({"pets": ["name"]}, values={"pets": {"name": ["Mi"]}}),
        "SELECT p.name AS n FROM pets p WHERE name = 'Mi' ORDER BY n",
        "SELECT p.name FROM pets q",
    ),
    "sql_select": Sample(
        lambda: mw.grammars.sql_select({"pets": ["name"]}),
        "SELECT name FROM pets",
        "SELECT age FROM pets",
    ),
}

SENTENCES = ["the cat sat on the mat", "a dog ate the hat"]


def bytes_vocabulary():
    tokens = [bytes([byte]) for byte in range(256)] + [b"the", b" cat", None, None]
    special = {"<|end|>": 258, "</s>": 259}
    return mw.Vocabulary.from_bytes(tokens, size=270, stop_tokens=[259], special_tokens=special)


def tokenizers_vocabulary():
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(initial_alphabet=alphabet, special_tokens=["<|endoftext|>"])
    tokenizer.train_from_iterator(SENTENCES, trainer)
    tokenizer.add_tokens(["<think>"])
    return mw.Vocabulary.from_tokenizers(tokenizer)


def transformers_vocabulary():
    from transformers import ByT5Tokenizer

    return mw.Vocabulary.from_transformers(ByT5Tokenizer(extra_ids=0))


def tiktoken_vocabulary():
    import tiktoken

    ranks = {bytes([byte]): byte for byte in range(256)} | {b"th": 256, b"the": 257}
    special = {"<|endoftext|>": 258}
    return mw.Vocabulary.from_tiktoken(
        tiktoken.Encoding("t", pat_str=r" ?\S+|\s", mergeable_ranks=ranks, special_tokens=special)
    )


def sentencepiece_vocabulary():
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES),
        model_writer=model,
        vocab_size=22,
        hard_vocab_limit=False,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return mw.Vocabulary.from_sentencepiece(processor)


def gguf_vocabulary():
    def text(value):
        return struct.pack("<Q", len(value.encode())) + value.encode()

    pieces = ["</s>", "▁", "▁the", "▁cat", *"theca"]
    types = struct.pack(f"<IIQ{len(pieces)}i", 9, 5, len(pieces), 3, *[1] * (len(pieces) - 1))
    entries = [
        text("tokenizer.ggml.model") + struct.pack("<I", 8) + text("llama"),
        text("tokenizer.ggml.tokens")
        + struct.pack("<IIQ", 9, 8, len(pieces))
        + b"".join(map(text, pieces)),
        text("tokenizer.ggml.token_type") + types,
        text("tokenizer.ggml.eos_token_id") + struct.pack("<II", 4, 0),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tiny.gguf")
        path.write_bytes(b"GGUF" + struct.pack("<IQQ", 3, 0, len(entries)) + b"".join(entries))
        return mw.Vocabulary.from_gguf(path)


VOCABULARIES = {
    "bytes": bytes_vocabulary,
    "tokenizers": tokenizers_vocabulary,
    "transformers": transformers_vocabulary,
    "tiktoken": tiktoken_vocabulary,
    "sentencepiece": sentencepiece_vocabulary,
    "gguf": gguf_vocabulary,
}


def behaviour(vocabulary):
    """What a program can see of a vocabulary, as plain values."""
    matcher = mw.choice(["the cat"]).compile(vocabulary).matcher(leading_space=False)
    return {
        "size": vocabulary.size,
        "stop_tokens": vocabulary.stop_tokens,
        "special_tokens": dict(vocabulary.special_tokens),
        "leading_space": vocabulary.leading_space,
        "allowed": matcher.allowed_tokens(),
        "forced": matcher.forced_tokens(),
        "any_text": mw.regex("(?s).*").compile(vocabulary).matcher().allowed_tokens(),
    }


def write(folder):
    things = {f"constraint-{name}": sample.make() for name, sample in CONSTRAINTS.items()}
    for name, make in VOCABULARIES.items():
        vocabulary = make()
        things[f"vocabulary-{name}"] = vocabulary, behaviour(vocabulary)
    for name in ("from_type", "special_token", "hermes_calls"):
        things[f"compiled-{name}"] = CONSTRAINTS[name].make().compile(bytes_vocabulary())
    things["awaiting-calls"] = mw.tool_calls([WEATHER], format="auto", tool_choice="required")
    things["awaiting-reasoning"] = mw.reasoning(things["awaiting-calls"], format="auto")
    things["calibration"] = mw.Calibration.from_json(CALIBRATION)
    folder.mkdir()
    for name, thing in things.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(thing, protocol=4))


if __name__ == "__main__":
    # Imported again, so that the files name this module as the tests see it.
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from stored import samples

    samples.write(Path(sys.argv[1]))
