"""Schemas for the values that Pydantic reads from strings: dates, URLs, decimals and the like.

JSON Schema's formats do not serve. They admit texts that Pydantic rejects (year 0, a leap second, a
URL's port of 99999), and leave out some that it writes (a time with no zone). Each function here
takes one of Pydantic's core schemas, and admits only what that schema loads.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeVar

from pydantic_core import SchemaValidator

from ...errors import UnsupportedError

Core = Mapping[str, Any]
Schema = dict[str, Any]
_Moment = TypeVar("_Moment", date, datetime)

BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}

_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_DATE = (
    "(?!0000)(?:[0-9]{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"
    "|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    f"|(?:[0-9]{{2}}{_FOURTH}|{_FOURTH}00)-02-29)"
)
_MINUTE = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_CLOCK = f"{_MINUTE}:[0-5][0-9]"
_MICROSECONDS = r"(?:\.[0-9]{1,6})?"
_ZONE = f"(?:Z|[+-]{_MINUTE})"
# The counts of digits keep the days under 10**9, and the seconds of the time part under 2**32.
_DURATION = (
    "-?P(?!$)(?:[0-9]{1,6}Y)?(?:[0-9]{1,6}M)?(?:[0-9]{1,6}W)?(?:[0-9]{1,8}D)?"
    f"(?:T(?!$)(?:[0-9]{{1,5}}H)?(?:[0-9]{{1,7}}M)?(?:[0-9]{{1,9}}{_MICROSECONDS}S)?)?"
)
_MOST_SECONDS = 10**9
_SECOND = timedelta(seconds=1)
_DAY = timedelta(days=1)

NATURAL = "(?:0|[1-9][0-9]{0,99})"
INTEGER = f"(?!-0)-?{NATURAL}"
FIXED_POINT = rf"-?{NATURAL}(?:\.[0-9]{{1,100}})?"
# On its own, Pydantic reads a JSON number with a fraction as a float, which keeps this many digits.
_FLOAT_DIGITS = 15

_HEX = "[0-9a-fA-F]"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_IPV6 = "(?:{})".format(
    "|".join(
        [f"(?:{_HEX}{{1,4}}:){{7}}{_HEX}{{1,4}}"]
        + [
            (f"(?:{_HEX}{{1,4}}:){{{before}}}:" if before else "::")
            + (f"(?:{_HEX}{{1,4}}(?::{_HEX}{{1,4}}){{0,{6 - before}}})?" if before < 7 else "")
            for before in range(8)
        ]
    )
)
_IPV4_INTERFACE = f"{_IPV4}(?:/(?:3[0-2]|[12]?[0-9]))?"
_IPV6_INTERFACE = f"{_IPV6}(?:/(?:12[0-8]|1[01][0-9]|[1-9]?[0-9]))?"
# No double hyphen, which would begin Punycode.
_LABEL_REST = "(?:-?[a-zA-Z0-9])*"
_LABEL = f"[a-zA-Z0-9]{_LABEL_REST}"
_HOST = rf"(?:(?:{_LABEL}\.)*[a-zA-Z]{_LABEL_REST}|{_IPV4}|\[{_IPV6}\])"
_PORT = "(?::(?:[0-9]{1,4}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?"
_USER = "(?:[a-zA-Z0-9._~-]+(?::[a-zA-Z0-9._~-]+)?@)?"
_URL_TEXT = rf"(?:[a-zA-Z0-9._~!$&'()*+,;=:@/?-]|%{_HEX}{{2}})*"
_URL_TAIL = f"(?:[/?]{_URL_TEXT})?(?:#{_URL_TEXT})?"
_WORD = "[a-zA-Z0-9_%+-]+"
_EMAIL = (
    rf"(?=[^@]{{1,64}}@[a-zA-Z0-9.-]{{1,63}}(?:>|$)){_WORD}(?:\.{_WORD})*@(?:{_LABEL}\.)+"
    "(?!(?i:arpa|invalid|local|localhost|onion|test)(?:>|$))[a-zA-Z]{2,}"
)
_BASE64 = "(?:{0}{{4}})*(?:{0}[AQgw]==|{0}{{2}}[AEIMQUYcgkosw048]=)?"

FORMAT_PATTERNS = {
    "base64": _BASE64.format("[A-Za-z0-9+/]"),
    "base64url": _BASE64.format("[A-Za-z0-9_-]"),
    "email": _EMAIL,
    "name-email": f"{_EMAIL}|[a-zA-Z]+(?: [a-zA-Z]+){{0,9}} <{_EMAIL}>",
    "ipv4": _IPV4,
    "ipv6": _IPV6,
    "ipvanyaddress": f"{_IPV4}|{_IPV6}",
    "ipv4interface": _IPV4_INTERFACE,
    "ipv6interface": _IPV6_INTERFACE,
    "ipvanyinterface": f"{_IPV4_INTERFACE}|{_IPV6_INTERFACE}",
}
"""For the types that Pydantic checks in Python code, and marks only by a format."""


def matching(pattern: str) -> Schema:
    return {"type": "string", "pattern": f"^(?:{pattern})$"}


def has_bounds(core: Core) -> bool:
    return any(core.get(name) is not None for name in BOUNDS)


def integer_text(schema: Schema) -> str:
    """A pattern for the decimal spellings of the integers within a JSON Schema's bounds."""
    guards = {
        "minimum": ("=", lambda bound: math.ceil(bound) - 1),
        "exclusiveMinimum": ("=", math.floor),
        "maximum": ("!", math.floor),
        "exclusiveMaximum": ("!", lambda bound: math.ceil(bound) - 1),
    }
    checks = [
        f"(?{sense}{_integer_above(to_integer(schema[name]))})"
        for name, (sense, to_integer) in guards.items()
        if name in schema
    ]
    return "".join(checks) + INTEGER


def _integer_above(bound: int) -> str:
    if bound < 0:
        return f"[0-9]|-(?!{_integer_above(-bound - 1)})"
    width = len(str(bound))
    return f"[0-9]{{{width + 1}}}|(?=[0-9]{{{width}}})(?:{_sorts_after(str(bound))})"


def _sorts_after(text: str) -> str:
    """Matches the start of any text of the same shape whose digits are greater."""
    options = [
        f"{text[:index]}[{int(digit) + 1}-9]"
        for index, digit in enumerate(text)
        if digit in "012345678"
    ]
    return "|".join(options) or "[]"


def _with_typed_bounds(core: Core) -> Core:
    """Pydantic also takes a date, a number or a text as a bound, and reads it as the type."""
    read = SchemaValidator({"type": core["type"]}).validate_python
    return {**core, **{name: read(core[name]) for name in BOUNDS if core.get(name) is not None}}


def _within(core: Core, step: timedelta, floor: Callable[[Any], _Moment], skip: int = 0) -> str:
    """Look-aheads that hold a date or a time, written in whole steps, within its bounds."""
    checks = []
    for name in BOUNDS:
        if (bound := core.get(name)) is None:
            continue
        whole = floor(bound)
        text = whole.isoformat()[skip:]
        on_step = step == _DAY or not bound.microsecond
        equal = f"|{text}" if on_step and name in ("ge", "lt") else ""
        checks.append(f"(?{'=' if name[0] == 'g' else '!'}{_sorts_after(text)}{equal})")
    return "".join(checks)


def _relative_to_now(core: Core, past: Any, future: Any) -> Core:
    return {"past": {"lt": past}, "future": {"gt": future}}.get(core.get("now_op", ""), {})


def _zone(core: Core) -> str:
    rule = core.get("tz_constraint")
    if isinstance(rule, int):
        hours, minutes = divmod(abs(rule) // 60, 60)
        return f"[{'-' if rule < 0 else '+'}]{hours:02}:{minutes:02}"
    return {None: f"{_ZONE}?", "aware": _ZONE, "naive": ""}[rule]


def date_schema(core: Core) -> Schema:
    core, today = _with_typed_bounds(core), date.today()
    parts = (core, _relative_to_now(core, today, today))
    return matching("".join(_within(part, _DAY, lambda day: day) for part in parts) + _DATE)


def datetime_schema(core: Core) -> Schema:
    def floor(moment: datetime) -> datetime:
        utc = moment.astimezone(timezone.utc) if moment.tzinfo else moment
        return utc.replace(microsecond=0, tzinfo=None)

    core = _with_typed_bounds(core)
    # A day's margin covers every zone, and a second one the time until the answer is read.
    now = datetime.now(timezone.utc)
    parts = (core, _relative_to_now(core, now - _DAY, now + 2 * _DAY))
    checks = "".join(_within(part, _SECOND, floor) for part in parts)
    fraction = "" if has_bounds(core) else _MICROSECONDS
    zone = _zone(core)
    if any(getattr(core.get(name), "tzinfo", None) for name in BOUNDS):
        zone = f"(?={zone}$)Z"
    return matching(f"{checks}{_DATE}T{_CLOCK}{fraction}{zone}")


def time_schema(core: Core) -> Schema:
    def floor(clock: time) -> datetime:
        if clock.tzinfo:
            raise UnsupportedError("a bound on a time cannot have a zone; give a naive time")
        return datetime.combine(date.min, clock.replace(microsecond=0))

    checks = _within(_with_typed_bounds(core), _SECOND, floor, skip=len("0001-01-01T"))
    return matching(f"{checks}{_CLOCK}{'' if checks else _MICROSECONDS}{_zone(core)}")


def timedelta_schema(core: Core) -> Schema:
    if not has_bounds(core):
        return matching(_DURATION)
    if core.get("strict"):
        raise UnsupportedError("a timedelta with bounds is written in seconds; drop strict mode")
    return {
        "type": "number",
        "multipleOf": 0.001,
        "allOf": [{"minimum": -_MOST_SECONDS, "maximum": _MOST_SECONDS}],
        **_bounds(_with_typed_bounds(core), timedelta.total_seconds),
    }


def _bounds(core: Core, convert: Callable[[Any], Any]) -> Schema:
    return {
        keyword: convert(core[name])
        for name, keyword in BOUNDS.items()
        if core.get(name) is not None
    }


def decimal_schema(core: Core) -> Schema:
    digits, places, step = map(core.get, ("max_digits", "decimal_places", "multiple_of"))
    number: Schema = {"type": "number", **_bounds(core, lambda bound: Decimal(str(bound)))}
    if step is not None:
        number["multipleOf"] = Decimal(str(step))
    shapes = _decimal_shapes(digits, places)
    if digits is not None or places is not None or step is not None:
        number["anyOf"] = [
            {
                "multipleOf": Decimal(10) ** -after,
                "exclusiveMinimum": -(10**before),
                "exclusiveMaximum": 10**before,
            }
            for before, after in _decimal_shapes(digits, places, _FLOAT_DIGITS)
        ]
        if digits is not None and digits == places:
            # Pydantic counts the only digit of zero as one before the point.
            number["not"] = {"const": 0}
    if has_bounds(core) or step is not None:
        return number
    if digits is None and places is None:
        return {"anyOf": [number, matching(FIXED_POINT)]}
    texts = [
        (f"(?:0|[1-9][0-9]{{0,{before - 1}}})" if before else r"0(?=\.)")
        + (rf"(?:\.[0-9]{{1,{after}}})?" if after else "")
        for before, after in shapes
    ]
    return {"anyOf": [number, matching(f"-?(?:{'|'.join(texts)})")]}


def _decimal_shapes(
    digits: int | None, places: int | None, cap: int = 100
) -> list[tuple[int, int]]:
    """The widest pairs of how many digits may stand before and after the point."""
    total = cap if digits is None else min(digits, cap)
    most_after = total if places is None else min(places, total)
    most_before = total if digits is None or places is None else min(digits - places, total)
    fewest_after = min(total - max(most_before, 0), most_after)
    return [
        (max(min(most_before, total - after), 0), after)
        for after in range(fewest_after, most_after + 1)
    ]


def fraction_schema(core: Core) -> Schema:
    if has_bounds(core):
        bounds = _bounds(core, Fraction)
        return matching(integer_text(bounds))
    return matching(f"{INTEGER}(?:/(?!0){NATURAL})?")


def complex_schema(core: Core) -> Schema:
    return matching(f"{FIXED_POINT}(?:j|[+-](?!-){FIXED_POINT}j)?")


def uuid_schema(core: Core) -> Schema:
    version = core.get("version")
    third, fourth = (_HEX, _HEX) if version is None else (version, "[89abAB]")
    return matching(f"{_HEX}{{8}}-{_HEX}{{4}}-{third}{_HEX}{{3}}-{fourth}{_HEX}{{3}}-{_HEX}{{12}}")


def url_schema(core: Core) -> Schema:
    listed = core.get("allowed_schemes")
    schemes = "|".join(re.sub("[+.]", r"\\\g<0>", name) for name in listed or ())
    forms = [f"(?!file:)[a-z][a-z0-9+.-]*://{_USER}{_HOST}{_PORT}{_URL_TAIL}"]
    if not core.get("host_required") and core["type"] == "url":
        forms += [
            f"file://(?=/){_URL_TAIL}",
            f"(?:mailto|urn|tel|data):(?=[a-zA-Z0-9+]){_URL_TEXT}",
        ]
    schema = matching(f"{f'(?=(?:{schemes}):)' if listed else ''}(?:{'|'.join(forms)})")
    if core.get("max_length") is not None:
        schema["maxLength"] = core["max_length"]
    return schema


def bytes_schema(core: Core, encoding: str) -> Schema:
    least, most = core.get("min_length") or 0, core.get("max_length")
    if encoding == "hex":
        return matching(f"(?:{_HEX}{{2}}){{{least},{'' if most is None else most}}}")
    if encoding == "base64":
        if least or most is not None:
            raise UnsupportedError("lengths of base64 bytes are not enforced; use hex or drop them")
        return matching(FORMAT_PATTERNS["base64url"])
    if most is None:
        return {"type": "string", "minLength": least}
    # Only in ASCII is a character one byte.
    return {**matching(r"[\x00-\x7f]*"), "minLength": least, "maxLength": most}
