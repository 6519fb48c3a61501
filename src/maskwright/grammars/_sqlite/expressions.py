"""The rules of an expression.

Which texts are expressions does not depend on how tightly each operator binds, so there are just
three levels: logic, comparisons and arithmetic. After a level's first operator, a call's depth is
the most that any mix of its operators can leave on SQLite's stack.
"""

from __future__ import annotations

from ...frontends.scoped import (
    CUT,
    EMPTY,
    NOTHING,
    Call,
    Do,
    Either,
    Part,
    Words,
    any_number,
    lacks,
    maybe,
    set_bits,
)
from ...ir.scoped import KEEPS_NAME, SEES_OUTWARD, Op
from .context import (
    HAS_WINDOW,
    HOLDS_AGGREGATE,
    HOLDS_WINDOW,
    IN_SUBQUERY,
    IS_GROUPED,
    IS_INTEGER,
    IS_ZERO,
    NO_AGGREGATE,
    NO_CORRELATION,
    NO_STRING,
    NO_WINDOW,
    PLAIN,
    ROOM_FOR_CLAUSE,
    ROOM_FOR_VALUE,
    SHAPE,
    name,
    query,
    spend,
    window_name,
)
from .library import Functions, Library
from .words import Shape

COLLATION = "collate binary|nocase|rtrim"
DIRECTION = (maybe("asc|desc"), maybe("nulls first|last"))

_TYPES = """bigint blob bool boolean char date datetime decimal double float int integer number
numeric real signed smallint string text time timestamp tinyint unsigned varchar"""
# Whatever an operator or a function gives is no bare column or number.
_COMPUTED = (Do(Op.FORGET), set_bits(clear=SHAPE | KEEPS_NAME | NO_STRING))
_INTEGER = Do(Op.PATTERN, Shape.INTEGER)
_COUNT = Either(_INTEGER, Do(Op.PATTERN, Shape.ZERO))
_REAL = Either(Do(Op.PATTERN, Shape.REAL), Do(Op.PATTERN, Shape.FRACTION))


def expression_rules(library: Library, *, has_values: bool, has_truth: bool) -> dict[str, Part]:
    """Without `has_truth`, TRUE and FALSE are left out, since a column has such a name."""
    signs = Words("+", "-", "*", "/", "%", "||", "&", "|", "<<", ">>")
    if library.has_arrows:
        signs = Words(*signs.texts, "->", "->>")
    return {
        "expression": (
            set_bits(clear=NO_STRING),
            Call("negation"),
            maybe(_logic(2), _more_logic()),
        ),
        "negation": Either(
            (Call("arithmetic"), maybe(Call("test"), any_number(spend(1), Call("test", 5)))),
            CUT,
            (ROOM_FOR_VALUE, "not", _operand("negation", 1)),
        ),
        "test": _test(library, has_values),
        # The finisher may add one operator, where an integer alone would not do.
        "arithmetic": (
            Call("value"),
            Either(
                EMPTY,
                (signs, _operand("value", 2), any_number(spend(1), signs, _operand("value", 8))),
            ),
        ),
        "value": (
            ROOM_FOR_VALUE,
            Do(Op.FORGET),
            set_bits(clear=SHAPE),
            Either(
                (_primary(library, has_truth), maybe(COLLATION)),
                CUT,
                ("-|+", set_bits(clear=KEEPS_NAME), Call("value", 1), Do(Op.FORGET)),
                ("~", _operand("value", 1)),
            ),
        ),
        "scalar query": query(0, IN_SUBQUERY, width=1, is_kept=False),
        "any query": query(0, IN_SUBQUERY, is_kept=False),
        "plain expression": (set_bits(PLAIN), _operand("expression", 0)),
        "aggregate": _aggregate(library),
        "window call": _window_call(library),
        "window": _window(),
    }


def _operand(rule: str, depth: int) -> Part:
    return _COMPUTED, Call(rule, depth), _COMPUTED


def _logic(depth: int) -> Part:
    right = _COMPUTED, Call("negation", depth)
    conjunct = lacks(IS_ZERO), "and", right, lacks(IS_ZERO), _COMPUTED
    # The zero stays known, since an AND may follow it.
    disjunct = "or", right, Do(Op.FORGET), set_bits(clear=IS_INTEGER)
    return Either(disjunct, conjunct)


def _more_logic() -> Part:
    return any_number(spend(1), _logic(4)), _COMPUTED


def _list(item: Part) -> Part:
    return item, any_number(",", item)


def _test(library: Library, has_values: bool) -> Part:
    """What follows the left side of a comparison."""

    def side(depth: int) -> Part:
        return _operand("arithmetic", depth)

    equal, items = side(2), _list(_operand("expression", 5))
    if has_values:
        free, held = Do(Op.HAS_VALUES, False), Do(Op.HAS_VALUES, True)
        other = _COMPUTED, set_bits(NO_STRING), Call("arithmetic", 2), _COMPUTED
        equal = Either((free, equal), (held, Either((Do(Op.VALUE), maybe(COLLATION)), other)))
        constant = Either(Do(Op.VALUE), "null", (maybe("-"), Either(_COUNT, _REAL)))
        items = Either((free, items), (held, _list(constant)))
    distinct = ("distinct from", side(5)) if library.has_right_join else NOTHING
    negatable = Either(
        ("in (", Either(items, (_COMPUTED, Call("scalar query", 3))), ")"),
        ("like", side(2), maybe("escape", side(4))),
        ("glob", side(2)),
        ("between", side(2), "and", side(4)),
    )
    options = Either(
        ("=|==|!=|<>", equal),
        ("<|<=|>|>=", side(2)),
        ("is", maybe("not"), Either(side(3), distinct)),
        "isnull|notnull",
        "not null",
        (maybe("not"), negatable),
    )
    return ROOM_FOR_VALUE, options, _COMPUTED


def _primary(library: Library, has_truth: bool) -> Part:
    constants = "null|current_date|current_time|current_timestamp" + "|true|false" * has_truth
    size = "(", _COUNT, maybe(",", _COUNT), ")"
    type_name = Either((Words(*_TYPES.split()), maybe(size)), "double precision")
    choice = "when", _operand("expression", 4), "then", _operand("expression", 6)
    case = maybe(_operand("expression", 1)), choice, any_number(choice)
    return Either(
        (_INTEGER, set_bits(IS_INTEGER)),
        CUT,
        (Do(Op.PATTERN, Shape.ZERO), set_bits(IS_INTEGER | IS_ZERO)),
        _REAL,
        (lacks(NO_STRING), Do(Op.PATTERN, Shape.STRING)),
        Do(Op.PATTERN, Shape.BLOB),
        constants,
        name(Op.USE),
        (name(Op.QUALIFY), ".", name(Op.USE)),
        ("(", Either(Call("expression", 1), Call("scalar query", 1)), ")"),
        ("exists (", Call("any query", 2), ")"),
        ("cast (", _operand("expression", 2), "as", type_name, ")"),
        ("case", case, maybe("else", _operand("expression", 4)), "end"),
        _calls(library.scalars),
        (lacks(NO_AGGREGATE), Call("aggregate")),
        (lacks(NO_WINDOW), Call("window call")),
    )


def _calls(functions: Functions, *before_one: Part) -> Part:
    """`before_one` may come before the argument of a function that takes just one."""
    options = []
    for (fewest, most), names in functions.items():
        argument = _operand("expression", 5)
        more: Part = any_number(spend(5), ",", argument) if most is None else EMPTY
        for _ in range((most or 0) - max(fewest, 1)):
            more = maybe(",", argument, more)
        arguments: Part = (argument, *[(",", argument)] * (fewest - 1), more)
        if fewest == 0:
            arguments = EMPTY if most == 0 else maybe(arguments)
        lead = before_one if most == 1 else ()
        options.append((Words(*names), "(", *lead, arguments, ")"))
    return Either(*options)


def _filter() -> Part:
    return maybe("filter ( where", Call("plain expression", 8), ")")


def _aggregate(library: Library) -> Part:
    """An aggregate of outer columns would belong to the outer query, so it sees none."""
    return (
        set_bits(PLAIN | NO_CORRELATION | IS_GROUPED | HOLDS_AGGREGATE, clear=SEES_OUTWARD),
        Either(_calls(library.aggregates, maybe("distinct|all")), ("count (", maybe("*"), ")")),
        _filter(),
    )


def _window_call(library: Library) -> Part:
    aggregate = Either(_calls(library.aggregates), ("count (", maybe("*"), ")")), _filter()
    return (
        set_bits(NO_WINDOW | HAS_WINDOW | HOLDS_WINDOW),
        Either(_calls(library.window_functions), aggregate),
        "over",
        Either(("(", Call("window", 8), ")"), CUT, window_name(Op.OWE_LABEL)),
    )


def _window() -> Part:
    """What stands in the brackets after OVER."""
    term = _operand("expression", 7), DIRECTION
    partition = "partition by", _operand("expression", 5)
    more_terms = any_number(spend(1), ",", term)
    # A RANGE with a distance needs exactly one term to measure it by.
    ordered = "order by", term, Either((more_terms, _frame()), _frame("range"))
    return (
        ROOM_FOR_CLAUSE,
        maybe(partition, any_number(spend(1), ",", _operand("expression", 5))),
        Either(_frame(), CUT, ordered),
    )


def _frame(unit: str = "") -> Part:
    def bounds(distance: Part) -> Part:
        before = Either("unbounded preceding", (distance, "preceding"))
        after = Either("unbounded following", (distance, "following"))
        here = "current row"
        pairs = Either(
            (here, "and", Either(here, after)),
            (before, "and", Either(here, after, (distance, "preceding"))),
            (distance, "following and", after),
        )
        excluded = Either("ties|group", "no others", here)
        return Either(here, before, ("between", pairs)), maybe("exclude", excluded)

    if unit:
        return unit, bounds(Either(_COUNT, _REAL))
    return maybe(Either(("rows|groups", bounds(_COUNT)), ("range", bounds(NOTHING))))
