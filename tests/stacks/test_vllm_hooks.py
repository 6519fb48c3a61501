"""vLLM's own input processor, manager and detokenizer with our hooks, and no model.

This also runs on the newest vLLM, which has no build for a CPU.
"""

import json
import pickle
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from mistral_common.protocol.instruct.tool_calls import Tool, ToolChoiceEnum
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
from stack_cases import FOODS, SPACE_P, STORY, TINY, UNIQUE, valid
from vllm import SamplingParams, envs, platforms
from vllm.exceptions import VLLMValidationError
from vllm.platforms.cpu import CpuPlatform
from vllm.sampling_params import StructuredOutputsParams

import maskwright as mw
from maskwright.integrations.vllm import hooks, structured_outputs_config

platforms.current_platform = CpuPlatform()

from vllm.config import DeviceConfig, ModelConfig, VllmConfig  # noqa: E402
from vllm.v1.engine.detokenizer import IncrementalDetokenizer  # noqa: E402
from vllm.v1.engine.input_processor import InputProcessor  # noqa: E402
from vllm.v1.request import Request  # noqa: E402
from vllm.v1.structured_output import StructuredOutputManager  # noqa: E402

STOP, THINK_END = 2, 32_001


class CutOffError(Exception):
    pass


class Engine:
    """Does the scheduler's part, and picks tokens at random."""

    def __init__(self, folder=TINY, tokenizer_mode="auto", **config):
        model = ModelConfig(
            folder, tokenizer_mode=tokenizer_mode, dtype="float32", enforce_eager=True
        )
        self.config = VllmConfig(model_config=model, device_config=DeviceConfig("cpu"), **config)
        self.inputs = InputProcessor(self.config)
        self.manager = StructuredOutputManager(self.config)

    def generate(self, beginning=(), max_tokens=40, extra_args=None, **constraint):
        outputs = StructuredOutputsParams(**constraint)
        params = SamplingParams(
            max_tokens=max_tokens, structured_outputs=outputs, extra_args=extra_args
        )
        incoming = self.inputs.process_inputs("id", "Dinner?", params, ("generate",))
        detokenizer = IncrementalDetokenizer.from_new_request(self.inputs.tokenizer, incoming)
        request = Request.from_engine_core_request(incoming, None)
        self.manager.grammar_init(request)
        request.structured_output_request._grammar.result()
        random, tokens = np.random.default_rng(0), []
        while STOP not in tokens:
            if len(tokens) == max_tokens:
                raise CutOffError
            words = self.manager.grammar_bitmask({"id": request}, ["id"], {})[0]
            allowed = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))
            token = [*beginning[len(tokens) :], int(random.choice(allowed))][0]
            assert token in allowed
            tokens.append(token)
            request.append_output_token_ids(token)
            assert self.manager.accept_tokens(request, [token])
            detokenizer.update([token], token == STOP)
        self.stop_reason = request.stop_reason
        return detokenizer.output_text, len(tokens)


@pytest.fixture(scope="module")
def engine():
    return Engine(structured_outputs_config=structured_outputs_config())


def test_a_schema(engine):
    valid(engine.generate(json=UNIQUE)[0], UNIQUE)


def test_a_label_may_begin_with_its_space_token(engine):
    assert engine.generate([SPACE_P], choice=FOODS)[0] == "Pizza"


def test_reasoning_comes_out_of_the_budget():
    engine = Engine(structured_outputs_config=structured_outputs_config(reasoning_parser="qwen3"))
    text, length = engine.generate([*[SPACE_P] * 10, THINK_END], json=STORY)
    valid(text.partition("</think>")[2], STORY)
    assert length == 40


def test_a_reply_says_whether_the_budget_closed_it(engine):
    assert engine.generate(json=STORY)[1] == 40 and engine.stop_reason == "budget"
    engine.generate(choice=FOODS)
    assert engine.stop_reason is None


def test_the_budget_can_be_turned_off(engine):
    with pytest.raises(VLLMValidationError, match="allow at least"):
        engine.generate(json=STORY, max_tokens=3)
    with pytest.raises(CutOffError):
        engine.generate(json=STORY, max_tokens=3, extra_args={"finish_in_budget": False})
    with pytest.raises(VLLMValidationError, match="finish_in_budget must be true or false"):
        engine.generate(json=STORY, extra_args={"finish_in_budget": "no"})


@pytest.mark.parametrize("in_one_piece", [False, True])
def test_a_marker_inside_the_answer_survives_the_reasoning_parser(engine, in_one_piece):
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
    from vllm.parser.parser_manager import ParserManager

    from maskwright.integrations.vllm.http import install_http_hooks

    install_http_hooks()
    tokenizer = engine.inputs.tokenizer
    make_parser = ParserManager.get_parser(reasoning_parser_name="qwen3")
    pieces = [(" P", SPACE_P), ("</think>", THINK_END), (" P", SPACE_P), ("</think>", THINK_END)]
    whole = "".join(text for text, _ in pieces), [token for _, token in pieces]
    request = ChatCompletionRequest(messages=[], structured_outputs={"regex": " P</think>"})
    assert make_parser(tokenizer).parse(whole[0], request)[:2] == (" P", " P</think>")
    free = ChatCompletionRequest(messages=[])
    assert make_parser(tokenizer).parse(whole[0], free)[:2] == (" P", " P")

    parser = make_parser(tokenizer)
    chunks = [whole] if in_one_piece else [(text, [token]) for text, token in pieces]
    deltas = [
        parser.parse_delta(*chunk, request, prompt_token_ids=[1], finished=chunk is chunks[-1])
        for chunk in chunks
    ]
    assert "".join(delta.content or "" for delta in deltas if delta) == " P</think>"


def make_recent_mistral(folder):
    """vLLM's parser sends a grammar only for a Tekken tokenizer of version 11 or later."""
    tekken = json.loads((files("mistral_common") / "data" / "tekken_240911.json").read_bytes())
    special = list(Tekkenizer.DEPRECATED_SPECIAL_TOKENS)
    for name in ("[ARGS]", "[CALL_ID]"):
        special.append({"rank": len(special), "token_str": name, "is_control": True})
    tekken["special_tokens"] = special
    tekken["config"]["version"] = "v11"
    (folder / "tekken.json").write_text(json.dumps(tekken))
    config = json.loads(Path(TINY, "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps({**config, "vocab_size": 131_072}))


def test_the_grammar_of_mistrals_tool_parser(tmp_path):
    make_recent_mistral(tmp_path)
    engine = Engine(str(tmp_path), "mistral", structured_outputs_config=structured_outputs_config())
    schema = {"type": "object", "properties": {"colours": UNIQUE}, "required": ["colours"]}
    schema["additionalProperties"] = False
    # As the parser does it. That of vLLM 0.32 cannot call the locked mistral-common.
    factory = engine.inputs.tokenizer.grammar_factory
    grammar = factory.get_lark_from_jinja(
        template=factory.select_jinja_template(),
        mode=ToolChoiceEnum.required,
        tools=[Tool(function={"name": "paint", "strict": True, "parameters": schema})],
        json_schema=None,
        parallel_tool_calls=False,
        json_only=False,
        force_tool_names=False,
    )
    name, brace, rest = engine.generate(grammar=grammar)[0].partition("{")
    assert "paint" in name
    valid(brace + rest, schema)


def test_an_engine_that_did_not_opt_in_is_untouched(engine):
    stock = Engine(structured_outputs_config={"backend": "xgrammar"})
    with pytest.raises(VLLMValidationError, match="xgrammar"):
        stock.generate(json=UNIQUE)
    assert stock.generate(choice=["Salad"])[0].strip() == "Salad"


def test_the_server_finds_its_hooks_and_keeps_to_the_frontend_that_has_them(monkeypatch):
    monkeypatch.setenv("VLLM_USE_RUST_FRONTEND", "auto")
    with pytest.raises(SystemExit) as exit_:
        mw.integrations.vllm.serve(["--help"])
    assert exit_.value.code == 0 and envs.VLLM_USE_RUST_FRONTEND is False
    monkeypatch.setenv("VLLM_USE_RUST_FRONTEND", "1")
    with pytest.raises(mw.UsageError, match="Rust frontend"):
        mw.integrations.vllm.serve(["--help"])


@pytest.mark.parametrize(
    "hook",
    [
        hooks.Hook("vllm.moved:function", lambda original: None),
        hooks.Hook("vllm.v1.request:Request.renamed", lambda original: None),
        hooks.Hook("vllm.v1.request:Request.is_finished", lambda original, self, more: None),
    ],
)
def test_a_missing_hook_is_explained(hook):
    with pytest.raises(mw.UsageError, match=r"vLLM 0\.\d+.* lacks a hook.*install vLLM"):
        hooks.install([hook])


def test_only_the_config_brings_the_hooks_to_another_process():
    script = """
import pickle, sys
from vllm import SamplingParams, plugins
plugins.load_general_plugins()
assert "maskwright" not in sys.modules
pickle.loads(sys.stdin.buffer.read())
assert SamplingParams._validate_structured_outputs.__wrapped__
"""
    config = pickle.dumps(structured_outputs_config())
    subprocess.run([sys.executable, "-c", script], input=config, check=True, timeout=300)
