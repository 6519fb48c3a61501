"""The ways other than JSON in which models write a tool's arguments."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True, kw_only=True)
class Notation:
    """A member is `before_key KEY after_key VALUE after_value`, and a string is not escaped.

    In the texts, `{type}` stands for the value's entry in `types`, and `{key}` for the key.
    """

    before_key: str
    after_key: tuple[str, ...]
    """White space may stand between these."""
    after_value: str
    types: Mapping[str, str] = field(default_factory=dict)
    """By JSON type, with "" for all the others."""
    string_end: str
    """No string can hold this."""
    quote: str = ""
    strings_on_own_line: bool = False
    """A reader drops one line break from each end of a string."""
    item: tuple[str, str] | None = None
    """What surrounds an array's item. If None, nested arrays and objects are written as JSON."""
    json_punctuation: bool = False
    reserved: str = '"<>'
    """Characters that a key cannot hold."""
    comma: str = ""
    """Between the members, without `json_punctuation`."""

    # Structural tags have none of the rest.
    python_words: bool = False
    """True, False and None may stand for JSON's words."""
    python_values: bool = False
    """So may those, and arrays and objects may be written as Python's lists and dicts."""
    python_strings: bool = False
    loose_quotes: bool = False
    """A Python string may hold line breaks and quotes with no escape."""
    cdata: bool = False
    """A string may stand in a CDATA section, and must if it holds `<`."""

    def sample_arguments(self) -> str:
        quote = '"' if self.python_strings else self.quote
        after_key = "".join(self.after_key).format(type=self.types.get("string", ""))
        after_value = self.after_value.format(key="KEY")
        member = f"{self.before_key}KEY{after_key}{quote}VALUE{quote}{after_value}"
        return f"{{{member}}}" if self.json_punctuation else member


def _deepseek(tag: str) -> Notation:
    return Notation(
        before_key=f'<{tag} name="',
        after_key=('" string="{type}">',),
        after_value=f"</{tag}>",
        types={"string": "true", "": "false"},
        string_end=f"</{tag}>",
    )


_MINIMAX = "]<]minimax[>["

NOTATIONS = {
    "qwen_xml": Notation(
        before_key="<parameter=",
        after_key=(">",),
        after_value="</parameter>",
        string_end="</parameter>",
        strings_on_own_line=True,
    ),
    "minimax_xml": Notation(
        before_key='<parameter name="',
        after_key=('">',),
        after_value="</parameter>",
        string_end="</parameter>",
    ),
    "deepseek_xml": _deepseek("｜DSML｜parameter"),
    "deepseek_v4_1_xml": _deepseek("｜DSML｜ parameter"),
    "glm_xml": Notation(
        before_key="<arg_key>",
        after_key=("</arg_key>", "<arg_value>"),
        after_value="</arg_value>",
        string_end="</arg_value>",
    ),
    "kimi_k3_xml": Notation(
        before_key='<|open|>argument key="',
        after_key=('" type="{type}"<|sep|>',),
        after_value="<|close|>argument<|sep|>",
        types={name: name for name in ("string", "number", "boolean", "null", "array", "object")},
        string_end="<|close|>argument<|sep|>",
        reserved='"<>&',
    ),
    "minimax_m3_xml": Notation(
        before_key=f"{_MINIMAX}<",
        after_key=(">",),
        after_value=f"{_MINIMAX}</{{key}}>",
        string_end=_MINIMAX,
        item=(f"{_MINIMAX}<item>", f"{_MINIMAX}</item>"),
    ),
    "cohere_xml": Notation(
        before_key='<cofl:value name="',
        after_key=('" type="{type}">',),
        after_value="</cofl:value>",
        types={"string": "raw", "object": "dict", "array": "list", "": "json"},
        string_end="</cofl:value>",
        item=('<cofl:value type="{type}">', "</cofl:value>"),
        reserved='"<>&',
    ),
    "gemma": Notation(
        before_key="",
        after_key=("", ":", ""),
        after_value="",
        string_end='<|"|>',
        quote='<|"|>',
        item=("", ""),
        json_punctuation=True,
        reserved="<>{}[]:,",
    ),
}

PYTHON_VALUES = Notation(
    before_key="",
    after_key=("", ":", ""),
    after_value="",
    string_end="",
    item=("", ""),
    json_punctuation=True,
    python_values=True,
    python_strings=True,
)
"""Python's literals."""
PYTHONIC = replace(
    PYTHON_VALUES, after_key=("=",), json_punctuation=False, comma=",", reserved="=,()\"' "
)
"""Python's keyword arguments."""
