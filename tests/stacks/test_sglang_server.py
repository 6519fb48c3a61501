"""`sglang serve` with a real model, on SGLang's CPU engine."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import openai
import pytest
from huggingface_hub import snapshot_download
from named_tokens import WEATHER
from stack_cases import FOODS, SMOLLM2, STORY, UNIQUE, valid
from vllm_server import chat, running, schema_format, streamed

COMMAND = [sys.executable, str(Path(__file__).with_name("sglang_on_cpu.py")), "serve"]
ON_CPU = ["--device=cpu", "--attention-backend=torch_native", "--disable-overlap-schedule"]
SMALL = ["--dtype=float32", "--max-total-tokens=2048", "--context-length=512"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    models = Path(find_spec("sglang").origin).parent / "srt" / "models"
    environment = os.environ | {
        "SGLANG_USE_CPU_ENGINE": "1",
        "TORCHDYNAMO_DISABLE": "1",
        # Importing them all would take most of the time.
        "SGLANG_DISABLED_MODEL_ARCHS": ",".join(
            {path.stem for path in models.iterdir()} - {"llama"}
        ),
        # It then probes no outside address, and torch listens on no other interface.
        "SGLANG_HOST_IP": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo",
        "SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE": (
            tmp_path_factory.mktemp("ranks") / "store"
        ).as_uri(),
    }
    model = snapshot_download(SMOLLM2, allow_patterns=["*.json", "*.safetensors"])
    flags = ["--model-type=llm", "--model-path", model, "--host=127.0.0.1", "--skip-server-warmup"]
    ours = ["--grammar-backend=maskwright", "--tool-call-parser=qwen"]
    with running([*COMMAND, *flags, *ON_CPU, *SMALL, *ours], environment) as client:
        yield client


def ask(client, prompt="What is for dinner?", **options):
    return chat(client, "default", prompt, **options)


def test_each_kind_in_one_batch(client):
    requests = [
        {"response_format": schema_format(UNIQUE)},
        {"body": {"regex": "|".join(FOODS)}},
        {"body": {"ebnf": 'root ::= "🐈" [0-9]{2}'}},
    ]
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda options: ask(client, **options).choices[0], requests))
    colours, food, cats = (reply.message.content for reply in replies)
    valid(colours, UNIQUE)
    assert food in FOODS
    assert re.fullmatch("🐈[0-9]{2}", cats)
    assert {reply.finish_reason for reply in replies} == {"stop"}


def test_a_long_answer_is_closed_in_time(client):
    options = {"prompt": "Tell a very long story.", "response_format": schema_format(STORY)}
    reply = ask(client, max_tokens=24, **options)
    valid(reply.choices[0].message.content, STORY)
    assert (reply.choices[0].finish_reason, reply.usage.completion_tokens) == ("stop", 24)
    valid(streamed(ask(client, max_tokens=20, stream=True, **options)), STORY)


def test_a_tool_call(client):
    function = {"name": "weather", "parameters": WEATHER, "strict": True}
    tools = [{"type": "function", "function": function}]
    reply = ask(client, "Rain in Oslo?", tools=tools, tool_choice="required")
    call = reply.choices[0].message.tool_calls[0].function
    assert call.name == "weather"
    valid(call.arguments, WEATHER)


def test_refusals_carry_our_messages(client):
    with pytest.raises(openai.BadRequestError, match="allow at least"):
        ask(client, max_tokens=2, response_format=schema_format(STORY))
    with pytest.raises(openai.BadRequestError, match="back-reference"):
        ask(client, body={"regex": r"(a)\1"})


def test_the_server_reports_our_name(client):
    info = client.get(str(client.base_url.join("/server_info")), cast_to=str)
    assert json.loads(info)["grammar_backend"] == "maskwright"
