"""An Earley parser over bytes. A `Parse` is immutable, and stands for all parses of one text.

An item is a symbol, its state, and the parse at which it began. Every item can be completed, so a
text can be too if it has any, unless an array's items must be distinct: see `is_live`.
"""

from array import array
from collections import defaultdict
from functools import cache, cached_property

from maskwright.ir import nodes
from maskwright.ir.lexeme import Kind, Spelling

from .conditions import multiplied_out
from .expressions import decode, one_of
from .frames import Frame, Object, Rule
from .json_values import is_in_string, might_become
from .numbers import Number
from .quotes import pieces
from .terminals import Text, Tokens

_WHITE_SPACE = b" \t\r\n"
# Only for speed: a search ends sooner if it tries these first.
_PROMISING = b']}"19az'
_NOT_SPACE = _PROMISING + bytes(set(range(256)) - set(_PROMISING + _WHITE_SPACE))


def start_parse(program, alphabet, text_tokens):
    """The parse of the empty text. `program` has had its tokens resolved to ids."""

    def literals(*texts):
        return Text(one_of([text.decode() for text in texts]), Spelling.RAW, alphabet)

    def make(node):
        match node:
            case nodes.LexemeUse((code, least, most), max_tokens):
                kind, spelling, *code = array("I", code)
                if kind == Kind.NUMBER:
                    return Number(code, alphabet.ascii)
                expression = pieces(code) if kind == Kind.QUOTE else decode(code)
                return Text(expression, spelling, alphabet, least, most, max_tokens)
            case nodes.Literals(texts):
                return literals(*texts)
            case nodes.Tokens(ids, exclude=exclude):
                return Tokens(text_tokens - set(ids) if exclude else set(ids))
        return Object() if isinstance(node, nodes.Object) else Rule()

    # The chain added last matches the empty text, so EPSILON, which is -1, finds it.
    table = [*multiplied_out(program.nodes), nodes.Chain([])]
    symbols = list(map(make, table))
    for symbol, node in zip(symbols, table, strict=True):
        if isinstance(symbol, Rule):
            symbol.define(node, symbols)
        elif isinstance(symbol, Object):
            symbol.define(node, symbols, literals)

    frames = [symbol for symbol in symbols if isinstance(symbol, Frame)]
    while found := [f for f in frames if not f.productive and f.can_finish(f.start)]:
        for frame in found:
            frame.productive = True
    for frame in frames:
        frame.moves = cache(frame.moves)

    root = symbols[program.start]
    return Parse(b"", [(root, root.start, None)] if root.productive else [])


class Parse:
    def __init__(self, text, items, finished=()):
        """`finished` are terminals that a whole token has just matched, with their origins."""
        self.text = text
        self.is_complete = False
        self.terminals = []
        self._scanned = items
        self._waiting = defaultdict(list)
        self._matched_empty = set()
        self._queue = list(items)
        for symbol, origin in finished:
            self._finish(symbol, origin)
        seen = set()
        while self._queue:
            item = self._queue.pop()
            if item not in seen:
                seen.add(item)
                self._visit(item)

    def after_byte(self, byte):
        """None if no item takes the byte."""
        items = [
            (symbol, moved, origin)
            for symbol, state, origin in self.terminals
            if (moved := symbol.step(state, byte)) is not None
        ]
        return Parse(self.text + bytes([byte]), items) if items else None

    def after_token(self, token, spelled):
        """Joins what the token does as a whole to `spelled`, the parse after its bytes, if any."""
        whole = [
            (symbol, origin) for symbol, _, origin in self.terminals if token in symbol.whole_tokens
        ]
        items = [
            (symbol, state if isinstance(symbol, Frame) else symbol.after_token(state), origin)
            for symbol, state, origin in (spelled._scanned if spelled else ())
        ]
        return Parse((spelled or self).text, items, whole)

    def can_pause(self):
        return self.is_complete or any(
            symbol.can_pause(state) for symbol, state, _ in self.terminals
        )

    @cached_property
    def is_live(self):
        """While an item might repeat an earlier one, looks for a way to go on until none can."""
        if self.is_complete or not self.terminals:
            return self.is_complete
        if not self._might_repeat():
            return True
        if any(parse and parse.is_live for parse in map(self.after_byte, _NOT_SPACE)):
            return True
        for parse in filter(None, map(self.after_byte, _WHITE_SPACE)):
            # White space after which nothing new can come is optional, and changes no value.
            optional = set() < parse._next_bytes() <= self._next_bytes()
            if (is_in_string(self.text) or not optional) and parse.is_live:
                return True
        return False

    def _next_bytes(self):
        return {byte for byte in _NOT_SPACE if self.after_byte(byte)}

    def _might_repeat(self):
        open_symbols = {(symbol, origin) for symbol, _, origin in self.terminals}
        queue = list(open_symbols)
        while queue:
            symbol, origin = queue.pop()
            for frame, state, frame_origin, label in origin._waiting[symbol] if origin else ():
                if isinstance(frame, Rule) and state.items:
                    is_item, begun = label[1], self.text[len(origin.text) :]
                    if not is_item or any(might_become(begun, item) for item in state.items):
                        return True
                if (frame, frame_origin) not in open_symbols:
                    open_symbols.add((frame, frame_origin))
                    queue.append((frame, frame_origin))
        return False

    def _visit(self, item):
        symbol, state, origin = item
        if symbol.accepts(state):
            self._finish(symbol, origin)
        if not isinstance(symbol, Frame):
            self.terminals.append(item)
            return
        for child, label in symbol.moves(state):
            self._waiting[child].append((*item, label))
            self._queue.append((child, child.start, self))
            if child in self._matched_empty:
                self._advance(*item, label, b"")

    def _finish(self, symbol, origin):
        if origin is None:
            self.is_complete = True
            return
        if origin is self:
            self._matched_empty.add(symbol)
        for waiter in origin._waiting[symbol]:
            self._advance(*waiter, self.text[len(origin.text) :])

    def _advance(self, frame, state, origin, label, text):
        moved = frame.advance(state, label, text)
        if moved is not None:
            self._queue.append((frame, moved, origin))
