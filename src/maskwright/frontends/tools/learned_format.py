"""Finds how a template writes tool calls, from where the words of made-up calls end up."""

from __future__ import annotations

import re
from dataclasses import replace

from ...errors import UnsupportedError
from ...templates.markup import MARKER, first_marker, trimmed
from ...templates.replies import IDS, NAMES, TEXT, THINKING_OFF, THINKING_ON, Replies
from ...templates.thinking import learn_thinking
from .families import FAMILIES
from .formats import Either, Format, Piece, Pieces, Prose, Slot
from .learned_notation import KEY, OTHER_KEY, VALUE, learn_arguments

_ARGUMENTS, _NUMBER = "Zarguments", "Znumber"
_WORDS = re.compile(f'("{NAMES[0]}"|{NAMES[0]}|{IDS[0]}|{_ARGUMENTS}|{_NUMBER})')
_DIGITS = re.compile(r"\b\d+\b")


def refusal(cause: str) -> UnsupportedError:
    return UnsupportedError(f"{cause}; name a format, or use a structural tag", "template")


def learn_format(replies: Replies) -> Format:
    if not replies.writes_calls:
        error = replies.sandbox.last_error
        raise refusal("it writes no tool calls" + (f" (it said: {error})" if error else ""))
    return _Learner(replies).format()


class _Learner:
    def __init__(self, replies: Replies) -> None:
        arguments = learn_arguments(replies)
        if arguments is None:
            raise refusal("its arguments are not JSON, XML tags, Python or in Gemma's style")
        self._replies = replies
        self._arguments = arguments
        self._thinking = learn_thinking(replies)
        longer = [f"{each}Z" for each in IDS]
        takes_any_id = longer[0] in replies.reply(calls=[{}], ids=longer)
        self._id = Slot.ID if takes_any_id else Slot.NINE_CHARACTER_ID

    def format(self) -> Format:
        replies = self._replies
        one, three = self._stretches(1), self._stretches(3)
        if one is None:
            raise refusal("it does not write a call's name beside its arguments")
        opening, call, closing = one
        separator, closings = None, [closing]
        if three is not None:
            separator = three[2]
            closings.insert(0, three[-1])
            if call != three[3]:
                call = _DIGITS.sub(_NUMBER, call)
            if separator != three[4]:
                opening, separator = (_DIGITS.sub(_NUMBER, each) for each in (opening, separator))
        # Some templates write an empty text, and leave out one that is None.
        other = (self._stretches(1, None) or [opening])[0]
        openings = [opening] if _NUMBER in opening or "None" in other else [opening, other]
        in_order = replies.reply(calls=[{OTHER_KEY: VALUE, KEY: VALUE}])
        form = Format(
            lead=self._empty_thinking(),
            opening=(Either(*map(self._opening, dict.fromkeys(openings))),),
            call=self._pieces(call),
            separator=None if separator is None else self._pieces(separator),
            closing=(Either(*map(self._ending, dict.fromkeys(closings))),),
            notation=self._arguments.notation,
            sorts_keys=in_order.find(KEY) < in_order.find(OTHER_KEY),
            thinking=self._thinking,
        )
        harmony = FAMILIES["harmony"]
        if opening == " to=functions." and call.startswith(f"{NAMES[0]}<|channel|>commentary"):
            # These models also write the channel first, which their templates never do.
            return harmony if separator else replace(harmony, separator=None)
        return self._with_prose(form, self._past_thinking(opening))

    def _stretches(self, count: int, text: str | None = "") -> list[str] | None:
        """A reply with that many calls, cut into what comes before the first, a call from its
        name or id on, what follows that, and so on. Each call is made to look like the first."""
        reply = self._replies.reply(text, [{KEY: VALUE}] * count)
        reply = re.sub(self._arguments.pattern, _ARGUMENTS, reply)
        stretches = []
        for name, id in zip(NAMES[:count], IDS, strict=False):
            words = list(re.finditer(f'"{name}"|{name}|{id}', reply))
            at = reply.find(_ARGUMENTS)
            if at < 0 or not any(name in word[0] for word in words):
                return None
            start, end = min(at, words[0].start()), max(at + len(_ARGUMENTS), words[-1].end())
            call = reply[start:end].replace(name, NAMES[0]).replace(id, IDS[0])
            stretches += [reply[:start], call]
            reply = reply[end:]
        return [*stretches, reply]

    def _pieces(self, text: str) -> Pieces:
        slots = {IDS[0]: self._id, _ARGUMENTS: Slot.ARGUMENTS, _NUMBER: Slot.NUMBER}
        pieces: list[Piece] = []
        is_named = False
        for part in filter(None, _WORDS.split(text)):
            if part.strip('"') != NAMES[0]:
                pieces.append(slots.get(part, part))
            elif is_named:
                pieces += [Slot.NAME_AGAIN] if part == NAMES[0] else ['"', Slot.NAME_AGAIN, '"']
            else:
                pieces.append(Slot.NAME if part == NAMES[0] else Slot.QUOTED_NAME)
                is_named = True
        return tuple(pieces)

    def _past_thinking(self, text: str) -> str:
        if self._thinking is not None:
            for marker in self._thinking.start.strip(), self._thinking.end:
                if text.lstrip().startswith(marker):
                    text = text.lstrip().removeprefix(marker)
        return trimmed(text)

    def _opening(self, text: str) -> Pieces:
        text = self._past_thinking(text)
        pieces = self._pieces(text)
        if self._prompt_opens_text(wrapper := self._before_text()) and text.startswith(wrapper):
            pieces = (Either(wrapper, ""), *self._pieces(text.removeprefix(wrapper)))
        return pieces if text[:1] in ("", " ") else (Slot.GAP, *pieces)

    def _ending(self, text: str) -> Pieces:
        needed, optional = self._replies.without_end(text)
        return (*self._pieces(needed), Either("", optional) if optional else Slot.GAP)

    def _before_text(self) -> str:
        before, found, _ = self._replies.reply(TEXT).partition(TEXT)
        return self._past_thinking(before) if found else ""

    def _prompt_opens_text(self, wrapper: str) -> bool:
        return bool(wrapper) and self._replies.prompt(**THINKING_OFF).endswith(wrapper)

    def _with_prose(self, form: Format, opening: str) -> Format:
        replies, wrapper = self._replies, self._before_text()
        before, found, bridge = (self._stretches(1, TEXT) or [""])[0].partition(TEXT)
        has_bridge = bool(found and bridge.strip()) and self._past_thinking(before) == wrapper
        bridge = _DIGITS.sub(_NUMBER, bridge) if _NUMBER in opening else bridge
        if wrapper:
            tail = replies.reply(TEXT).partition(TEXT)[2]
            needed, _ = replies.without_end(tail)
            triggers = [first_marker(each) for each in (needed, bridge * has_bridge)]
            return replace(
                form,
                prose=Prose.BEFORE if has_bridge else Prose.INSTEAD,
                triggers=tuple(filter(None, triggers)),
                before_text=(Either(wrapper, "") if self._prompt_opens_text(wrapper) else wrapper,),
                after_text=(Either(self._ending(tail), ""),),
                bridge=self._pieces(bridge.lstrip()),
            )
        if not opening:
            raise refusal("nothing in it tells a call from a text")
        if opening[0] in "{[" and not MARKER.match(opening):
            return replace(form, prose=Prose.INSTEAD, lookalike=opening[0])
        bridge = bridge.lstrip() if has_bridge else opening.lstrip()
        triggers = [first_marker(each.partition(_NUMBER)[0]) for each in (opening, bridge)]
        return replace(form, triggers=tuple(triggers), bridge=self._pieces(bridge))

    def _empty_thinking(self) -> Pieces:
        """A reply with no thinking may have an empty section, or close that of the prompt."""
        thinking, replies = self._thinking, self._replies
        if thinking is None or thinking.end != first_marker(thinking.end):
            return ()
        start: Piece = Either((thinking.start, Slot.GAP))
        is_opened = thinking.is_open_after(replies.prompt(**THINKING_ON))
        if is_opened or replies.reply(TEXT).lstrip().startswith(thinking.end):
            start = Either(start, "")
        return (Either("", (Slot.GAP, start, thinking.end, Slot.GAP)),)
