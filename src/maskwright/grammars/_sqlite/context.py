"""The bits by which SQLite's rules are kept, and the moves that both halves of the syntax use."""

from __future__ import annotations

from ...frontends.scoped import Call, Do, Part, set_bits
from ...ir.scoped import (
    CALL_BITS,
    FIRST_MARK,
    FIRST_REFUSAL,
    KEEPS_NAME,
    SEES_BINDINGS,
    SEES_EXPORTS,
    SEES_OUTWARD,
    Op,
)

# What a result holds, so that its alias or number is not used where that could not stand.
HOLDS_AGGREGATE, HOLDS_WINDOW, MAY_BE_CORRELATED, HOLDS_INTEGER = (
    FIRST_MARK << at for at in range(4)
)
NO_AGGREGATE, NO_WINDOW, NO_CORRELATION, NO_INTEGER = (FIRST_REFUSAL << at for at in range(4))
MARKS = HOLDS_AGGREGATE | HOLDS_WINDOW | MAY_BE_CORRELATED | HOLDS_INTEGER
PLAIN = NO_AGGREGATE | NO_WINDOW
SIGHT = SEES_BINDINGS | SEES_OUTWARD
_CLAUSE = SIGHT | SEES_EXPORTS | KEEPS_NAME | PLAIN | NO_CORRELATION | NO_INTEGER

# These hold for the rule that sets them and for those that it calls.
IN_SUBQUERY, IN_DEFINITION, MAY_RECUR, NO_STRING = (1 << at for at in range(8, 12))
# These hold for one SELECT.
IS_GROUPED, HAS_WINDOW, RECURS, HAS_RIGHT_JOIN, HAS_MERGE, IS_NATURAL = (
    1 << at for at in range(20, 26)
)
# What the expression that has just ended is. ORDER BY takes an integer as a result's number, and
# SQLite's parser makes `x AND 0` a plain 0, with none of the aggregates of x.
IS_INTEGER, IS_ZERO = 1 << 26, 1 << 27
SHAPE = IS_INTEGER | IS_ZERO

# SQLite's parser has room for 100 symbols. A call's depth is how many lie under it there, and these
# leave room for what a value or a clause adds without another call.
ROOM_FOR_VALUE = Do(Op.ROOM, 85)
ROOM_FOR_CLAUSE = Do(Op.ROOM, 80)

# In single quotes, a name would be a string anywhere but after AS.
_STYLES, _STYLES_AFTER_AS = 4, 5


def name(operation: Op, second: int = 0, *, after_as: bool = False) -> Part:
    return Do(operation, _STYLES_AFTER_AS if after_as else _STYLES, second)


def window_name(operation: Op) -> Part:
    """It is bare, since SQLite takes quotes as a part of it."""
    return Do(operation, 1)


def clause(bits: int) -> Part:
    """Says which names and functions the expressions from here on may hold."""
    return set_bits(bits, clear=_CLAUSE)


def spend(amount: int) -> Part:
    """Keeps a statement within SQLite's limits on the height of an expression (1,000), the parts of
    a compound (500) and the arguments of a function (127). A SELECT opens two scopes, so it pays
    double."""
    return Do(Op.SPEND, amount, 1200)


def query(depth: int, bits: int, options: int = 0, width: int = 0, *, is_kept: bool) -> Part:
    """The bits say what the query is. They are lost to the rule that holds this part."""
    inherited = CALL_BITS & ~IN_SUBQUERY
    return (
        Do(Op.OPEN, options, width),
        set_bits(bits | SIGHT, clear=inherited),
        Call("query", depth),
        Do(Op.CLOSE, is_kept),
    )
