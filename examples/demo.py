"""Has a small model fill a Pydantic model with Chinese keys and values, and pick an emoji."""

import sys
from enum import Enum

from pydantic import BaseModel, Field

import maskwright as mw


class Mood(Enum):
    HAPPY = "开心"
    SAD = "难过"
    ORDINARY = "普通"


class Diary(BaseModel):
    心情: Mood
    分数: int = Field(ge=1, le=10)


sys.stdout.reconfigure(encoding="utf-8")
model = mw.load("HuggingFaceTB/SmolLM2-135M-Instruct")

prompt = "Write this as JSON. 心情: 开心, 分数: 9"
result = model.run(prompt, Diary)
print(f"> {prompt}\n{result.text}\n{result.value!r}\n")

prompt = "My cat 🐈 says meow. Which emoji is my pet?"
print(f"> {prompt}\n{model.generate(prompt, mw.choice(['🐈', '🐕', '🐟']))}")
