"""Starts `maskwright serve` on loopback, and stops it with all that it started."""

import contextlib
import socket
import subprocess
import sys
import time
from pathlib import Path

import openai
import psutil

COMMAND = [str(Path(sys.executable).with_name("maskwright")), "serve"]
SMALL = ["--dtype=float32", "--enforce-eager", "--max-model-len=512", "--max-num-seqs=32"]
NGRAM = '{"method": "ngram", "num_speculative_tokens": 3, "prompt_lookup_max": 1}'
START_SECONDS = 600


def served(model, *flags):
    # No --host: the default must be loopback.
    return running([*COMMAND, model, *SMALL, "--max-num-batched-tokens=512", *flags])


@contextlib.contextmanager
def running(command, environment=None):
    """Gives a client for any server that takes `--port`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/v1"
    # Its log goes into pytest's report of a failure.
    server = subprocess.Popen([*command, "--port", str(port)], env=environment)
    try:
        with openai.OpenAI(base_url=url, api_key="key", max_retries=0, timeout=300) as client:
            _wait_for(client, server)
            yield client
    finally:
        _stop(server)


def _wait_for(client, server):
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(openai.APIConnectionError):
            client.models.list(timeout=5)
            return
        time.sleep(1)
    raise RuntimeError("the server did not start")


def _stop(server):
    if server.poll() is not None:
        return
    family = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
    server.terminate()
    for survivor in psutil.wait_procs(family, timeout=20)[1]:
        with contextlib.suppress(psutil.NoSuchProcess):
            survivor.kill()
    server.wait()


def chat(client, model, prompt="", *, body=None, **options):
    options = {"max_tokens": 40, "temperature": 0, **options}
    messages = [{"role": "user", "content": prompt}]
    return client.chat.completions.create(
        model=model, messages=messages, extra_body=body, **options
    )


def streamed(chunks):
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


def schema_format(schema):
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


def accepted_drafts(client):
    metrics = client.get(str(client.base_url.join("/metrics")), cast_to=str)
    name = "vllm:spec_decode_num_accepted_tokens_total"
    return sum(float(line.split()[-1]) for line in metrics.splitlines() if line.startswith(name))
