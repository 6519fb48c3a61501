"""The tasks. Each puts its rows to several systems, and marks what they answer.

The first system is the baseline. `prompt` is our prompt with plain greedy decoding, so that its
gain is the prompt's, and the rest of `maskwright`'s is the decoding's. A system gives each row a
record with the `value` and, where it has one, each field's `confidence`.
"""

import json
from typing import ClassVar

import pydantic

import maskwright as mw
from maskwright.models.answering.conversation import Conversation
from maskwright.models.answering.forms import form_of
from maskwright.models.answering.source_prompts import SourcePrompts
from maskwright.models.options import Options

from .rows import part_of
from .scores import arguments_match, last_number, word_f1

SMALL, LARGE = (f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M"))
_PASTED = "Answer with JSON that fits this schema:\n"


class Task:
    file: ClassVar[str]
    model, count = LARGE, 100
    systems = ("outlines", "prompt", "maskwright")
    derived = None
    """A system whose records `derive` makes from those of `maskwright`."""

    def __init__(self, all_rows):
        self.all_rows = all_rows

    def rows(self, part, count):
        return part_of(self.all_rows, part)[:count]

    def order(self, row):
        """Rows that are alike go in a batch, which saves the baseline its padding."""
        return len(row["text"])

    def together(self, system):
        """Whether the system must see all the rows at once."""
        return False

    def fields(self, row, value):
        """For each field that should be a piece of the text: its value, and whether it is right."""
        return {}


class Banking(Task):
    file, model, count = "banking77", SMALL, 150
    systems = ("outlines", "uncalibrated", "one-by-one", "maskwright")

    def __init__(self, all_rows):
        super().__init__(all_rows)
        self._labels = sorted({row["label"] for row in all_rows})

    def together(self, system):
        return system in ("maskwright", "uncalibrated")

    def answer(self, system, engines, rows):
        if system == "outlines":
            ask = f"Intents: {', '.join(self._labels)}\n\nWhich intent does this message have?\n"
            prompts = [_user(ask + row["text"]) for row in rows]
            return _records(engines.outlines.write(prompts, [self._labels] * len(rows), 24))
        prompts = [f"Message: {row['text']}\nWhat is the intent of this message?" for row in rows]
        classify = engines.model.classify
        if system == "one-by-one":
            tables = [classify(prompt, self._labels, calibrate=True) for prompt in prompts]
        elif system == "maskwright":
            tables = classify(prompts, self._labels, calibrate=True)
        else:
            distinct = list(dict.fromkeys(prompts))
            by_prompt = dict(zip(distinct, classify(distinct, self._labels), strict=True))
            tables = map(by_prompt.get, prompts)
        return _records(max(table, key=table.get) for table in tables)

    def mark(self, row, value):
        return value == row["label"], 1


class SkewedBanking(Banking):
    """Four rows in five have the commonest label. It has too few texts, so they come again."""

    systems = ("uncalibrated", "maskwright")

    def rows(self, part, count):
        rows = part_of(self.all_rows, part)
        labels = [row["label"] for row in rows]
        label = max(self._labels, key=labels.count)
        common = [row for row in rows if row["label"] == label]
        rare = [row for row in rows if row["label"] != label][: count // 5]
        return rare + [common[index % len(common)] for index in range(count - len(rare))]


class Xquad(Task):
    file = "xquad-en"
    max_tokens = 40

    def answer(self, system, engines, rows):
        if system == "outlines":
            schema = _object({"answer": {"type": "string"}}, ["answer"])
            ask = f"Answer the question with the shortest quote from the text. {_PASTED}"
            system_message = {"role": "system", "content": ask + json.dumps(schema)}
            prompts = [
                [system_message, *_user(f"{row['text']}\n\nQuestion: {row['question']}")]
                for row in rows
            ]
            values = engines.outlines.values(prompts, [schema] * len(rows), self.max_tokens)
            return _records(value and value["answer"] for value in values)
        sources = [mw.Source(row["text"], instructions=row["question"]) for row in rows]
        return _extracted(system, engines, sources, [mw.Quote] * len(rows), self.max_tokens)

    def mark(self, row, value):
        return word_f1(value or "", row["answer"]), 1

    def fields(self, row, value):
        return {} if value is None else {"": (value, word_f1(value, row["answer"]) >= 0.5)}


class ChineseXquad(Xquad):
    file = "xquad-zh"
    systems = ("outlines", "maskwright")


class Snips(Task):
    """The intent is given. Its form has every slot that the intent ever has, all optional."""

    file = "snips"
    max_tokens = 160
    examples = 0

    def __init__(self, all_rows):
        super().__init__(all_rows)
        self._slots, self._examples, self._types = {}, {}, {}
        for intent in {row["label"] for row in all_rows}:
            rows = [row for row in all_rows if row["label"] == intent]
            self._slots[intent] = sorted({slot for row in rows for slot in row["slots"]})
            self._examples[intent] = part_of(rows, "tune")[::-1][: self.examples]
            fields = dict.fromkeys(self._slots[intent], (mw.Quote | None, None))
            self._types[intent] = pydantic.create_model(intent, **fields)

    def order(self, row):
        return row["label"]

    def answer(self, system, engines, rows):
        if system == "outlines":
            prompts, schemas = zip(*map(self._pasted, rows), strict=True)
            return _records(engines.outlines.values(list(prompts), schemas, self.max_tokens))
        sources = [
            mw.Source(
                row["text"],
                examples=[(each["text"], each["slots"]) for each in self._examples[row["label"]]],
            )
            for row in rows
        ]
        types = [self._types[row["label"]] for row in rows]
        return _extracted(system, engines, sources, types, self.max_tokens)

    def _pasted(self, row):
        schema = _object({slot: {"type": "string"} for slot in self._slots[row["label"]]}, [])
        ask = "Fill in the fields with exact quotes from the text. Leave out what it does not say."
        messages = [{"role": "system", "content": f"{ask} {_PASTED}{json.dumps(schema)}"}]
        for each in self._examples[row["label"]]:
            slots = json.dumps(each["slots"], sort_keys=True, ensure_ascii=False)
            messages += [*_user(each["text"]), {"role": "assistant", "content": slots}]
        return messages + _user(row["text"]), schema

    def mark(self, row, value):
        fields = self.fields(row, value).values()
        return 2 * sum(is_right for _, is_right in fields), len(fields) + len(row["slots"])

    def fields(self, row, value):
        return {
            f"/{slot}": (text, text.lower() == row["slots"].get(slot, "").lower())
            for slot, text in (value or {}).items()
            if text
        }


class SnipsWithExamples(Snips):
    systems = ("outlines", "maskwright")
    examples = 3


class Bfcl(Task):
    """`describe` changes only the prompt, so all of its gain is the prompt's."""

    file = "bfcl"
    systems = ("outlines", "maskwright")
    max_tokens = 128

    def order(self, row):
        return len(json.dumps(row["tools"]))

    def answer(self, system, engines, rows):
        if system == "outlines":
            schemas = [{"anyOf": list(map(_call_schema, row["tools"]))} for row in rows]
            ask = 'Call one of these functions. Answer with JSON: {"name": ..., "arguments": ...}\n'
            prompts = [
                [
                    {"role": "system", "content": ask + _functions(row["tools"])},
                    *_user(row["text"]),
                ]
                for row in rows
            ]
            return _records(engines.outlines.values(prompts, schemas, self.max_tokens))
        outputs = [
            mw.tool_calls(row["tools"], tool_choice="required", parallel=False, extra_keys=False)
            for row in rows
        ]
        calls = engines.model.generate(
            [row["text"] for row in rows],
            outputs,
            describe=True,
            max_tokens=self.max_tokens,
            batch_size=len(rows),
        )
        return _records({"name": call.name, "arguments": call.arguments} for (call,) in calls)

    def mark(self, row, value):
        is_named = value is not None and value["name"] == row["name"]
        return is_named and arguments_match(value["arguments"], row["arguments"]), 1


class Gsm8k(Task):
    """`regex` is free text read by a regex. Greedily, that text is `maskwright`'s own draft."""

    file = "gsm8k"
    systems = ("regex", "outlines", "maskwright")
    derived = "regex"

    def answer(self, system, engines, rows):
        if system == "outlines":
            schema = _object({"answer": {"type": "number"}}, ["answer"])
            prompts = [_user(f"{row['text']}\n{_PASTED}{json.dumps(schema)}") for row in rows]
            values = engines.outlines.values(prompts, [schema] * len(rows), 24)
            return _records(value and value["answer"] for value in values)
        results = engines.model.run(
            [row["text"] for row in rows], float, draft=256, max_tokens=16, batch_size=len(rows)
        )
        return [{"value": result.value, "draft": result.reasoning} for result in results]

    def derive(self, record):
        return {"value": last_number(record["draft"])}

    def mark(self, row, value):
        return value == last_number(row["answer"]), 1


TASKS = {
    "banking77": Banking,
    "banking77-skewed": SkewedBanking,
    "xquad-en": Xquad,
    "xquad-zh": ChineseXquad,
    "snips": Snips,
    "snips-3": SnipsWithExamples,
    "bfcl": Bfcl,
    "gsm8k": Gsm8k,
}


def _extracted(system, engines, sources, types, max_tokens):
    options = {"max_tokens": max_tokens, "batch_size": len(sources)}
    if system == "maskwright":
        results = engines.model.run(sources, types, **options)
        return [
            {
                "value": json.loads(result.text),
                "confidence": {key: field.probability for key, field in result.fields.items()},
            }
            for result in results
        ]
    conversation = Conversation(engines.model._backend, Options())
    prompts, outputs = [], []
    for source, output in zip(sources, types, strict=True):
        quoting = mw.from_type(output, source=source.text)
        form = form_of(quoting)
        prompts.append(SourcePrompts(source, quoting, form, conversation).about(source.text))
        fields = {slot.key: {"type": ["string", "null"]} for slot in form.slots}
        schema = _object(fields, list(fields))
        outputs.append(mw.json_schema(schema, extra_keys=False))
    values = engines.model.generate(prompts, outputs, **options)
    return _records(value["answer"] if types[0] is mw.Quote else value for value in values)


def _records(values):
    return [{"value": value} for value in values]


def _user(text):
    return [{"role": "user", "content": text}]


def _object(properties, required):
    return {"type": "object", "properties": properties, "required": required}


def _functions(tools):
    return "\n".join(json.dumps(tool["function"], ensure_ascii=False) for tool in tools)


def _call_schema(tool):
    function = tool["function"]
    properties = {"name": {"const": function["name"]}, "arguments": function["parameters"]}
    return _object(properties, list(properties))
