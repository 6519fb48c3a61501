"""vLLM's own input processor, manager and detokenizer with our hooks, and no model.

This also runs on the newest vLLM, which has no build for a CPU.
"""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from stack_cases import FOODS, SPACE_P, STORY, TINY, UNIQUE, valid
from vllm import SamplingParams, platforms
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


class Engine:
    """Does the scheduler's part, and picks tokens at random."""

    def __init__(self, **config):
        model = ModelConfig(TINY, dtype="float32", enforce_eager=True)
        self.config = VllmConfig(model_config=model, device_config=DeviceConfig("cpu"), **config)
        self.inputs = InputProcessor(self.config)
        self.manager = StructuredOutputManager(self.config)

    def generate(self, beginning=(), max_tokens=40, **constraint):
        outputs = StructuredOutputsParams(**constraint)
        params = SamplingParams(max_tokens=max_tokens, structured_outputs=outputs)
        incoming = self.inputs.process_inputs("id", "Dinner?", params, ("generate",))
        detokenizer = IncrementalDetokenizer.from_new_request(self.inputs.tokenizer, incoming)
        request = Request.from_engine_core_request(incoming, None)
        self.manager.grammar_init(request)
        request.structured_output_request._grammar.result()
        random, tokens = np.random.default_rng(0), []
        while STOP not in tokens:
            assert len(tokens) < max_tokens
            words = self.manager.grammar_bitmask({"id": request}, ["id"], {})[0]
            allowed = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))
            token = [*beginning[len(tokens) :], int(random.choice(allowed))][0]
            assert token in allowed
            tokens.append(token)
            request.append_output_token_ids(token)
            assert self.manager.accept_tokens(request, [token])
            detokenizer.update([token], token == STOP)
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


def test_an_engine_that_did_not_opt_in_is_untouched(engine):
    stock = Engine(structured_outputs_config={"backend": "xgrammar"})
    with pytest.raises(VLLMValidationError, match="xgrammar"):
        stock.generate(json=UNIQUE)
    assert stock.generate(choice=["Salad"])[0].strip() == "Salad"


def test_the_server_finds_its_hooks():
    with pytest.raises(SystemExit) as exit_:
        mw.integrations.vllm.serve(["--help"])
    assert exit_.value.code == 0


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
