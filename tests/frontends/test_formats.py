"""Formats against `jsonschema`'s checkers, the calendar and the official suite."""

import datetime
import json
import random
from functools import cache

import jsonschema
import pytest
from support.shared import data_path
from support.vocabularies import byte_vocabulary
from support.walks import random_walk, spelled

import maskwright as mw
from maskwright.frontends.formats import format_expr, format_is_exact, format_length
from maskwright.ir import lexeme
from maskwright.ir.program import Builder

CHECKER = jsonschema.Draft202012Validator.FORMAT_CHECKER
EXAMPLES = {
    "date": ["2024-02-29", "0001-12-31"],
    "date-time": ["2000-02-29T23:59:59.123+05:30", "1985-04-12t23:20:50z"],
    "duration": ["P1Y2M3DT4H5M6S", "PT36H", "P2W"],
    "email": ["a.b+c@example.com", '"a b"@[127.0.0.1]', "a@[IPv6:::1]"],
    "hostname": ["a", "x.xn.xn-a.a--b.ab--c.com", ".".join(["a" * 63] * 3 + ["a" * 61])],
    "idn-email": ["δοκιμή@例え.テスト", "a@example.com"],
    "idn-hostname": ["bücher.example", "пример.рф", "실례.테스트", "www.example.com"],
    "ipv4": ["192.168.0.1", "0.10.249.255"],
    "ipv6": ["::", "1:2:3:4:5:6:7:8", "1::ffff:1.2.3.4", "1:2:3:4:5:6:7::", "::2:3:4:5:6:7:8"],
    "iri": ["http://ƒøø.ßår/?∂éœ=πîx#πîüx"],
    "iri-reference": ["//ƒøø.ßår/", "âππ"],
    "json-pointer": ["", "/a~0b/~1/é"],
    "regex": [r"^([a-z0-9_-]+\.)*[A-Z]{2,6}(?:x|(y+?))$", ".*"],
    "relative-json-pointer": ["0#", "120/a"],
    "time": ["23:59:59Z", "00:00:00.5-23:59"],
    "uri": ["https://u:p@example.com:80/a/%20?q=/?#f", "urn:a:b", "ldap://[2001:db8::7]/c", "a:"],
    "uri-reference": ["", "../a:b?c", "//h", "a:/b", "//[v1.a]:1"],
    "uri-template": ["/a/{b}{?c,d*}{+e.f:30}"],
    "uuid": ["2EB8AA08-aa98-11ea-b4aa-73b441d16380"],
}


@cache
def constraint_for(name, draft="2020-12"):
    builder = Builder(mw.Limits())
    strings = lexeme.pattern(format_expr(name, draft)).with_length(0, format_length(name))
    start = builder.lexeme(strings)
    return mw.Constraint(builder.finish(start), mw.Limits())


def conforms(text, name):
    assert name in CHECKER.checkers, "install jsonschema[format-nongpl]"
    return CHECKER.conforms(text, name)


@pytest.mark.parametrize("name", EXAMPLES)
def test_everyday_values_are_allowed(name):
    for text in EXAMPLES[name]:
        assert constraint_for(name).matches(text), text


@pytest.mark.parametrize("name", EXAMPLES)
def test_what_is_allowed_passes_the_checker(name):
    rng, vocabulary = random.Random(name), byte_vocabulary()
    compiled = constraint_for(name).compile(vocabulary)
    for _ in range(30):
        tokens = random_walk(compiled.matcher(max_tokens=60), vocabulary, rng)
        text = spelled(vocabulary, tokens).decode()
        assert conforms(text, name), text


@pytest.mark.parametrize("name", [name for name in EXAMPLES if not name.startswith("iri")])
def test_near_misses_are_judged_as_the_checker_does(name):
    rng = random.Random(name)
    for _ in range(400):
        text = list(rng.choice(EXAMPLES[name]))
        for _ in range(rng.randint(1, 2)):
            at = rng.randint(0, len(text))
            text[at : at + rng.randint(0, 2)] = rng.choices(
                "0123569af:./@#?%~TZ[]é", k=rng.randint(0, 2)
            )
        text = "".join(text)
        if constraint_for(name).matches(text):
            assert conforms(text, name), text
        elif format_is_exact(name):
            assert not conforms(text, name), text


def test_dates_follow_the_calendar():
    days = [(year, 2, 29) for year in range(10_000)]
    days += [(year, month, day) for year in (0, 2023) for month in range(14) for day in range(33)]
    for year, month, day in days:
        try:
            exists = bool(datetime.date(year, month, day))
        except ValueError:
            exists = False
        assert constraint_for("date").matches(f"{year:04}-{month:02}-{day:02}") == exists


def test_host_names_keep_their_lengths_and_avoid_punycode():
    hostname = constraint_for("hostname")
    assert not hostname.matches("a" * 64)
    assert not hostname.matches(EXAMPLES["hostname"][-1] + "a")
    assert not hostname.matches("a.XN--x")
    assert constraint_for("hostname", "4").matches("a.XN--x")


@pytest.mark.parametrize("name", ["email", "idn-email"])
def test_addresses_keep_their_lengths(name):
    schema = mw.json_schema({"type": "string", "format": name})
    labels = f"{'b' * 63}.{'c' * 63}."
    for fits, too_long in [
        ("a" * 64 + "@example.org", "a" * 65 + "@example.org"),
        ("a." * 31 + "aa@example.org", "a." * 32 + "a@example.org"),
        (f'"{"@" * 62}"@example.org', f'"{"@" * 63}"@example.org'),
        (f"a@{'b' * 63}.org", f"a@{'b' * 64}.org"),
        (f"{'a' * 64}@{labels}{'d' * 61}", f"{'a' * 64}@{labels}{'d' * 62}"),
    ]:
        assert schema.matches(json.dumps(fits)) and not schema.matches(json.dumps(too_long))


@pytest.mark.parametrize("name", ["email", "idn-email"])
@pytest.mark.parametrize("least", [20, 100, 200])
def test_an_address_with_a_large_minimum_length(name, least):
    schema = mw.json_schema({"type": "string", "format": name, "allOf": [{"minLength": least}]})
    assert not schema.matches('"ana@example.org"')
    rng, vocabulary = random.Random(least), byte_vocabulary()
    tokens = random_walk(schema.compile(vocabulary).matcher(max_tokens=400), vocabulary, rng)
    text = json.loads(spelled(vocabulary, tokens))
    assert least <= len(text) <= 254 and conforms(text, name)


@pytest.mark.parametrize("letter", "é名🐈")
def test_an_international_local_part_is_counted_in_bytes(letter):
    local_part = letter * 5 + "a" * (64 - 5 * len(letter.encode()))
    assert constraint_for("idn-email").matches(f"{local_part}@example.org")
    assert not constraint_for("idn-email").matches(f"{local_part}a@example.org")


def test_the_longest_international_names_fit_once_encoded():
    rng = random.Random(0)
    for _ in range(300):
        labels = ["".join(rng.choices("aßÿάώаџぁゖァヺ一丁龥가각힣", k=12)) for _ in range(4)]
        assert constraint_for("idn-hostname").matches(".".join(labels))
        assert conforms(".".join(labels), "idn-hostname")


def test_other_formats_are_annotations():
    assert format_expr("int32", "2020-12") is None


@pytest.mark.parametrize("draft", ["4", "6", "7", "2019-09", "2020-12"])
def test_the_official_suite(draft):
    folder = data_path("json-schema-test-suite", "tests", f"draft{draft}", "optional", "format")
    groups = [group for path in folder.glob("*.json") for group in json.loads(path.read_bytes())]
    assert groups
    for group in groups:
        name = group["schema"]["format"]
        for test in group["tests"]:
            if name in EXAMPLES and isinstance(test["data"], str):
                allowed = constraint_for(name, draft).matches(test["data"])
                assert test["valid"] or not allowed, test
                if test["valid"] and format_is_exact(name):
                    assert allowed == conforms(test["data"], name), test
