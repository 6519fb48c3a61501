"""Has a small model think in free text, and then answer with a typed value."""

from typing import Literal

from pydantic import BaseModel

import maskwright as mw


class Verdict(BaseModel):
    animal: Literal["mammal", "bird", "fish"]


model = mw.load("HuggingFaceTB/SmolLM2-135M-Instruct")

# This model was not trained to think, so the conversation shows it how.
messages = [
    {"role": "user", "content": "What kind of animal is a cow?"},
    {
        "role": "assistant",
        "content": "<think>A cow has fur and gives milk, so it is a mammal.</think>\n"
        '{"animal": "mammal"}',
    },
    {"role": "user", "content": "What kind of animal is a sparrow?"},
]
result = model.run(messages, mw.reasoning(Verdict, max_tokens=40), max_tokens=80)

print("Reasoning:", result.reasoning)
print("Answer:", repr(result.value))
