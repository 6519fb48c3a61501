"""Measures that need no labelled rows: how far samples stray, and how often a retry succeeds."""

import time
from collections import Counter
from typing import Annotated

import numpy as np
import pydantic

import maskwright as mw

_SAMPLES = 300
_LANGUAGES = {
    "Name a food. Answer in one word.": [
        *("Pizza", "Pasta", "Pancakes", "Porridge", "Apple", "Applesauce", "Salad", "Salami"),
    ],
    "Name a European capital. Give only its name.": [
        f"{first}{last}" for first in ("Paris", "The capital", "Rome") for last in ("", " is Oslo")
    ],
}


def particles(engines, report):
    """The truth is each text's probability in the tokenizer's own tokens, from a plain pass."""
    lines = []
    for prompt, texts in _LANGUAGES.items():
        truth = _conditional(engines, prompt, texts)
        exact = np.random.default_rng(0).multinomial(_SAMPLES, truth, size=1000) / _SAMPLES
        lines.append([prompt, "exact draws", float(abs(exact - truth).sum(1).mean() / 2), ""])
        for count in (1, 32):
            start = time.process_time()
            samples = engines.model.generate(
                prompt,
                mw.choice(texts),
                n=_SAMPLES,
                temperature=1,
                seed=0,
                particles=count,
                batch_size=20,
            )
            counts = Counter(samples)
            shares = np.array([counts[text] for text in texts]) / _SAMPLES
            seconds = (time.process_time() - start) / _SAMPLES
            lines.append(
                [prompt, f"particles={count}", float(abs(shares - truth).sum() / 2), seconds]
            )
    header = ["prompt", "sampler", "total variation", "CPU s a sample"]
    report.table(f"{_SAMPLES} samples against the true conditional", header, lines)


def _conditional(engines, prompt, texts):
    import torch

    tokenizer, totals = engines.tokenizer(), []
    messages = [{"role": "user", "content": prompt}]
    before = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    for text in texts:
        tokens = [*tokenizer.encode(text), tokenizer.eos_token_id]
        with torch.inference_mode():
            logits = engines.network(torch.tensor([before + tokens[:-1]])).logits[0]
        rows = logits[-len(tokens) :].double().log_softmax(-1)
        totals.append(float(rows[range(len(tokens)), tokens].sum()))
    return np.exp(totals - np.logaddexp.reduce(totals))


_RULES = [
    ("city", str, "must be in capital letters", str.isupper),
    ("city", str, "must be in lower case", str.islower),
    ("first_name", str, "must have at most four letters", lambda name: 0 < len(name) <= 4),
    ("first_name", str, "must begin with M", lambda name: name.startswith("M")),
    ("age", int, "must be an odd number", lambda age: age % 2),
    ("age", int, "must be over 60", lambda age: age > 60),
]
_PEOPLE = ("a teacher", "a sailor", "a nurse", "a painter")


def retries(engines, report):
    prompts = [f"Invent {person}. Answer in JSON." for person in _PEOPLE]
    lines, rows = [], len(prompts) * len(_RULES)
    for count in (0, 2):
        start, accepted = time.process_time(), 0
        for rule in _RULES:
            results = engines.model.map(prompts, _person(*rule), retries=count, max_tokens=32)
            accepted += sum(result.error is None for result in results)
        lines.append([count, accepted, (time.process_time() - start) / rows])
    header = ["retries", f"accepted of {rows}", "CPU s a row"]
    report.table("Rules that only a validator knows", header, lines)


def _person(field, kind, message, holds):
    def check(value):
        if not holds(value):
            raise ValueError(message)
        return value

    fields = {"job": str, field: Annotated[kind, pydantic.AfterValidator(check)]}
    return pydantic.create_model("Person", **fields)


TRIALS = {"particles": particles, "retries": retries}
