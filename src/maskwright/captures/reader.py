"""Keeps the tree of a text's spans up to date as the text grows.

The core gives the marks of the reading that it prefers, and says how many of them are settled.
Those enter the tree once. The others enter it for the time being, and are taken out again before
the next look.
"""

from __future__ import annotations

from .. import _core
from .json_members import MemberScanner
from .marks import MarkedGrammar
from .span import Span


class SpanReader:
    """Reads one text. Where the program has no captures, the text is trusted and not matched.

    With `generated`, a model wrote the text under this constraint. Each byte then has the work that
    its token had, and a token that was given by id may stand in it as any text.
    """

    def __init__(self, grammar: MarkedGrammar, *, is_json: bool, generated: bool) -> None:
        self._grammar = grammar
        self._is_json = is_json
        self._generated = generated
        self._may_loosen = generated
        self._data = bytearray()
        self._start(grammar.exact if grammar.captures else None)

    def _start(self, grammar: _core.Grammar | None) -> None:
        self._marks = None if grammar is None else _core.MarkReader(grammar)
        self._root = Span(self._data, None, "text", 0, 0, is_json=self._is_json)
        self._open = self._root
        """The innermost span that the marks so far leave open."""
        self._settled = 0
        self._unsettled: list[tuple[Span, bool]] = []
        """The spans that unsettled marks touched, each with whether its mark closed it."""
        self._scanning: list[MemberScanner] = [MemberScanner(self._root)] if self._is_json else []
        self._scanning_for_now: list[MemberScanner] = []
        # By mark and offset, so that a value is scanned once however often it is put in the tree.
        self._scanners: dict[tuple[int, int], MemberScanner] = {}

    def feed(self, data: bytes) -> bool:
        """Adds bytes, which may end within a character. False if the text no longer fits."""
        self._data += data
        return self._read(data) or self._loosen()

    def spans(self, *, whole: bool = False, members: bool = True) -> Span | None:
        """The root of the tree, which later calls change in place. None if the text does not fit.

        `whole` says that the text has ended. `members=False` does not look into JSON values.
        """
        if self._marks is not None:
            found = self._marks.marks(whole, self._settled)
            if found is None:
                return self.spans(whole=whole, members=members) if self._loosen() else None
            self._take_marks(*found)
        if whole:
            self._root.end, self._root.is_finished = len(self._data), True
        if members:
            self._scanning = [scanner for scanner in self._scanning if not scanner.scan()]
            for scanner in self._scanning_for_now:
                scanner.scan()
        return self._root

    def _read(self, data: bytes) -> bool:
        if self._marks is None:
            return True
        if not self._generated:
            return self._marks.read(data)
        return all(self._marks.read(data[at : at + 1]) for at in range(len(data)))

    def _loosen(self) -> bool:
        """Starts again under the loose grammar, if there is one that has not been tried."""
        if not self._may_loosen or self._grammar.loose is None:
            return False
        self._may_loosen = False
        self._start(self._grammar.loose)
        return self._read(bytes(self._data))

    def _take_marks(self, marks: list[tuple[int, int]], settled: int) -> None:
        self._undo_unsettled()
        for mark, offset in marks:
            is_settled = self._settled < settled
            self._settled += is_settled
            closes = mark % 2 == 1
            if closes:
                span = self._open
                span.end, span.is_finished = offset, is_settled
                self._open = span.parent or self._root
            else:
                span = self._open = self._open_span(mark, offset, is_settled)
            if not is_settled:
                self._unsettled.append((span, closes))

    def _open_span(self, mark: int, offset: int, is_settled: bool) -> Span:
        capture, parent = self._grammar.captures[mark // 2], self._open
        label = len(parent.children) if capture.label is None else capture.label
        if capture.name == "field" and capture.label is None:
            label = parent.children[-1].text  # A key that no schema lists is captured before it.
        span = Span(self._data, parent, capture.name, label, offset, is_json=capture.is_json)
        if capture.is_json:
            scanner = self._scanners.setdefault((mark, offset), MemberScanner(span))
            (self._scanning if is_settled else self._scanning_for_now).append(scanner)
            span = scanner.span
            span.parent, span.label = parent, label
        span.is_certain = is_settled
        parent.children.append(span)
        return span

    def _undo_unsettled(self) -> None:
        self._scanning_for_now.clear()
        while self._unsettled:
            span, closed = self._unsettled.pop()
            if closed:
                span.end, self._open = None, span
            else:
                self._open = span.parent or self._root
                self._open.children.pop()
