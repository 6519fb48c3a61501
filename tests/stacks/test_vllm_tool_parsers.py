"""vLLM's own parsers must read from a reply what we read. No server is needed."""

import json
from functools import cache

import pytest
from stack_cases import SMOLLM2
from transformers import AutoTokenizer
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.tool_parsers import ToolParserManager

import maskwright as mw
from maskwright.templates.markup import MARKER

ARGUMENTS = {
    "text": 'a "b" <i>&\n  é\\n',
    "digits": "007",
    "count": -12,
    "exact": False,
    "inner": {"tags": ["x y", "it's"], "share": 0.5},
}
PARSERS = {
    "hermes": "hermes",
    "llama3": "llama3_json",
    "qwen3-coder": "qwen3_coder",
    "seed-oss": "seed_oss",
    "deepseek-v3": "deepseek_v3",
    "deepseek-v3.1": "deepseek_v31",
    "deepseek-v3.2": "deepseek_v32",
    "deepseek-v4": "deepseek_v4",
    "glm": "glm47",
    "kimi-k2": "kimi_k2",
    "kimi-k3": "kimi_k3",
    "minimax-m2": "minimax_m2",
    "gemma4": "gemma4",
    "pythonic": "pythonic",
    "lfm2": "lfm2",
}
BYTES = mw.Vocabulary.from_bytes([bytes([byte]) for byte in range(256)])


def schema_of(value):
    """A schema that only this value fits, and that names each type, as vLLM's parsers need."""
    if isinstance(value, dict):
        properties = {key: schema_of(each) for key, each in value.items()}
        closed = {"required": list(value), "additionalProperties": False}
        return {"type": "object", "properties": properties, **closed}
    names = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array"}
    return {"type": names[type(value)], "const": value}


def shortest_text(constraint):
    compiled = constraint.compile(BYTES)
    with pytest.raises(mw.BudgetError) as caught:
        compiled.matcher(max_tokens=0)
    matcher, data = compiled.matcher(max_tokens=caught.value.needed), bytearray()
    while allowed := matcher.allowed_tokens():
        data.append(allowed[0])
        assert matcher.accept(allowed[0])
    return data.decode()


@cache
def tokenizer():
    """The parsers look their markers up in a vocabulary."""
    return AutoTokenizer.from_pretrained(SMOLLM2)


def read_by_vllm(parser, tools, text):
    marked = tokenizer()
    marked.add_tokens(["<|python_tag|>", *MARKER.findall(text)])
    request = ChatCompletionRequest(model="m", messages=[], tools=tools, tool_choice="auto")
    reader = ToolParserManager.get_tool_parser(parser)(marked, request.tools)
    found = reader.extract_tool_calls(text, request)
    return [(call.function.name, json.loads(call.function.arguments)) for call in found.tool_calls]


@pytest.mark.parametrize("form", PARSERS)
def test_vllm_reads_what_we_read(form):
    tools = [{"type": "function", "function": {"name": "f", "parameters": schema_of(ARGUMENTS)}}]
    constraint = mw.tool_calls(tools, format=form, tool_choice="required")
    text = shortest_text(constraint)
    ours = [(call.name, call.arguments) for call in constraint.parse(text)]
    assert read_by_vllm(PARSERS[form], tools, text) == ours == [("f", ARGUMENTS)], text
