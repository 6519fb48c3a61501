"""JSON Schema's string formats, each as a pattern in Python's dialect.

A pattern follows the format's own grammar. It is narrower where that grammar is not regular, and
where the checkers of the `jsonschema` package reject part of it, since output must pass them too.
"""

from __future__ import annotations

from functools import cache

from ..ir.expr import ANY_CHAR, EMPTY, Expr, chars, concat, intersect, repeat, union
from ..limits import DEFAULT_LIMITS
from .regex import python_expr

_HEX = "[0-9A-Fa-f]"
_PERCENT = f"%{_HEX}{{2}}"

# RFC 3339, less the year 0 and leap seconds.
_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_MULTIPLE_OF_FOUR = "(?:0[48]|[2468][048]|[13579][26])"
_LEAP_YEAR = f"(?:[0-9]{{2}}{_MULTIPLE_OF_FOUR}|{_MULTIPLE_OF_FOUR}00)"
_MONTH_AND_DAY = (
    "(?:(?:0[13578]|1[02])-(?:0[1-9]|[12][0-9]|3[01])"
    "|(?:0[469]|11)-(?:0[1-9]|[12][0-9]|30)"
    "|02-(?:0[1-9]|1[0-9]|2[0-8]))"
)
_DATE = f"(?:{_YEAR}-{_MONTH_AND_DAY}|{_LEAP_YEAR}-02-29)"
_HOUR_AND_MINUTE = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"{_HOUR_AND_MINUTE}:[0-5][0-9](?:\.[0-9]+)?(?:[Zz]|[+-]{_HOUR_AND_MINUTE})"
_CLOCK_SPAN = "T[0-9]+(?:H(?:[0-9]+M(?:[0-9]+S)?)?|M(?:[0-9]+S)?|S)"
_CALENDAR_SPAN = "[0-9]+(?:Y(?:[0-9]+M(?:[0-9]+D)?)?|M(?:[0-9]+D)?|D)"
_DURATION = f"P(?:{_CALENDAR_SPAN}(?:{_CLOCK_SPAN})?|{_CLOCK_SPAN}|[0-9]+W)"

# RFC 3986, section 3.2.2.
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"(?:{_OCTET}\.){{3}}{_OCTET}"
_HEXTET = f"{_HEX}{{1,4}}"
_LAST_32_BITS = f"(?:{_HEXTET}:{_HEXTET}|{_IPV4})"
_FULL_IPV6 = f"(?:{_HEXTET}:){{6}}{_LAST_32_BITS}"


def _up_to_hextets(count: int) -> str:
    return f"(?:(?:{_HEXTET}:){{0,{count - 1}}}{_HEXTET})?" if count else ""


_BEFORE_LAST_32_BITS = "|".join(f"{_up_to_hextets(n)}::(?:{_HEXTET}:){{{5 - n}}}" for n in range(6))
_IPV6 = (
    f"(?:(?:(?:{_HEXTET}:){{6}}|{_BEFORE_LAST_32_BITS}){_LAST_32_BITS}"
    f"|{_up_to_hextets(6)}::{_HEXTET}|{_up_to_hextets(7)}::)"
)

_ALNUM = "[A-Za-z0-9]"
_LDH = "[A-Za-z0-9-]"
_MAX_HOSTNAME = 253
_LABEL = f"{_ALNUM}(?:{_LDH}{{0,61}}{_ALNUM})?"


def _label_except(reserved: list[str]) -> str:
    """A label whose first four characters do not all fall in the four classes given."""
    options = [f"{_ALNUM}(?:{_LDH}{{0,2}}{_ALNUM})?"]
    for index, allowed in enumerate(reserved):
        if allowed:
            before = f"{_ALNUM}{_LDH}{{{index - 1}}}" if index else ""
            options.append(f"{before}{allowed}{_LDH}{{0,{61 - index}}}{_ALNUM}")
    return f"(?:{'|'.join(options)})"


def _dotted(label: str) -> str:
    return rf"{label}(?:\.{label})*"


# Whether what follows "xn--" is valid Punycode is beyond a pattern.
_LABEL_NOT_PUNYCODE = _label_except(["[A-WYZa-wyz0-9]", "[A-MO-Za-mo-z0-9-]", _ALNUM, _ALNUM])
_LABEL_NOT_RESERVED = _label_except(["", "", _ALNUM, _ALNUM])
# Letters that IDNA allows in any order. So few that the label and the name fit once encoded.
_IDN_LETTER = "[a-z0-9ß-öø-ÿά-ώа-џぁ-ゖァ-ヺー一-龥가-힣]"
_IDN_LABEL = f"(?:{_IDN_LETTER}{{1,12}}|{_ALNUM}(?:-?{_ALNUM}){{0,29}})"


_MAX_LOCAL_PART = 64
_MAX_MAILBOX = 254
_MAIL_DOMAINS = {"email": _dotted(_LABEL), "idn-email": f"{_dotted(_LABEL)}|{_dotted(_IDN_LABEL)}"}
_CODE_POINTS_BY_UTF8_LENGTH = [(0, 0x7F), (0x80, 0x7FF), (0x800, 0xFFFF), (0x10000, 0x10FFFF)]


@cache
def _mailbox(name: str) -> Expr:
    """RFC 5321, sections 4.1.2 and 4.5.3.1. RFC 6531 adds letters, and still counts bytes."""
    letters = r"\x80-\U0010ffff" if name == "idn-email" else ""
    atom = f"[A-Za-z0-9!#$%&'*+/=?^_`{{|}}~{letters}-]+"
    quoted = rf'"(?:[ !#-\[\]-~{letters}]|\\[ -~])*"'
    short = _within_bytes(_MAX_LOCAL_PART) if letters else repeat(ANY_CHAR, 0, _MAX_LOCAL_PART)
    domain = rf"@(?:{_MAIL_DOMAINS[name]}|\[(?:{_IPV4}|IPv6:{_IPV6})\])"
    return concat(intersect(_lower(f"{_dotted(atom)}|{quoted}"), short), _lower(domain))


def _within_bytes(most: int) -> Expr:
    """The texts of at most so many bytes in UTF-8."""
    by_length = [chars([codes]) for codes in _CODE_POINTS_BY_UTF8_LENGTH]
    within = [EMPTY]
    for _ in range(most):
        within.append(union(EMPTY, *map(concat, by_length, reversed(within))))
    return within[-1]


_IRI_LETTERS = r"\xa0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef"


def _uri(*, international: bool, relative: bool) -> str:
    """RFC 3986, or RFC 3987 as far as `rfc3987-syntax` reads it."""
    plain = r"A-Za-z0-9\-._~!$&'()*+,;="
    letters, private = (_IRI_LETTERS, r"\ue000-\uf8ff") if international else ("", "")

    def one(more: str) -> str:
        return f"(?:[{plain}{letters}{more}]|{_PERCENT})"

    address = rf"\[(?:{_FULL_IPV6 if international else _IPV6}|v{_HEX}+\.[{plain}:]+)\]"
    path = f"(?:/{one(':@/')}*)?"
    with_authority = f"//(?:{one(':')}*@)?(?:{address}|{one('')}*)(?::[0-9]*)?{path}"
    scheme = "[A-Za-z][A-Za-z0-9+.-]*:"
    rootless = f"{one(':@')}{one(':@/')}*"
    any_root = f"(?:{with_authority}|/(?:{rootless})?)?"
    if relative:
        start = f"(?:{scheme})?{any_root}|{scheme}{rootless}|{one('@')}+{path}"
    else:
        start = f"{scheme}(?:{any_root}|{rootless})"
    return rf"(?:{start})(?:\?{one(':@/?' + private)}*)?(?:#{one(':@/?')}*)?"


# RFC 6570. Its checker takes no name that starts with an escape, and no prefix over 999.
_VARIABLE = rf"[A-Za-z0-9_](?:\.?(?:[A-Za-z0-9_]|{_PERCENT}))*(?::[1-9][0-9]{{0,2}}|\*)?"
_TEMPLATE_TEXT = rf"[!#$&-;=?-\[\]_a-z~{_IRI_LETTERS}\U00010000-\U0001fffd\U00020000-\U0002fffd]"
_URI_TEMPLATE = rf"(?:{_TEMPLATE_TEXT}|{_PERCENT}|\{{[+#./;?&]?{_VARIABLE}(?:,{_VARIABLE})*\}})*"

_JSON_POINTER = "(?:/(?:[^~]|~[01])*)?"


def _regex() -> str:
    """Patterns that both ECMA-262 and Python read, with groups up to three deep."""
    escape = r"\\[dDsSwWfnrtv^$\\.*+?()\[\]{}|/]"
    ascending = "|".join(
        f"{chr(first)}-[{chr(first)}-{last}]"
        for start, last in ("09", "AZ", "az")
        for first in range(ord(start), ord(last) + 1)
    )
    # Python warns of a doubled &, | or ~ in a class.
    member = rf"(?:[^\\\[\]^&|~-]|{escape}|\\-|{ascending})"
    one = rf"[^\\^$.*+?()\[\]{{}}|]|\.|{escape}|\[\^?-?{member}+-?\]"
    ordered = "|".join(f"{digit},[{digit}-9]" for digit in range(10))
    count = rf"(?:[*+?]|\{{(?:[0-9]{{1,3}},?|{ordered}|[0-9],[1-9][0-9]{{1,2}})\}})\??"
    group = ""
    for _ in range(4):
        sequence = rf"(?:[|^$]|\\[bB]|(?:{one}{group})(?:{count})?)*"
        group = rf"|\((?:\?:)?{sequence}\)"
    return sequence


_PATTERNS = {
    "date": _DATE,
    "date-time": f"{_DATE}[Tt]{_TIME}",
    "duration": _DURATION,
    "hostname": _dotted(_LABEL_NOT_PUNYCODE),
    "idn-hostname": rf"{_dotted(_LABEL_NOT_RESERVED)}|{_IDN_LABEL}(?:\.{_IDN_LABEL}){{0,3}}",
    "ipv4": _IPV4,
    "ipv6": _IPV6,
    "iri": _uri(international=True, relative=False),
    "iri-reference": _uri(international=True, relative=True),
    "json-pointer": _JSON_POINTER,
    "regex": _regex(),
    # Its checker takes no digit after a zero.
    "relative-json-pointer": f"(?:0|[1-9]+0?)(?:#|{_JSON_POINTER})",
    "time": _TIME,
    "uri": _uri(international=False, relative=False),
    "uri-reference": _uri(international=False, relative=True),
    "uri-template": _URI_TEMPLATE,
    "uuid": f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}",
}
FORMAT_NAMES = frozenset({*_PATTERNS, *_MAIL_DOMAINS})
_EXACT = {
    "date",
    "date-time",
    "ipv4",
    "ipv6",
    "json-pointer",
    "time",
    "uri",
    "uri-reference",
    "uuid",
}


def format_expr(name: str, draft: str) -> Expr | None:
    """The strings of a format but for `format_length`, or None if it is only an annotation."""
    if name in _MAIL_DOMAINS:
        return _mailbox(name)
    if name not in _PATTERNS:
        return None
    # Before draft 7, a host name's Punycode need not be valid.
    plain_hostname = name == "hostname" and draft in ("4", "6")
    return _lower(_dotted(_LABEL) if plain_hostname else _PATTERNS[name])


def format_length(name: str) -> int | None:
    """The most characters. Inside the pattern, this count would multiply its states."""
    if name in _MAIL_DOMAINS:
        return _MAX_MAILBOX
    return _MAX_HOSTNAME if name.endswith("hostname") else None


def format_is_exact(name: str) -> bool:
    """False if validators accept strings that `format_expr` lacks, so its complement is unsafe."""
    return name in _EXACT


@cache
def _lower(source: str) -> Expr:
    return python_expr(source, DEFAULT_LIMITS)
