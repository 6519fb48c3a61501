"""Writes the prompt for a `Source`.

A small model learns the form of an answer from examples far better than from orders. So where the
caller gives none, it sees a few made-up ones, the same for every task. They come first, where the
rows of a batch share them.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ...constraint import Constraint
from ...errors import UsageError, brief
from ..prompts import Prompt
from ..source import Source
from .conversation import Conversation
from .describe import description
from .forms import ANSWER, Form, dump
from .schema_words import SchemaWords

_ANSWER_A_QUESTION = "Answer with the shortest exact quote from the text."
_FILL_IN_A_FORM = (
    "Fill in the fields with exact quotes from the text. Leave out what the text does not say."
)

_FERRY = (
    "The ferry to Skarvo was built in 1987 by the Lindqvist yard. It carries 140 passengers and "
    "runs twice a day, except in winter, when thick ice closes the strait."
)
_BAKER = (
    "After two years as a nurse, Maren Oduya opened a bakery in Tolbrook. Her rye bread, which is "
    "leavened with wild yeast, won a regional prize in March 2016."
)
_QUESTIONS = [
    (_FERRY, "Who built the ferry?", "the Lindqvist yard"),
    (_BAKER, "What job did Oduya have at first?", "nurse"),
    (_FERRY, "Why does the ferry stop in winter?", "thick ice closes the strait"),
    (_BAKER, "What is used to leaven the bread?", "wild yeast"),
]
_UNANSWERED = [(_FERRY, "What does a ticket cost?", None), (_BAKER, "Who won the race?", None)]

_FORMS = [
    (
        "Fields of Shipment: carrier, colour, deadline, packaging, product, quantity, recipient, "
        "street\nText: Send two boxes of blue tiles to Maren Oduya by Friday",
        '{"carrier": null, "colour": "blue", "deadline": "Friday", "packaging": "boxes", '
        '"product": "tiles", "quantity": "two", "recipient": "Maren Oduya", "street": null}',
    ),
    (
        "Fields of CarAdvert: brand, condition, location, mileage, owner, price, year\n"
        "Text: Selling our old Volvo, pick it up in Tolbrook.",
        '{"brand": "Volvo", "condition": "old", "location": "Tolbrook", "mileage": null, '
        '"owner": "our", "price": null, "year": null}',
    ),
    (
        "Fields of FindCourse: course_title, level, start_date, subject, teacher, sort_order\n"
        "Text: I need the cheapest course called Drawing from life",
        '{"course_title": "Drawing from life", "level": null, "start_date": null, '
        '"subject": null, "teacher": null, "sort_order": "cheapest"}',
    ),
]
_TYPED_FORM = (
    "Fields of Repair: parts (list of quote; What was replaced), day (date), hours (integer or "
    "null), cost (number), paid (boolean)\n"
    "Text: On 23.04.2019 we fitted a new chain and brake pads. You still owe us 1,250.40 kr.",
    '{"parts": ["chain", "brake pads"], "day": "2019-04-23", "hours": null, "cost": 1250.40, '
    '"paid": false}',
)


class SourcePrompts:
    """One source's prompts, for its whole text or any piece of it."""

    def __init__(
        self, source: Source, constraint: Constraint | None, form: Form | None, chat: Conversation
    ) -> None:
        self._instructions = source.instructions or ""
        self._form = form
        self._conversation = chat
        self._is_question = bool(
            form and source.instructions and len(form.slots) == 1 and form.slots[0].is_quote
        )
        self._heading = ""
        if form is None:
            self._orders = f"Answer from the text. {description(constraint)}".strip()
        elif self._is_question:
            self._orders = _ANSWER_A_QUESTION
        else:
            self._orders, self._heading = _FILL_IN_A_FORM, _heading(form)
        self.examples = [
            (self._request(text), chat.as_data(self._shown(value, constraint)))
            for text, value in source.examples
        ] or self._made_up_examples()
        self.are_made_up = not source.examples

    def about(self, text: str, draft: str | None = None) -> Prompt:
        request = self._request(text) + (f"\n\nDraft: {draft}" if draft else "")
        taught = self._conversation.taught(self.examples, request)
        return self._conversation.instructed(taught, self._orders)

    def for_draft(self, text: str) -> str:
        return self._request(text)

    def _request(self, text: str) -> str:
        text = self._conversation.as_data(text)
        if self._is_question:
            return _question(text, self._instructions)
        return f"{self._heading}Text: {text}\n\n{self._instructions}".removesuffix("\n\n")

    def _made_up_examples(self) -> list[tuple[str, str]]:
        if (form := self._form) is None:
            return []
        if not self._is_question:
            return _FORMS if all(slot.is_quote for slot in form.slots) else [*_FORMS, _TYPED_FORM]
        (slot,) = form.slots
        questions: list[tuple[str, str, str | None]] = list(_QUESTIONS)
        if not slot.is_required or "null" in SchemaWords(slot.schema).kind(slot.schema):
            questions[1:1], questions[4:4] = _UNANSWERED[:1], _UNANSWERED[1:]
        return [(_question(text, asked), dump({slot.key: said})) for text, asked, said in questions]

    def _shown(self, value: Any, constraint: Constraint | None) -> str:
        """A caller's example, as the model is to write its own answer."""
        if isinstance(value, str) and not (self._form or (constraint and constraint._is_json)):
            return value
        data = _as_data(value)
        if self._form is None:
            return dump(data)
        if self._form.is_wrapper:
            return dump({ANSWER: data})
        keys = [slot.key for slot in self._form.slots]
        if not isinstance(data, Mapping) or data.keys() - keys:
            raise UsageError(
                f"the example {brief(value)} does not fit the output; give an instance of it, "
                f"or a dict with keys among {brief(keys)}"
            )
        return dump({key: data.get(key) for key in keys})


def _question(text: str, question: str) -> str:
    return f"Text: {text}\n\nQuestion: {question}"


def _heading(form: Form) -> str:
    root = form.constraint._outline()["schema"]
    words = SchemaWords(root)
    members = [(ANSWER, root, True)] if form.is_wrapper else words.members(root)
    fields = []
    for slot, (key, schema, _) in zip(form.slots, members, strict=True):
        notes = ["" if slot.is_quote else words.kind(schema), words.description(schema)]
        fields.append(f"{key} ({'; '.join(filter(None, notes))})".removesuffix(" ()"))
    if form.is_wrapper:
        return f"Fields: {fields[0]}\n"
    name = f" of {title}" if (title := words.resolved(root).get("title")) else ""
    return f"{words.description(root)}\nFields{name}: {', '.join(fields)}\n".lstrip()


def _as_data(value: Any) -> Any:
    from pydantic_core import to_json

    try:
        return json.loads(to_json(value, by_alias=True))
    except ValueError as error:
        raise UsageError(f"the example {brief(value)} cannot be written as JSON: {error}") from None
