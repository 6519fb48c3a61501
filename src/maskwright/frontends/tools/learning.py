"""Learns a format from a chat template, and trusts it only once it has read other calls back."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from ...errors import MaskwrightError
from ...limits import DEFAULT_LIMITS
from ...templates.replies import NAMES, Replies
from ...templates.sandbox import check_template, sandboxed
from ..combinators.allowance import Allowance
from .calls import Request, make_calls
from .definitions import DefinedTool
from .formats import Format
from .learned_format import learn_format, refusal

_CALLS: list[dict[str, Any]] = [
    {"text": 'a "b" <i>&\n  é', "count": -12, "items": ["x y", "z"], "inner": {"on": True}},
    {"text": "7", "count": 0},
    {},
]
_SCHEMA = {
    "properties": {
        "text": {"type": "string"},
        "count": {"type": "integer"},
        "items": {"type": "array", "items": {"type": "string"}},
        "inner": {"type": "object", "properties": {"on": {"type": "boolean"}}},
    }
}


def format_of(template: object) -> Format:
    return _learn(check_template(template))


@lru_cache(maxsize=32)
def _learn(template: str) -> Format:
    with sandboxed(template) as sandbox:
        replies = Replies(sandbox)
        form = learn_format(replies)
        _check(form, replies)
    return form


def _check(form: Format, replies: Replies) -> None:
    tools = {name: DefinedTool(name, _SCHEMA, "#") for name in NAMES}
    request = Request(tools, may_talk=False, parallel=True, extra_keys=False)
    trials = [[call] for call in _CALLS] + [_CALLS[:2]] * (form.separator is not None)
    try:
        constraint = make_calls(request, form, Allowance(DEFAULT_LIMITS))
        for calls in trials:
            text, _ = replies.without_end(replies.reply(calls=calls))
            read = [(call.name, call.arguments) for call in constraint.parse(text)]
            if read != list(zip(NAMES, calls, strict=False)):
                break
        else:
            return
        cause = f"{calls} came back as {[arguments for _, arguments in read]}"
    except MaskwrightError as error:
        cause = str(error)
    raise refusal(f"the calls that it writes cannot be read back ({cause})")
