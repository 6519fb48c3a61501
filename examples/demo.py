"""Has a small model read an invoice, fill a type with Chinese keys, and pick an emoji."""

import sys
from decimal import Decimal
from enum import Enum

from pydantic import BaseModel, Field

import maskwright as mw


class Invoice(BaseModel):
    company: mw.Quote = Field(description="Who sent the invoice")
    invoice_number: mw.Quote
    total: Decimal
    phone_number: mw.Quote | None = None


class Mood(Enum):
    HAPPY = "开心"
    SAD = "难过"
    ORDINARY = "普通"


class Diary(BaseModel):
    心情: Mood
    分数: int = Field(ge=1, le=10)


sys.stdout.reconfigure(encoding="utf-8")
model = mw.load("HuggingFaceTB/SmolLM2-135M-Instruct")

email = "Invoice A-1042 from Acme Tools. Please pay 120.50 euros by Friday."
invoice = model.extract(email, Invoice)
print(f"> {email}\n{invoice!r}")
print(f"The company is at {invoice.company.start}:{invoice.company.end} in the text.\n")

prompt = "Write this as JSON. 心情: 开心, 分数: 9"
result = model.run(prompt, Diary)
print(f"> {prompt}\n{result.text}\n{result.value!r}\n")

prompt = "My cat 🐈 says meow. Which emoji is my pet?"
print(f"> {prompt}\n{model.generate(prompt, mw.choice(['🐈', '🐕', '🐟']))}")
