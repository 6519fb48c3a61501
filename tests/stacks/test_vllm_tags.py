"""The structural tags that vLLM writes itself, whose texts are to hold control tokens."""

import pytest
from named_tokens import KIMI_K3, WEATHER, NamedTokens, kimi_k3_turn
from vllm.parser.harmony import get_harmony_structural_tag
from vllm.tool_parsers.structural_tag_registry import get_kimi_k3_structural_tag
from xgrammar.openai_tool_call_schema import BuiltinToolParam, FunctionToolParam

import maskwright as mw
from maskwright.integrations.served import Source

HARMONY = NamedTokens(
    [
        f"<|{name}|>"
        for name in ("start", "channel", "constrain", "message", "end", "call", "return")
    ]
)


def judge(tag, tokens, **options):
    source = Source("structural_tag", tag.model_dump_json())
    compiled = source.constraint(mw.Limits()).compile(tokens.vocabulary)
    return lambda text: compiled.matcher(**options).accept_all(tokens.encode(text))


@pytest.mark.parametrize("choice", ["auto", "required"])
def test_gpt_oss_can_call_a_built_in_tool(choice):
    tag = get_harmony_structural_tag([], [BuiltinToolParam(type="web_search")], choice, True)
    takes = judge(tag, HARMONY, stop_tokens=HARMONY.encode("<|call|><|return|>"))
    thought = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
    call = '<|channel|>analysis to=browser.search <|constrain|>json<|message|>{"query": "a"}'
    assert takes(f"{thought}{call}<|call|>")
    assert not takes(f"{thought}{call}<|start|>")
    assert not takes("<|channel|>analysis<|message|>Hm.<|call|>")


@pytest.mark.parametrize("strict", [False, True])
def test_kimi_k3_writes_its_arguments_with_the_real_separator(strict):
    function = {"name": "weather", "parameters": WEATHER, "strict": strict}
    tag = get_kimi_k3_structural_tag([FunctionToolParam(function=function)], [], "auto", False)
    takes = judge(tag, NamedTokens(KIMI_K3))
    assert takes(kimi_k3_turn("Hello"))
    assert takes(kimi_k3_turn("", "Oslo"))
    assert takes(kimi_k3_turn("", "Reykjavik")) != strict
    assert not takes(kimi_k3_turn("", "<|open|><|close|>call"))
