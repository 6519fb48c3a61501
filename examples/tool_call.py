"""Has a small model call a Python function, and then runs the call."""

from typing import Literal

import maskwright as mw


def get_weather(city: str, unit: Literal["celsius", "fahrenheit"] = "celsius") -> str:
    return f"It is {21 if unit == 'celsius' else 70} degrees {unit} in {city}."


model = mw.load("HuggingFaceTB/SmolLM2-135M-Instruct")

# This model's chat template takes no tools, so the conversation shows it a call.
messages = [
    {"role": "system", "content": "You can call get_weather(city, unit)."},
    {"role": "user", "content": "What is the weather in Paris?"},
    {
        "role": "assistant",
        "content": '<tool_call>\n{"name": "get_weather", "arguments": {"city": "Paris"}}\n'
        "</tool_call>",
    },
    {"role": "user", "content": "What is the weather in Tokyo?"},
]
output = mw.tool_calls([get_weather], tool_choice="required", parallel=False)

for call in model.generate(messages, output, max_tokens=64):
    print(call)
    print(get_weather(**call.arguments))
