"""Runs any network that transformers can generate with, whatever its cache holds.

Such a cache can be copied and have its rows reordered, but not be cut or merged. So rows that begin
together stay a cohort, and each pass feeds a cohort as many tokens as its row that is least ahead
has to give. A beginning that prompts share is run alone and kept, and cohorts start from copies of
it. To go back is to run again from the longest such beginning.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence

import torch

from ..base import MOST_LOGITS, Media, Read, Session, common_length
from ..logits import Logits
from ..snapshots import MOST_SNAPSHOTS, WORTH_A_SNAPSHOT, Snapshots
from .network import Network
from .padded import ImageBatch, Line, PaddedBatch

# Newcomers wait this many passes for company, or every row would end up a cohort of its own.
_PATIENCE = 16
# A recurrent network takes what follows a kept state a token at a time, at about this cost.
_TOKENS_FOR_A_PASS = 16
_LOOK_AHEAD_ROWS = 16

_Place = tuple[PaddedBatch, int]


class CohortEngine:
    def __init__(self, network: Network, cache_bytes: int) -> None:
        self._network = network
        self._saved: Snapshots[PaddedBatch] = Snapshots(cache_bytes)
        self._recent: deque[Line] = deque(maxlen=MOST_SNAPSHOTS)
        self._live: list[PaddedBatch] = []
        self._waited = 0
        self._is_recurrent = False

    def clear(self) -> None:
        self._live = []
        self._saved.clear()

    def end_row(self) -> None:
        pass

    def rest(self) -> None:
        self._live = []

    @torch.inference_mode()
    def read(self, reads: Sequence[Read], held: Sequence[Session]) -> list[Logits | None]:
        lines = [self._line(read.session) for read in reads]
        wanted = dict(zip(lines, (read.session for read in reads), strict=True))
        newcomers = self._advance(wanted, [self._line(session) for session in held])
        self._waited += 1
        if not newcomers or 2 * len(newcomers) >= len(wanted) or self._waited > _PATIENCE:
            self._waited = 0
            self._begin([wanted[line] for line in newcomers])
        return self._answer(reads, lines)

    def _line(self, session: Session) -> Line:
        if self._network.is_encoder_decoder:
            return Line(session.prompt.tokens, self._network.decoder_start() + session.written)
        return Line(session.prompt.media, session.tokens)

    def _advance(self, wanted: dict[Line, Session], held: Sequence[Line]) -> list[Line]:
        """Moves the cohorts on towards the wanted lines, and gives those that none leads to."""
        staying = {place[0] for line in held if (place := _nearest(line, self._live))}
        moving: dict[PaddedBatch, list[tuple[int, Line]]] = defaultdict(list)
        newcomers = []
        for line, session in wanted.items():
            place = _nearest(line, self._live)
            if place is None or not self._is_within_reach(place, line, len(session.written)):
                newcomers.append(line)
            elif place[0].lines[place[1]] == line:
                staying.add(place[0])
            else:
                moving[place[0]].append((place[1], line))
        self._live = [batch for batch in self._live if batch in staying]
        for batch, members in moving.items():
            self._branch(batch, members, keeps=batch in staying)
        return newcomers

    def _is_within_reach(self, place: _Place, line: Line, written: int) -> bool:
        known = len(place[0].lines[place[1]].tokens)
        missing = len(line.tokens) - known
        return missing <= written or self._is_worth_resuming(known, missing)

    def _is_worth_resuming(self, known: int, missing: int) -> bool:
        return known >= max(WORTH_A_SNAPSHOT, self._is_recurrent * missing * _TOKENS_FOR_A_PASS)

    def _branch(self, batch: PaddedBatch, members: list[tuple[int, Line]], *, keeps: bool) -> None:
        groups = [members] if batch.takes_rows else [[member] for member in members]
        for group in groups:
            cohort = batch.copy() if keeps or group is not groups[-1] else batch
            rests = [line.tokens[len(batch.lines[row].tokens) :] for row, line in group]
            count = min(map(len, rests))
            cohort.select([row for row, _ in group])
            cohort.advance([rest[:count] for rest in rests])
            self._live.append(cohort)

    def _begin(self, newcomers: Sequence[Session]) -> None:
        openings = dict.fromkeys(self._opening(session) for session in newcomers)
        lines = []
        for line in openings:
            if isinstance(line.context, Media):
                self._live.append(ImageBatch(self._network, line.context, line.tokens))
            elif self._network.cache_name is None:
                self._run([line])
            else:
                lines.append(line)
        if lines and (start := self._shared_start(lines)):
            self._branch(start, [(0, line) for line in lines], keeps=True)
        elif lines:
            self._run(lines)

    def _opening(self, session: Session) -> Line:
        """What the first pass takes. A decoder of its own cannot be padded, nor images extended."""
        is_apart = self._network.is_encoder_decoder or session.prompt.media is not None
        return self._line(Session(session.prompt) if is_apart else session)

    def _shared_start(self, lines: Sequence[Line]) -> PaddedBatch | None:
        """The state after the beginning that all these lines have, if it pays to keep one."""
        if self._network.is_encoder_decoder:
            return None
        first, longest = lines[0].tokens[:-1], max(len(line.tokens) for line in lines)
        shared = min(common_length(first, line.tokens[:-1]) for line in lines)
        if len(lines) == 1:
            shared = max((common_length(first, line.tokens) for line in self._recent), default=0)
        self._recent.append(lines[0])
        start, known = None, 0
        if place := _nearest(Line(None, first[:shared]), list(self._saved)):
            start, known = place[0], len(place[0].lines[0].tokens)
            self._saved.use(start)
        if shared >= known + WORTH_A_SNAPSHOT and self._pays(shared, longest, len(lines)):
            start, known = self._run([Line(None, first[:shared])]), shared
            self._saved.add(self._live.pop(), start.nbytes)
        return start if self._pays(known, longest, len(lines)) else None

    def _pays(self, known: int, longest: int, rows: int) -> bool:
        return known >= WORTH_A_SNAPSHOT and self._is_worth_resuming(known * rows, longest - known)

    def _run(self, lines: Sequence[Line]) -> PaddedBatch:
        batch = PaddedBatch(self._network, lines)
        self._is_recurrent = batch.is_recurrent
        self._live.append(batch)
        return batch

    def _answer(self, reads: Sequence[Read], lines: Sequence[Line]) -> list[Logits | None]:
        places = {
            line: (batch, row) for batch in self._live for row, line in enumerate(batch.lines)
        }
        found: list[Logits | None] = [None] * len(reads)
        looking: dict[_Place, list[int]] = defaultdict(list)
        rows = 0
        for index, (read, line) in enumerate(zip(reads, lines, strict=True)):
            if line not in places:
                continue
            batch, row = places[line]
            if not read.ahead:
                found[index] = self._network.logits(batch.logits[row : row + 1])
            elif rows < MOST_LOGITS:
                looking[batch, row].append(index)
                rows += read.rows
        for (batch, row), indexes in looking.items():
            longest = max(len(reads[index].ahead) for index in indexes)
            size = max(1, min(_LOOK_AHEAD_ROWS, MOST_LOGITS // longest)) if batch.takes_rows else 1
            for start in range(0, len(indexes), size):
                group = indexes[start : start + size]
                ahead = batch.look_ahead(row, [reads[index].ahead for index in group])
                for index, logits in zip(group, ahead, strict=True):
                    found[index] = self._network.logits(logits[reads[index].skip :].clone())
        return found


def _nearest(line: Line, batches: Sequence[PaddedBatch]) -> _Place | None:
    """The longest of the batches' lines that `line` begins with."""
    places = [
        (batch, row)
        for batch in batches
        for row, known in enumerate(batch.lines)
        if known.leads_to(line)
    ]
    return max(places, key=lambda place: len(place[0].lines[place[1]].tokens), default=None)
