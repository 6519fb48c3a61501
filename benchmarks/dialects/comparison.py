"""One random grammar, and what we and its engine say of texts that either of us would write."""

import random
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import maskwright as mw

from . import causes, grammars
from .readers import LLGuidance, Maskwright, RefusedError, XGrammar

BOTH_TAKE, BOTH_REJECT, UNEXPLAINED = "both take it", "both reject it", "unexplained"
_WALKS = 8
_LONGEST = 12


class Dialect(NamedTuple):
    draw: Callable
    make: Callable
    engine: Callable
    cause: Callable


DIALECTS = {
    "llguidance": Dialect(grammars.llguidance_lark, mw.lark, LLGuidance, causes.in_llguidance),
    "xgrammar": Dialect(
        grammars.xgrammar_lark, mw.lark, partial(XGrammar, notation="lark"), causes.in_xgrammar
    ),
    "ebnf": Dialect(
        grammars.xgrammar_ebnf, mw.gbnf, partial(XGrammar, notation="ebnf"), causes.in_ebnf
    ),
}


class Outcome(NamedTuple):
    source: str
    verdicts: Counter
    unexplained: list[str]
    is_compared: bool = True


def compare(name, seed):
    dialect, rng = DIALECTS[name], random.Random(seed)
    draft = dialect.draw(rng)
    try:
        engine = dialect.engine(draft.source)
    except RefusedError:
        return Outcome(draft.source, Counter(), [], is_compared=False)
    texts = _texts(rng, engine)
    try:
        ours = Maskwright(dialect.make, draft.source)
    except RefusedError as refusal:
        (error,) = refusal.args
        if isinstance(error, mw.UnsupportedError):
            return Outcome(draft.source, Counter({causes.REFUSED: 1}), [], is_compared=False)
        if not isinstance(error, mw.UnsatisfiableError):
            return Outcome(draft.source, Counter({UNEXPLAINED: 1}), [str(error)], is_compared=False)
        ours = None
    outcome = Outcome(draft.source, Counter(), [])
    for text in sorted(texts | (_texts(rng, ours) if ours else set())):
        we_take = bool(ours) and ours.accepts(text)
        if we_take == engine.accepts(text):
            verdict = BOTH_TAKE if we_take else BOTH_REJECT
        else:
            who = "only we take" if we_take else "only the engine takes"
            cause = dialect.cause(draft, text, we_take)
            cause = cause or causes.at_a_cap(draft, text, partial(_is_accounted_for, dialect))
            verdict = f"{who} it: {cause}" if cause else UNEXPLAINED
            outcome.unexplained.extend([] if cause else [f"{who} {text!r}"])
        outcome.verdicts[verdict] += 1
    return outcome


def _is_accounted_for(dialect, draft, text):
    try:
        ours, engine = Maskwright(dialect.make, draft.source), dialect.engine(draft.source)
    except RefusedError:
        return False
    we_take = ours.accepts(text)
    return we_take == engine.accepts(text) or dialect.cause(draft, text, we_take)


def _texts(rng, reader):
    """Walks through the reader's masks, and each with one character added, changed or cut."""
    texts = set()
    for _ in range(_WALKS):
        text = reader.walk(rng, grammars.ALPHABET, _LONGEST)
        at, other = rng.randint(0, len(text)), rng.choice(["", *grammars.ALPHABET])
        texts |= {text, text[:at] + other + text[at + rng.randint(0, 1) :]}
    return texts
