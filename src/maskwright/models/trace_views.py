"""A trace as a table for the terminal, and as HTML. In both, the model's text stays text."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from html import escape
from itertools import pairwise

from .token_labels import visible
from .trace_steps import TracedField, TracedText, TraceStep

_HEADINGS = ("token", "probability", "removed", "why", "the model wanted")
_BAR_WIDTH = 10

# Every rule is scoped, and the colours are its own, since it may stand in someone's notebook.
_STYLE = """
.mw-trace{font:14px/1.5 system-ui,sans-serif;color:#1f2328;background:#fff;padding:16px;
 max-width:860px;margin:auto;text-align:left}
.mw-trace p{margin:8px 0;color:#57606a}
.mw-trace .mw-answer{line-height:2.1;font-size:16px}
.mw-trace .mw-token{font-family:ui-monospace,monospace;white-space:pre-wrap;unicode-bidi:isolate;
 display:inline-block;line-height:1.4;overflow-wrap:anywhere;color:#1f2328;padding:0 2px;
 margin-right:3px;border-radius:3px;box-shadow:0 0 0 1px #d0d7de}
.mw-trace .mw-forced{border-bottom:3px dotted #57606a}
.mw-trace .mw-budget{border-bottom:3px solid #0550ae}
.mw-trace .mw-table{overflow-x:auto}
.mw-trace table{border-collapse:collapse;width:100%;margin-top:12px;font-size:inherit}
.mw-trace th,.mw-trace td{padding:4px 10px;border-bottom:1px solid #d8dee4;text-align:left;
 color:#1f2328;background:#fff;white-space:nowrap}
.mw-trace td:first-child .mw-token{white-space:pre}
.mw-trace td:last-child{white-space:normal}
.mw-trace .mw-number{text-align:right;font-variant-numeric:tabular-nums}
.mw-trace .mw-bar{display:inline-block;width:80px;height:8px;margin-left:8px;background:#eaeef2}
.mw-trace .mw-bar span{display:block;height:100%;background:#f0783c}
.mw-trace .mw-fields{display:flex;flex-wrap:wrap;gap:0 20px;align-items:flex-start}
.mw-trace .mw-fields>*{flex:1 1 320px;min-width:0}
.mw-trace .mw-fields td{white-space:normal;overflow-wrap:anywhere}
.mw-trace .mw-fields td.mw-number{white-space:nowrap}
.mw-trace .mw-fields .mw-bar span{background:#1a7f37}
.mw-trace .mw-source{white-space:pre-wrap;overflow-wrap:anywhere;margin-top:12px;padding:8px 10px;
 background:#f6f8fa;max-height:420px;overflow-y:auto;unicode-bidi:plaintext}
.mw-trace mark{background:#aceebb;color:#1f2328}
.mw-trace .mw-wanted{margin-right:12px;white-space:nowrap}
"""


def as_table(trace: TracedText) -> str:
    rows = [_HEADINGS] + [
        (
            _spaced(step.text),
            _percent(step.probability).rjust(6),
            f"{_percent(step.removed):>6} {'█' * round(step.removed * _BAR_WIDTH)}",
            _why(step),
            "  ".join(f"{_spaced(text)} {_percent(share)}" for text, share in step.wanted),
        )
        for step in trace.steps
    ]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]
    summary = [_summary(trace)] + [
        f"{_percent(field.probability):>6}  {visible(f'{field.pointer}  {field.text}')}"
        for field in trace.fields
        if field.pointer
    ]
    return "\n".join([*map(visible, trace.text.split("\n")), "", *lines, "", *summary])


def as_page(trace: TracedText) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Maskwright trace</title></head>\n<body>{as_fragment(trace)}</body></html>\n"
    )


def as_fragment(trace: TracedText) -> str:
    answer = "".join(map(_step_chip, trace.steps))
    headings = "".join(
        f'<th class="mw-number">{heading}</th>' if column in (1, 2) else f"<th>{heading}</th>"
        for column, heading in enumerate(_HEADINGS)
    )
    rows = "\n".join(map(_html_row, trace.steps))
    # Notebooks would otherwise read the text between two dollar signs as mathematics.
    return (
        f'<style>{_STYLE}</style><div class="mw-trace tex2jax_ignore mathjax_ignore">\n'
        f'<div class="mw-answer">{answer}</div>\n'
        f"{_fields(trace)}<p>{_summary(trace)}</p>\n"
        f"<p>The darker a token, the more of the model's probability was removed there. "
        f"{_chip('forced', 'mw-forced')} by the constraint; "
        f"{_chip('budget', 'mw-budget')} picked to finish in time.</p>\n"
        f'<div class="mw-table"><table><tr>{headings}</tr>\n{rows}</table></div></div>'
    )


def _fields(trace: TracedText) -> str:
    """Each field's confidence, beside the source."""
    if trace.source is None and not any(field.pointer for field in trace.fields):
        return ""
    rows = "".join(
        f"<tr><td>{escape(field.pointer)}</td><td>{escape(field.text)}"
        f"{' ' + _chip('budget', 'mw-budget') if field.budget_changed else ''}</td>"
        f'<td class="mw-number">{_bar(field.probability)}</td></tr>'
        for field in trace.fields
    )
    headings = '<th>field</th><th>value</th><th class="mw-number">confidence</th>'
    source = ""
    if trace.source is not None:
        source = f'<div class="mw-source">{_marked(trace.source, trace.fields)}</div>'
    return f'<div class="mw-fields">{source}<table><tr>{headings}</tr>{rows}</table></div>\n'


def _marked(source: str, fields: Sequence[TracedField]) -> str:
    """Quotes may overlap, so the source is cut wherever one begins or ends."""
    placed = [(field, *field.place) for field in fields if field.place]
    cuts = sorted({0, len(source), *(cut for _, *place in placed for cut in place)})
    pieces = []
    for start, end in pairwise(cuts):
        tip = ", ".join(
            f"{field.pointer} {_percent(field.probability)}".lstrip()
            for field, first, last in placed
            if first <= start < last
        )
        text = escape(source[start:end])
        pieces.append(f'<mark title="{escape(tip)}">{text}</mark>' if tip else text)
    return "".join(pieces)


def _bar(share: float) -> str:
    bar = f'<span class="mw-bar"><span style="width:{share:.0%}"></span></span>'
    return escape(_percent(share)) + bar


def _html_row(step: TraceStep) -> str:
    wanted = " ".join(
        f'<span class="mw-wanted">{_chip(text)} {escape(_percent(share))}</span>'
        for text, share in step.wanted
    )
    return (
        f"<tr><td>{_step_chip(step)}</td>"
        f'<td class="mw-number">{escape(_percent(step.probability))}</td>'
        f'<td class="mw-number">{_bar(step.removed)}</td>'
        f"<td>{_why(step)}</td><td>{wanted}</td></tr>"
    )


def _step_chip(step: TraceStep) -> str:
    tip = escape(f"token {step.token}: {_percent(step.removed)} removed")
    attributes = f' title="{tip}" style="background:rgba(240,120,60,{0.75 * step.removed:.2f})"'
    return _chip(step.text, f"mw-{_why(step)}" if _why(step) else "", attributes)


def _chip(text: str, kind: str = "", attributes: str = "") -> str:
    return f'<span class="mw-token {kind}"{attributes}>{escape(_spaced(text))}</span>'


def _summary(trace: TracedText) -> str:
    steps = trace.steps
    overruled = sum(step.removed > 0.5 for step in steps)
    forced = sum(step.forced for step in steps)
    driven = sum(step.budget_driven for step in steps)
    return (
        f"Tokens: {len(steps)}. Over half of the probability removed: {overruled}. "
        f"Forced: {forced}. Driven by the budget: {driven}."
        + (" The answer was cut off." if trace.cut_off else "")
    )


def _why(step: TraceStep) -> str:
    return "budget" if step.budget_driven else "forced" if step.forced else ""


def _spaced(label: str) -> str:
    return label.replace(" ", "␣")


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _width(text: str) -> int:
    """Columns in a terminal."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me")
    )
