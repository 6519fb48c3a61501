"""The rules of a query.

A query opens one scope, for its WITH and for the columns that a compound's parts share. Each SELECT
opens another, which owes the columns of its results until FROM binds its tables. Where no table
can pay, the finisher writes a subquery that does, such as `(SELECT 1 total)`.
"""

from __future__ import annotations

from ...frontends.scoped import (
    AGAIN,
    CUT,
    EMPTY,
    NOTHING,
    Call,
    Do,
    Either,
    Loop,
    Part,
    any_number,
    has,
    lacks,
    maybe,
    set_bits,
)
from ...ir.scoped import (
    AS_WIDE_AS_HEADING,
    AS_WIDE_AS_PARENT,
    FEEDS_PARENT,
    KEEPS_NAME,
    OWES,
    SEES_BINDINGS,
    SEES_EXPORTS,
    SEES_OUTWARD,
    Hint,
    Op,
)
from .context import (
    HAS_MERGE,
    HAS_RIGHT_JOIN,
    HAS_WINDOW,
    HOLDS_INTEGER,
    IN_DEFINITION,
    IN_SUBQUERY,
    IS_GROUPED,
    IS_INTEGER,
    IS_NATURAL,
    MARKS,
    MAY_BE_CORRELATED,
    MAY_RECUR,
    NO_AGGREGATE,
    NO_INTEGER,
    NO_WINDOW,
    PLAIN,
    RECURS,
    ROOM_FOR_CLAUSE,
    SHAPE,
    SIGHT,
    clause,
    name,
    query,
    spend,
    window_name,
)
from .expressions import COLLATION, DIRECTION
from .library import Library

_OPEN_SELECT = clause(SIGHT), Do(Op.OPEN, OWES | FEEDS_PARENT | AS_WIDE_AS_PARENT)
_CLOSE_SELECT = Do(Op.CLOSE, True), Do(Op.ADOPT)
_TIDY = Do(Op.FORGET), set_bits(clear=SHAPE | MARKS)


def query_rules(library: Library, operator_names: int) -> dict[str, Part]:
    """`operator_names` is the number of the list of words that are no alias without AS."""
    return {
        "statement": (query(0, 0, is_kept=False), maybe(";")),
        "query": (
            ROOM_FOR_CLAUSE,
            Either(Call("compound"), CUT, (_definitions(), Call("compound", 3))),
        ),
        "definition": (clause(0), query(0, IN_DEFINITION, AS_WIDE_AS_HEADING, is_kept=True)),
        "derived table": (clause(SEES_OUTWARD), query(0, 0, FEEDS_PARENT, is_kept=True)),
        "compound": _compound(),
        "later select": _later_select(),
        "select": _select(library),
        "result": _result(operator_names),
        "source": _source(),
        "joined source": _joined_source(),
    }


def _expression(depth: int) -> Part:
    return Call("expression", depth), _TIDY


def _terms(term: Part) -> Part:
    return term, any_number(spend(1), ",", term)


def _definitions() -> Part:
    heading = "(", name(Op.HEADING), any_number(",", name(Op.HEADING)), ")"
    head = name(Op.DECLARE), maybe(heading), "as", maybe(maybe("not"), "materialized")
    definition = head, "(", Call("definition", 8), Do(Op.DEFINE), ")"
    return "with", maybe("recursive"), definition, any_number(spend(4), ",", definition)


def _compound() -> Part:
    """The ORDER BY of a lone SELECT sees its tables. That of a compound sees only the results."""
    result = Either(Do(Op.PLACE), CUT, name(Op.USE_EXPORT)), maybe(COLLATION)
    key = Either(result, (Call("expression", 12), lacks(IS_INTEGER), _TIDY))
    sight = SEES_BINDINGS | SEES_EXPORTS
    aggregates = Either(has(IS_GROUPED), (lacks(IS_GROUPED), set_bits(NO_AGGREGATE)))
    order = maybe("order by", clause(sight), aggregates, _terms((key, DIRECTION)))
    limit = maybe("limit", clause(PLAIN), _expression(12), maybe("offset|,", _expression(12)))

    union = "union", maybe("all"), Either(lacks(IN_DEFINITION), (has(IN_DEFINITION), _recurs(True)))
    later = lacks(RECURS), spend(3), Either(union, ("intersect|except", _recurs(False)))
    later_selects = later, Call("later select", 2), any_number(later, Call("later select", 2))
    shared_order = maybe("order by", clause(0), _terms((result, DIRECTION)))
    return (
        _OPEN_SELECT,
        Call("select"),
        Either(
            (order, limit, _CLOSE_SELECT), CUT, (_CLOSE_SELECT, later_selects, shared_order, limit)
        ),
    )


def _recurs(may: bool) -> Part:
    return set_bits(MAY_RECUR if may else 0, clear=MAY_RECUR)


def _later_select() -> Part:
    recurs = has(RECURS), _CLOSE_SELECT, set_bits(RECURS)
    return _OPEN_SELECT, Call("select"), Either((lacks(RECURS), _CLOSE_SELECT), recurs)


def _select(library: Library) -> Part:
    next_result = ",", Call("result"), AGAIN
    results = Loop((Do(Op.HINT, Hint.COLUMN), *next_result), Do(Op.BEGIN), next_result)
    sources = "from", Call("source"), Do(Op.SETTLE), _joins(library)

    key = Either(Do(Op.PLACE), (Call("expression", 9), lacks(IS_INTEGER), _TIDY))
    # Beside a window, SQLite reads a result that is an integer as a result's number in its turn.
    in_groups = clause(SEES_BINDINGS | SEES_EXPORTS | PLAIN | NO_INTEGER)
    groups = "group by", set_bits(IS_GROUPED), in_groups
    having = "having", clause(SIGHT | SEES_EXPORTS | NO_WINDOW), _expression(7)
    grouping = Either(
        (groups, _terms(key), maybe(having)),
        (has(IS_GROUPED), having) if library.has_right_join else NOTHING,
    )
    # SQLite never looks at a window that is not used, so its aggregates would not count.
    definition = "as (", clause(SEES_BINDINGS | PLAIN), Call("window", 13), ")"
    window = window_name(Op.BIND_LABEL), definition
    windows = window, Loop(Do(Op.LABELS_BOUND), (",", window, AGAIN))
    return (
        ROOM_FOR_CLAUSE,
        "select",
        maybe("distinct|all"),
        Call("result"),
        results,
        Either(Do(Op.SEAL), sources),
        maybe("where", clause(SIGHT | SEES_EXPORTS | PLAIN), _expression(5)),
        maybe(lacks(RECURS), grouping),
        Either(Do(Op.LABELS_BOUND), (lacks(RECURS), "window", windows)),
    )


def _result(operator_names: int) -> Part:
    alias = name(Op.EXPORT_AS, operator_names + 1)
    after_as = "as", name(Op.EXPORT_AS, after_as=True)
    naming = Either(
        (Do(Op.HINT, Hint.FIELD), Either(alias, after_as)), Do(Op.EXPORT), CUT, alias, after_as
    )
    mark = Either(lacks(IS_INTEGER), (has(IS_INTEGER), set_bits(HOLDS_INTEGER)))
    reach = Either(lacks(IN_SUBQUERY), (has(IN_SUBQUERY), set_bits(MAY_BE_CORRELATED)))
    return (
        clause(SIGHT | KEEPS_NAME),
        Either(
            (reach, Call("expression", 4), mark, set_bits(clear=SHAPE), naming, _TIDY),
            CUT,
            ("*", Do(Op.EXPORT_ALL)),
            (name(Op.QUALIFY), ". *", Do(Op.EXPORT_ALL)),
        ),
    )


def _source() -> Part:
    barred = IS_GROUPED | HAS_WINDOW | RECURS | HAS_RIGHT_JOIN
    itself = has(MAY_RECUR), lacks(barred), name(Op.LOAD, True), set_bits(RECURS)
    return (
        Either(name(Op.LOAD), ("(", Call("derived table", 6), ")"), CUT, itself),
        Either(
            (Do(Op.HINT, Hint.ALIAS), name(Op.BIND)),
            Do(Op.BIND_OWN),
            name(Op.BIND),
            CUT,
            ("as", name(Op.BIND, after_as=True)),
        ),
    )


def _joins(library: Library) -> Part:
    # With both in one FROM, SQLite would find some columns ambiguous that no query names.
    right = lacks(HAS_MERGE | RECURS), "right|full", set_bits(HAS_RIGHT_JOIN), maybe("outer")
    kind = Either(EMPTY, CUT, "inner|cross", ("left", maybe("outer")))
    natural = lacks(HAS_RIGHT_JOIN), "natural", set_bits(IS_NATURAL | HAS_MERGE)
    join = Either((maybe(natural), kind), right if library.has_right_join else NOTHING), "join"
    return Loop(
        Do(Op.SEAL),
        (Do(Op.HINT, Hint.SOURCE), ",", Call("joined source"), AGAIN),
        CUT,
        (Either(",", join), Call("joined source"), AGAIN),
    )


def _joined_source() -> Part:
    on = maybe("on", clause(SIGHT | PLAIN), _expression(10))
    merged = name(Op.MERGE), Loop((Do(Op.SETTLE), ")"), (",", name(Op.MERGE), AGAIN))
    using = lacks(HAS_RIGHT_JOIN), "using (", set_bits(HAS_MERGE), merged
    return (
        Call("source"),
        Either(
            (lacks(IS_NATURAL), Either((Do(Op.SETTLE), on), using)),
            (has(IS_NATURAL), set_bits(clear=IS_NATURAL), Do(Op.MERGE_ALL), Do(Op.SETTLE)),
        ),
    )
