"""Outlines on transformers, decoding greedily, as a careful user would run it."""

import json
from collections import defaultdict

import outlines
from outlines.types import Choice, JsonSchema


class Outlines:
    """Outlines gives a batch one constraint. Here each row has its own, so rows always batch."""

    def __init__(self, network, tokenizer):
        self._network, self._tokenizer = network, tokenizer
        self._model = outlines.from_transformers(network, tokenizer)
        self._processors = {}

    def write(self, conversations, outputs, max_tokens):
        """An output is a JSON Schema or a list of labels."""
        groups = defaultdict(list)
        for row, output in enumerate(outputs):
            groups[self._processor(output)].append(row)

        def mask(tokens, logits):
            for processor, rows in groups.items():
                logits[rows] = processor(tokens[rows], logits[rows])
            return logits

        inputs = self._tokenizer.apply_chat_template(
            conversations, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        tokens = self._network.generate(
            **inputs, logits_processor=[mask], max_new_tokens=max_tokens, do_sample=False
        )
        written = tokens[:, inputs["input_ids"].shape[1] :]
        return self._tokenizer.batch_decode(written, skip_special_tokens=True)

    def values(self, conversations, schemas, max_tokens):
        """None stands for a document that was cut off."""
        return [_parsed(text) for text in self.write(conversations, schemas, max_tokens)]

    def _processor(self, output):
        key = json.dumps(output)
        if key not in self._processors:
            kind = Choice(output) if isinstance(output, list) else JsonSchema(key)
            self._processors[key] = outlines.Generator(self._model, kind).logits_processor
        self._processors[key].reset()
        return self._processors[key]


def _parsed(text):
    try:
        return json.loads(text)
    except ValueError:
        return None
