"""A quote's lexeme as a plain list of its texts."""

from .expressions import one_of

_MAY_START, _MAY_END = 1 << 21, 1 << 22


def pieces(code):
    """The nodes of an expression."""
    text = "".join(chr(word % _MAY_START) for word in code)
    starts = [at for at, word in enumerate(code) if word & _MAY_START]
    ends = [at + 1 for at, word in enumerate(code) if word & _MAY_END]
    return one_of(sorted({text[start:end] for start in starts for end in ends if start < end}))
