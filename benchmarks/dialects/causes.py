"""Names the listed difference that a disagreement comes from.

A cause counts only if the engine itself comes round to our verdict once that cause is taken out of
the grammar. Maskwright is never asked.
"""

import re

from .grammars import ANY_TEXT
from .readers import STOP, LLGuidance, RefusedError, XGrammar

REFUSED = "we refuse the grammar by name"
GREED = "llguidance's terminals are greedy"
LAZY = "a lazy rule wins in llguidance alone"
NO_MARKER = "XGrammar lets any text end without its marker"

_TERMINAL = re.compile("«([^»]*)»")
_CLOSE, _GAP, _OPEN = STOP + 1, STOP + 2, STOP + 3


def in_llguidance(draft, text, we_take):
    if we_take and _takes_in_pieces(draft, text, each_apart=False):
        return GREED
    if we_take and _takes_in_pieces(draft, text, each_apart=True):
        return LAZY
    return None


def in_xgrammar(draft, text, we_take):
    unrecognised = draft.source.replace(ANY_TEXT, r"/[\x00-\uffff]*/")
    try:
        if XGrammar(unrecognised, "lark").accepts(text) == we_take:
            return NO_MARKER
    except RefusedError:
        pass
    return None


def in_ebnf(draft, text, we_take):
    return None


def _takes_in_pieces(draft, text, each_apart):
    """Whether llguidance takes the text when control tokens tell it where each terminal ends.

    With `each_apart` they also tell it which terminal begins, so that none has a rival.
    """
    openers = {}

    def marked(found):
        opener = openers.setdefault(found[1] if each_apart else "", _OPEN + len(openers))
        return f"(gap <[{opener}]> {found[1]} <[{_CLOSE}]>)"

    count = "?" if "ignore_once" in draft.header else "*"
    gap = f"(<[{_GAP}]> {draft.ignored} <[{_CLOSE}]>){count}" if draft.ignored else ""
    engine = LLGuidance(f"{_TERMINAL.sub(marked, draft.rules)}gap: {gap}\n")
    data = text.encode()
    may_begin_with_gap = "allow_initial_skip" in draft.header
    stack, steps = [(engine.start(), 0, 0)], 0
    while stack and (steps := steps + 1) < 20_000:
        matcher, at, idle = stack.pop()
        allowed = engine.allowed(matcher)
        if at == len(data) and allowed >> STOP & 1:
            return True
        marks = [*openers.values(), _CLOSE, *[_GAP] * (at > 0 or may_begin_with_gap)]
        for token in [*marks * (idle < 10), *data[at : at + 1]]:
            if allowed >> token & 1:
                fork = matcher.deep_copy()
                engine.push(fork, token)
                stack.append((fork, at + 1, 0) if token < STOP else (fork, at, idle + 1))
    return False
