"""Names the listed difference that a disagreement comes from.

A cause counts only if the disagreement goes once that cause is taken out of the grammar. Most
often we put control tokens around terminals, and search for a way to cut the text with them that
the engine takes.
"""

import json
import re
from contextlib import suppress
from heapq import heappop, heappush

import maskwright as mw

from .grammars import ANY_TEXT, Draft
from .readers import STOP, LLGuidance, Maskwright, RefusedError, XGrammar

REFUSED = "we refuse the grammar by name"
WHOLE_CHARACTER = "under max_tokens we let the last character be finished"
MARKER_AT_CAP = "at its cap a rule still needs its marker, but not in the engine"

GREED = "llguidance's terminals are greedy"
LAZY = "a lazy rule wins in llguidance alone"
IGNORED_AT_END = "llguidance takes ignored text at the end only where more could come"
LATE = "llguidance is late to end a lazy or capped rule after a greedy terminal"
EMPTY_LAZY = "llguidance lets a lazy rule that can be empty take more"
STOP_TAKEN_BACK = "llguidance takes a stop back"

NO_MARKER = "XGrammar lets any text end without its marker"
NO_GAP = "XGrammar ignores nothing after a dispatch's head or tail"
BLURRED = "XGrammar loses track of where a lazy or capped rule began"
OWN_MASK = "XGrammar's mask differs from its own accept_string"
TAG_IN_ANOTHER = "XGrammar misses a tag inside a longer one, or inside an excluded text"
BYTES = "XGrammar's TagDispatch may end inside a character"

_TERMINAL = re.compile("«([^»]*)»")
_MARKED = re.compile(r"«(marked[^»]*)»")
_CAP = re.compile(r"(?<=max_tokens=)\d+")
_CAP_BY_MARKER = re.compile(r"max_(?:tokens|chars)=\d+, (?=stop|suffix)")
_CLOSE, _GAP, _OPEN = STOP + 1, STOP + 2, STOP + 3
_MOST_STEPS = 20_000


def in_llguidance(draft, text, we_take):
    roomy = _with_room(draft, text)
    if_we_take = [
        (GREED, lambda: _with_ends_marked(draft, text)),
        (GREED, lambda: _in_pieces(draft, text)),
        (LAZY, lambda: _in_pieces(draft, text, each_apart=True)),
        (IGNORED_AT_END, lambda: _in_pieces(draft, text, each_apart=True, gap_at_end=True)),
        (WHOLE_CHARACTER, lambda: _in_pieces(roomy, text, each_apart=True, gap_at_end=True)),
    ]
    if_it_takes = [
        (LATE, lambda: not _in_pieces(draft, text, gap_at_end=True)),
        (IGNORED_AT_END, lambda: not _in_pieces(draft, text)),
        (EMPTY_LAZY, lambda: not _in_pieces(_without_empty_lazies(draft), text)),
        (LATE, lambda: not _with_ends_marked(draft, text)),
        (IGNORED_AT_END, lambda: _only_its_end_is_ignored(draft, text)),
    ]
    tests = if_we_take if we_take else if_it_takes
    return _first_that_holds([*tests, (STOP_TAKEN_BACK, lambda: _agree_on_suffixes(draft, text))])


def in_xgrammar(draft, text, we_take):
    # XGrammar knows "any text" by its spelling. A dispatch needs that, so there it stays.
    unknown = r"/[\x00-\uffff]*/"
    is_dispatch = draft.rules.startswith("start: tool* tail")
    respelled = draft.rules.replace(f"]: {ANY_TEXT}", f"]: {unknown}")
    no_dispatch = draft._replace(rules=draft.rules.replace(ANY_TEXT, unknown))
    strict = draft._replace(rules=respelled) if is_dispatch else no_dispatch
    has_gaps = we_take and is_dispatch and draft.ignored and re.search("[ \n]", text)
    return _first_that_holds(
        [
            (NO_MARKER, lambda: XGrammar(strict.source, "lark").accepts(text) == we_take),
            (NO_GAP, lambda: has_gaps and XGrammar(no_dispatch.source, "lark").accepts(text)),
            *_in_both_notations(strict, text, we_take, "lark"),
        ]
    )


def in_ebnf(draft, text, we_take):
    def agrees(rules, text):
        return XGrammar(draft._replace(rules=rules).source, "ebnf").accepts(text) == we_take

    # The tag "<" ends free text before it could hold "<a>", so that may as well be another text.
    apart = dispatch = re.search(r"TagDispatch.*", draft.rules)[0]
    tags = list(map(json.loads, re.findall(r'\(("[^"]+"), \w+\)', dispatch)))
    for written in re.findall('"[^"]+"', dispatch):
        if any(tag in json.loads(written)[:-1] for tag in tags):
            apart = apart.replace(written, '"unused"')
    in_ascii = re.sub(r"é|\\u00e9", "%", draft.rules), text.replace("é", "%").replace("É", "&")
    return _first_that_holds(
        [
            (TAG_IN_ANOTHER, lambda: agrees(draft.rules.replace(dispatch, apart), text)),
            *_in_both_notations(draft, text, we_take, "ebnf"),
            (BYTES, lambda: not we_take and agrees(*in_ascii)),
        ]
    )


def _in_both_notations(draft, text, we_take, notation):
    mark = "Token({})" if notation == "ebnf" else "<[{}]>"
    around = rf"({mark.format(_OPEN)} \1 {mark.format(_CLOSE)})"

    def takes(draft):
        marked = draft._replace(rules=_MARKED.sub(around, draft.rules))
        return _can_cut(XGrammar(marked.source, notation), text, [_OPEN, _CLOSE], [_OPEN])

    def takes_as_string():
        """A string has no tokens to count, so characters stand for them."""
        in_characters = draft.source.replace("max_tokens", "max_chars")
        return XGrammar(in_characters, notation).accepts_string(text)

    return [
        (BLURRED, lambda: takes(draft) == we_take),
        (WHOLE_CHARACTER, lambda: we_take and takes(_with_room(draft, text))),
        (OWN_MASK, lambda: takes_as_string() == we_take),
    ]


def at_a_cap(draft, text, judge):
    """`judge` compares us with the engine afresh, and gives a true value for no surprise."""
    uncapped = draft._replace(rules=_CAP_BY_MARKER.sub("", draft.rules))
    is_cause = uncapped != draft and judge(uncapped, text)
    return MARKER_AT_CAP if is_cause else None


def _first_that_holds(tests):
    for cause, test in tests:
        with suppress(RefusedError):
            if test():
                return cause
    return None


def _agree_on_suffixes(draft, text):
    source = draft.source.replace("[stop=", "[suffix=")
    return Maskwright(mw.lark, source).accepts(text) == LLGuidance(source).accepts(text) and (
        source != draft.source
    )


def _only_its_end_is_ignored(draft, text):
    cut = text.rstrip(" \n")
    is_gap = draft.ignored and LLGuidance(f"start: ({draft.ignored})+").accepts(text[len(cut) :])
    return is_gap and Maskwright(mw.lark, draft.source).accepts(cut)


def _with_room(draft, text):
    """One more token under each cap, if the text has a character of two bytes."""
    more = not text.isascii()
    return draft._replace(rules=_CAP.sub(lambda cap: str(int(cap[0]) + more), draft.rules))


def _without_empty_lazies(draft):
    def body(found):
        return '""' if LLGuidance(f"start: {found[0]}").accepts("") else found[0]

    return draft._replace(rules=re.sub(r"(?<=\[lazy\]: )/.*", body, draft.rules))


def _with_ends_marked(draft, text):
    """An empty terminal gets no mark, so the terminals on both sides of it remain rivals."""
    definitions = Draft(draft.rules.partition("\n")[2]).source

    def marked(found):
        may_be_empty = LLGuidance(f"start: {found[1]}\n{definitions}").accepts("")
        return f"(({found[1]} <[{_CLOSE}]>){'?' * may_be_empty})"

    if draft.ignored:
        raise RefusedError("ignored text could stand before a mark")
    engine = LLGuidance(draft._replace(rules=_TERMINAL.sub(marked, draft.rules)).source)
    return _can_cut(engine, text, [_CLOSE], [], most_in_a_row=1)


def _in_pieces(draft, text, each_apart=False, gap_at_end=False):
    """With `each_apart` a mark also says which terminal begins, so that none has a rival."""
    openers = {}

    def marked(found):
        opener = openers.setdefault(found[1] if each_apart else "", _OPEN + len(openers))
        return f"(gap <[{opener}]> {found[1]} <[{_CLOSE}]>)"

    count = "?" if "ignore_once" in draft.header else "*"
    gap = f"(<[{_GAP}]> {draft.ignored} <[{_CLOSE}]>){count}" if draft.ignored else ""
    rules = _TERMINAL.sub(marked, draft.rules).removeprefix("start")
    engine = LLGuidance(f"start: whole {'gap' * gap_at_end}\ngap: {gap}\nwhole{rules}")
    first = [*openers.values(), *[_GAP] * ("allow_initial_skip" in draft.header)]
    return _can_cut(engine, text, [*openers.values(), _GAP, _CLOSE], first)


def _can_cut(engine, text, marks, first_marks, most_in_a_row=12):
    """Whether the engine takes the text with some marks put into it. Fewer are tried first."""
    data = text.encode()
    pending = [(0, 0, engine.start(), 0, 0)]
    for step in range(_MOST_STEPS):
        if not pending:
            return False
        cost, _, matcher, at, in_a_row = heappop(pending)
        allowed = engine.allowed(matcher)
        if at == len(data) and allowed >> STOP & 1:
            return True
        options = (marks if at or in_a_row else first_marks) * (in_a_row < most_in_a_row)
        for token in [*options, *data[at : at + 1]]:
            if allowed >> token & 1:
                fork = engine.fork(matcher)
                engine.push(fork, token)
                after = (at + 1, 0) if token < STOP else (at, in_a_row + 1)
                heappush(pending, (cost + (token > STOP), (-step, token), fork, *after))
    raise RefusedError("the search is too long")
