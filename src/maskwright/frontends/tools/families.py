"""The formats that have a name, for those who have no template to learn from."""

from __future__ import annotations

from dataclasses import replace

from ...errors import ConstraintError, brief
from ...templates.thinking import Thinking
from ..structural_tag.notations import NOTATIONS, PYTHONIC, Notation
from .formats import Either, Format, Piece, Pieces, Prose, Slot

_NAME, _QUOTED, _ARGUMENTS, _GAP = Slot.NAME, Slot.QUOTED_NAME, Slot.ARGUMENTS, Slot.GAP
_BREAK = Either("\n", "")


def _marked(
    trigger: str,
    *call: Piece,
    inside: tuple[Piece, ...] | None = None,
    closing: Pieces = (),
    separator: Pieces = (_GAP,),
    notation: Notation | None = None,
    thinking: Thinking | None = Thinking(),  # noqa: B008
) -> Format:
    """With `inside`, the trigger opens a block of calls. Otherwise it begins each call."""
    return Format(
        triggers=(trigger,),
        opening=(_GAP,) if inside is None else (_GAP, trigger, *inside),
        call=(trigger, *call) if inside is None else call,
        separator=separator,
        closing=(*closing, _GAP),
        notation=notation,
        thinking=thinking,
    )


def _invokes(block: str, tag: str, notation: str) -> Format:
    return _marked(
        f"<{block}>",
        *(f'<{tag} name="', _NAME, '">', _ARGUMENTS, f"</{tag}>"),
        inside=(_BREAK,),
        closing=(_BREAK, f"</{block}>"),
        notation=NOTATIONS[notation],
    )


def _functions(tag: str, notation: Notation, thinking: Thinking) -> Format:
    call = (_BREAK, "<function=", _NAME, ">", _ARGUMENTS, "</function>", _BREAK, f"</{tag}>")
    return _marked(f"<{tag}>", *call, notation=notation, thinking=thinking)


def _deepseek(*call: Piece) -> Format:
    return _marked(
        "<｜tool▁calls▁begin｜>",
        *("<｜tool▁call▁begin｜>", *call, "<｜tool▁call▁end｜>"),
        inside=(),
        closing=("<｜tool▁calls▁end｜>",),
    )


_HERMES = Format(
    triggers=("<tool_call>",),
    prose=Prose.AROUND,
    call=(
        *("<tool_call>", _BREAK, '{"name": ', _QUOTED, ', "arguments": ', _ARGUMENTS),
        *("}", _BREAK, "</tool_call>"),
    ),
    separator=(_BREAK,),
    thinking=Thinking(),
)
_MISTRAL_THINKING = Thinking("[THINK]", "[/THINK]")
_RECIPIENT = (" to=functions.", _NAME)
_NEXT_MESSAGE = "<|end|><|start|>assistant"
_FINAL = "<|channel|>final<|message|>"
_MINIMAX = NOTATIONS["minimax_m3_xml"].string_end
_RESPONSE = "<|open|>response<|sep|>", "<|close|>response<|sep|>"
_END_OF_MESSAGE = Either("", "<|close|>message<|sep|>")
_PYTHON_CALL = (_NAME, "(", _ARGUMENTS, ")")

FAMILIES = {
    "hermes": _HERMES,
    "llama3": Format(
        triggers=("<|python_tag|>",),
        prose=Prose.INSTEAD,
        lookalike="{",
        opening=(Either("<|python_tag|>", ""),),
        call=(
            Either('{"name": ', '{"type": "function", "name": '),
            *(_QUOTED, ', "parameters": ', _ARGUMENTS, "}"),
        ),
        separator=(Either("; ", ";", "\n", ""),),
    ),
    "mistral": Format(
        triggers=("[TOOL_CALLS]",),
        opening=("[TOOL_CALLS]", Either(" [", "[")),
        call=(
            *('{"name": ', _QUOTED, ', "arguments": ', _ARGUMENTS),
            *(Either("", (', "id": "', Slot.NINE_CHARACTER_ID, '"')), "}"),
        ),
        separator=(", ",),
        closing=("]",),
        thinking=_MISTRAL_THINKING,
    ),
    "mistral-v11": Format(
        triggers=("[TOOL_CALLS]",),
        call=(
            *("[TOOL_CALLS]", _NAME, Either("", ("[CALL_ID]", Slot.NINE_CHARACTER_ID))),
            *("[ARGS]", _ARGUMENTS),
        ),
        thinking=_MISTRAL_THINKING,
    ),
    "qwen": _HERMES,
    "qwen3-coder": _functions(
        "tool_call", replace(NOTATIONS["qwen_xml"], python_words=True), Thinking()
    ),
    "seed-oss": _functions(
        "seed:tool_call",
        replace(NOTATIONS["qwen_xml"], python_values=True, strings_on_own_line=False),
        Thinking("<seed:think>", "</seed:think>"),
    ),
    "deepseek-v3": _deepseek("function<｜tool▁sep｜>", _NAME, "\n```json\n", _ARGUMENTS, "\n```"),
    "deepseek-v3.1": _deepseek(_NAME, "<｜tool▁sep｜>", _ARGUMENTS),
    "deepseek-v3.2": _invokes("｜DSML｜function_calls", "｜DSML｜invoke", "deepseek_xml"),
    "deepseek-v4": _invokes("｜DSML｜tool_calls", "｜DSML｜invoke", "deepseek_xml"),
    "glm": _marked("<tool_call>", _NAME, _ARGUMENTS, "</tool_call>", notation=NOTATIONS["glm_xml"]),
    "kimi-k2": _marked(
        "<|tool_calls_section_begin|>",
        *("<|tool_call_begin|>functions.", _NAME, ":", Slot.NUMBER),
        *("<|tool_call_argument_begin|>", _ARGUMENTS, "<|tool_call_end|>"),
        inside=(),
        separator=(),
        closing=("<|tool_calls_section_end|>",),
    ),
    "kimi-k3": Format(
        triggers=(_RESPONSE[1],),
        opening=(Either(_RESPONSE[0], ""), f"{_RESPONSE[1]}<|open|>tools<|sep|>"),
        call=(
            *('<|open|>call tool="', _NAME, '" index="', Slot.NUMBER, '"<|sep|>'),
            *(_ARGUMENTS, "<|close|>call<|sep|>"),
        ),
        closing=("<|close|>tools<|sep|>", _END_OF_MESSAGE),
        notation=NOTATIONS["kimi_k3_xml"],
        before_text=(Either(_RESPONSE[0], ""),),
        after_text=(Either((_RESPONSE[1], _END_OF_MESSAGE), ""),),
        bridge=(f"{_RESPONSE[1]}<|open|>tools<|sep|>",),
        thinking=Thinking("<|open|>think<|sep|>", "<|close|>think<|sep|>", _RESPONSE[0]),
    ),
    "minimax-m2": _invokes("minimax:tool_call", "invoke", "minimax_xml"),
    "minimax-m3": _marked(
        f"{_MINIMAX}<tool_call>",
        *(f'{_MINIMAX}<invoke name="', _NAME, '">', _ARGUMENTS, f"{_MINIMAX}</invoke>"),
        inside=(_BREAK,),
        closing=(_BREAK, f"{_MINIMAX}</tool_call>"),
        notation=NOTATIONS["minimax_m3_xml"],
        thinking=Thinking("<mm:think>", "</mm:think>"),
    ),
    "gemma4": replace(
        _marked(
            *("<|tool_call>", "call:", _NAME, _ARGUMENTS, "<tool_call|>"),
            separator=(),
            closing=(Either("", "<|tool_response>"),),
            notation=replace(NOTATIONS["gemma"], python_words=True),
            thinking=Thinking("<|channel>thought", "<channel|>"),
        ),
        sorts_keys=True,
    ),
    "harmony": Format(
        prose=Prose.INSTEAD,
        call=(
            Either((*_RECIPIENT, "<|channel|>commentary"), ("<|channel|>commentary", *_RECIPIENT)),
            Either(" json", " <|constrain|>json", " <|constrain|> json", "<|constrain|>json", ""),
            *("<|message|>", _ARGUMENTS),
        ),
        separator=(_NEXT_MESSAGE,),
        closing=(Either("", "<|call|>"),),
        before_text=(_FINAL,),
        thinking=Thinking("<|channel|>analysis<|message|>", _NEXT_MESSAGE, _FINAL),
    ),
    "command-r": Format(
        prose=Prose.INSTEAD,
        triggers=("<|END_RESPONSE|>",),
        opening=("<|START_ACTION|>[\n    ",),
        call=(
            *('{"tool_call_id": "', Slot.NUMBER, '", "tool_name": ', _QUOTED),
            *(', "parameters": ', _ARGUMENTS, "}"),
        ),
        separator=(",\n    ",),
        closing=("\n]<|END_ACTION|>",),
        before_text=("<|START_RESPONSE|>",),
        after_text=(Either("<|END_RESPONSE|>", ""),),
        thinking=Thinking("<|START_THINKING|>", "<|END_THINKING|>", "<|START_RESPONSE|>"),
    ),
    "pythonic": Format(
        prose=Prose.INSTEAD,
        lookalike="[",
        opening=("[",),
        call=_PYTHON_CALL,
        separator=(",", _GAP),
        closing=("]",),
        notation=PYTHONIC,
    ),
    "lfm2": _marked(
        *("<|tool_call_start|>", *_PYTHON_CALL),
        inside=("[",),
        separator=(",", _GAP),
        closing=("]<|tool_call_end|>",),
        notation=PYTHONIC,
    ),
}


def check_format(name: object, template: object) -> None:
    if not isinstance(name, str) or (name != "auto" and name not in FAMILIES):
        raise ConstraintError(
            f"format must be auto or one of {', '.join(FAMILIES)}, not {brief(name)}"
        )
    if template is not None and name not in ("hermes", "auto"):
        raise ConstraintError("give a format or a template, not both")
