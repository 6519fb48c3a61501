import itertools
import json
import pickle
import random

import pytest
from support.walks import accepts, random_walk

import maskwright as mw

BYTES = [bytes([byte]) for byte in range(256)]
VOCABULARY = mw.Vocabulary.from_bytes([*BYTES, None], stop_tokens=[256])
ANY = {"type": "any_text"}


@pytest.fixture(scope="module")
def xgrammar():
    """Imported late, as it loads torch."""
    import xgrammar

    return xgrammar


def whole(format):
    return {"type": "structural_tag", "format": format}


def const(value):
    return {"type": "const_string", "value": value}


def tag(begin, content, end):
    return {"type": "tag", "begin": begin, "content": content, "end": end}


def token(value):
    return {"type": "token", "token": value}


def schema(value, **fields):
    return {"type": "json_schema", "json_schema": value, **fields}


def their_judge(xgrammar, spec, pieces=BYTES):
    info = xgrammar.TokenizerInfo([*pieces, b""], stop_token_ids=[len(pieces)])
    compiled = xgrammar.GrammarCompiler(info, max_threads=1).compile_structural_tag(spec)
    matcher = xgrammar.GrammarMatcher(compiled)

    def judge(tokens):
        matcher.reset()
        return all(map(matcher.accept_token, [*tokens, len(pieces)]))

    return judge


def random_format(rng, depth):
    def word():
        return "".join(rng.choices("abc", k=rng.randint(1, 2)))

    def inner():
        return random_format(rng, depth - 1)

    def tags(start):
        return [tag(start + rest, inner(), word()) for rest in rng.sample(["", "a", "b"], 2)]

    flags = {"at_least_one": rng.random() < 0.4, "stop_after_first": rng.random() < 0.4}
    trigger = word()
    leaves = [
        lambda: const(word()),
        lambda: {**ANY, "excludes": [word()], "max_chars": rng.choice([None, 2])},
        lambda: {"type": "regex", "pattern": "a|bc?"},
        lambda: {"type": "grammar", "grammar": 'root ::= "a" root "b" | "c"'},
    ]
    branches = [
        lambda: {"type": rng.choice(["or", "sequence"]), "elements": [inner(), inner()]},
        lambda: {"type": rng.choice(["optional", "plus", "star"]), "content": inner()},
        lambda: {"type": "repeat", "min": 2, "max": rng.choice([-1, 3]), "content": const(word())},
        lambda: tag(word(), inner(), rng.choice([word(), [word(), word()]])),
        lambda: {"type": "tags_with_separator", "tags": tags(""), "separator": word(), **flags},
        lambda: {"type": "triggered_tags", "triggers": [trigger], "tags": tags(trigger), **flags},
        lambda: {
            "type": "dispatch",
            "rules": [["ab", inner()], [rng.choice(["aa", "bc", "ca"]), inner()]],
            "loop": rng.random() < 0.5,
            "excludes": rng.choice([[], ["cc"], ["ba"], ["c"]]),
        },
    ]
    return rng.choice(branches if depth and rng.random() < 0.8 else leaves)()


@pytest.mark.parametrize("seed", range(40))
def test_random_tags_agree_with_xgrammar(xgrammar, seed):
    spec = whole(random_format(random.Random(seed), 2))
    judge, ours = their_judge(xgrammar, spec), mw.structural_tag(spec)
    for length in range(6):
        for text in map("".join, itertools.product("abc", repeat=length)):
            assert ours.matches(text) == judge(text.encode()), (text, spec)


OTHER = {"type": "any_tokens", "exclude_tokens": ["b"]}
TOKEN_TAGS = [tag(token(2), OTHER, token(3)), tag(token(2), const("b"), "a")]


@pytest.mark.parametrize(
    "format",
    [
        tag(token("<x>"), OTHER, token(3)),
        tag("a", {"type": "plus", "content": {"type": "exclude_token"}}, token(3)),
        {"type": "token_dispatch", "rules": [[2, const("ab")]], "exclude_tokens": [3]},
        {"type": "token_dispatch", "rules": [[2, token(3)], ["a", const("b")]], "loop": False},
        *(
            {
                "type": "token_triggered_tags",
                "trigger_tokens": [2],
                "tags": TOKEN_TAGS,
                "at_least_one": first,
                "stop_after_first": stop,
            }
            for first, stop in itertools.product([False, True], repeat=2)
        ),
    ],
)
def test_token_nodes_agree_with_xgrammar(xgrammar, format):
    pieces = [b"a", b"b", b"<x>", b"<y>"]
    judge = their_judge(xgrammar, whole(format), pieces)
    vocabulary = mw.Vocabulary.from_bytes([*pieces, None], stop_tokens=[4])
    compiled = mw.structural_tag(whole(format)).compile(vocabulary)
    for length in range(6):
        for tokens in itertools.product(range(4), repeat=length):
            assert accepts(compiled, tokens) == judge(tokens), tokens


ARGUMENTS = {
    "type": "object",
    "properties": {
        "city": {"type": "string"},
        "days": {"type": "integer", "minimum": 1, "maximum": 9},
        "unit": {"enum": ["C", "F"]},
        "tags": {"type": "array", "items": {"enum": ["x", "y"]}, "maxItems": 2},
        "place": {
            "type": "object",
            "properties": {"near": {"type": "boolean"}},
            "required": ["near"],
        },
    },
    "required": ["city", "days", "unit", "tags"],
}
MODELS = [
    *("llama", "kimi", "kimi_k3", "deepseek_r1", "deepseek_v3_1", "deepseek_v3_2", "deepseek_v4"),
    *("deepseek_v4_1", "qwen_3", "qwen_3_5", "mimo", "harmony", "minimax", "minimax_m3"),
    *("glm_4_7", "gemma_4", "cohere", "exaone"),
]


@pytest.mark.parametrize("model", MODELS)
def test_walks_through_built_in_formats_satisfy_xgrammar(xgrammar, model):
    tools = [{"type": "function", "function": {"name": "weather", "parameters": ARGUMENTS}}]
    printable = [bytes([byte]) for byte in b"\n" + bytes(range(32, 127))]
    pieces = [*printable, *(char.encode() for char in "｜▁")]
    vocabulary = mw.Vocabulary.from_bytes([*pieces, None], stop_tokens=[len(pieces)])
    rng = random.Random(0)
    for tool_choice in ("auto", "required"):
        spec = xgrammar.get_model_structural_tag(
            model, tools=tools, tool_choice=tool_choice, reasoning=tool_choice == "auto"
        )
        judge = their_judge(xgrammar, spec, pieces)
        compiled = mw.structural_tag(spec, extra_keys=False, whitespace="compact").compile(
            vocabulary
        )
        for _ in range(3):
            tokens = random_walk(compiled.matcher(max_tokens=500), vocabulary, rng, wander=500)
            assert judge(tokens), vocabulary._text(tokens, False)


SMALL = {
    "properties": {
        "a": {"type": "string", "pattern": "^x+$", "maxLength": 2},
        "b": {"$ref": "#/$defs/list"},
    },
    "required": ["a"],
    "$defs": {"list": {"type": "array", "items": {"enum": [1, "y"]}}},
}
M3, DSML = "]<]minimax[>[", "｜DSML｜parameter"
WRITTEN = {
    "qwen_xml": '<parameter=a>\nxx\n</parameter>\n<parameter=b>\n[1, "y"]\n</parameter>',
    "minimax_xml": '<parameter name="a">xx</parameter>\n<parameter name="b">[1]</parameter>\n',
    "deepseek_xml": f'<{DSML} name="a" string="true">xx</{DSML}>\n'
    f'<{DSML} name="b" string="false">[1]</{DSML}>',
    "glm_xml": "<arg_key>a</arg_key>\n<arg_value>xx</arg_value>"
    "<arg_key>b</arg_key><arg_value>[1]</arg_value>",
    "kimi_k3_xml": '<|open|>argument key="a" type="string"<|sep|>xx<|close|>argument<|sep|>'
    '<|open|>argument key="b" type="array"<|sep|>[1]<|close|>argument<|sep|>',
    "minimax_m3_xml": f"{M3}<a>xx{M3}</a>{M3}<b>{M3}<item>1{M3}</item>{M3}</b>",
    "cohere_xml": '<cofl:value name="a" type="raw">xx</cofl:value><cofl:value name="b" type="list">'
    '<cofl:value type="json">1</cofl:value><cofl:value type="raw">y</cofl:value></cofl:value>',
    "gemma": '{a:<|"|>xx<|"|>,b:[1,<|"|>y<|"|>]}',
}


@pytest.mark.parametrize("style", WRITTEN)
def test_styles_keep_the_schema(style):
    constraint, text = mw.structural_tag(whole(schema(SMALL, style=style))), WRITTEN[style]
    assert constraint.matches(text)
    for wrong in (text.replace("xx", "xxx"), text.replace("xx", "z"), text.replace("1", "2"), ""):
        assert not constraint.matches(wrong), wrong


def parameters(*names):
    return "".join(f"<parameter={name}>1</parameter>" for name in names)


@pytest.mark.parametrize("any_order", [False, True])
def test_styles_never_repeat_or_drop_a_key(any_order):
    value = {"properties": dict.fromkeys("abc", True), "required": ["b"], "maxProperties": 2}
    constraint = mw.structural_tag(whole(schema(value, style="qwen_xml", any_order=any_order)))
    for length in range(4):
        for names in itertools.product("abcd", repeat=length):
            valid = "b" in names and "d" not in names and len(set(names)) == length <= 2
            in_order = any_order or list(names) == sorted(names)
            assert constraint.matches(parameters(*names)) == (valid and in_order), names


def test_a_style_with_no_listed_keys():
    constraint = mw.structural_tag(whole({"type": "qwen_xml_parameter", "json_schema": True}))
    assert constraint.matches(parameters("any", "name"))
    assert not constraint.matches("<parameter=a></parameter></parameter>")


@pytest.mark.parametrize("style", WRITTEN)
def test_a_style_writes_a_lone_value_as_xgrammar_does(xgrammar, style):
    texts = ["", "a", "ab", " a", "\na\n", '"a"', '<|"|>a<|"|>', "7", " 7", "12", "null"]
    for value in (
        {"type": "string"},
        {"enum": ["a", "ab"]},
        {"type": "integer", "minimum": 0, "maximum": 9},
        {"type": "null"},
    ):
        spec = whole(schema(value, style=style))
        judge, ours = their_judge(xgrammar, spec), mw.structural_tag(spec)
        for text in texts:
            assert ours.matches(text) == judge(text.encode()), (value, text)


def test_a_lone_string_keeps_its_schema_and_ends_with_its_tag():
    value = schema({"type": "string", "minLength": 2, "pattern": "^x"}, style="qwen_xml")
    constraint = mw.structural_tag(whole(tag("<v>", value, "</v>")))
    assert constraint.matches('<v>x"\n</v>')
    for wrong in ("<v>x</v>", "<v>yx</v>", "<v>x</v></v>"):
        assert not constraint.matches(wrong)


def test_a_style_that_repeats_its_keys_refuses_a_tool_that_is_not_strict(xgrammar):
    def spec(parameters, strict):
        function = {"name": "now", "parameters": parameters, "strict": strict}
        tools = [{"type": "function", "function": function}]
        return xgrammar.get_model_structural_tag("minimax_m3", tools=tools, tool_choice="required")

    with pytest.raises(mw.UnsupportedError, match="make the tool strict"):
        mw.structural_tag(spec(ARGUMENTS, False))
    call = f'{M3}<tool_call>\n{M3}<invoke name="now">{M3}</invoke>\n{M3}</tool_call>'
    no_arguments = mw.structural_tag(spec({"type": "object", "properties": {}}, True))
    assert no_arguments.matches(f"</mm:think>{call}")


def test_json_options():
    short = mw.structural_tag(whole(schema(True, max_whitespace_cnt=2)))
    assert short.matches('{\n\n"a"  :  ["    "]}')
    assert not short.matches("[1,   2]")
    value = {"properties": {"no": {}, "e": {"enum": ["yes", "not"]}}}
    clean = mw.structural_tag(whole(schema(value, excludes=["no"])))
    assert clean.matches('{"e": "yes", "n": ["on"]}')
    for text in ('{"no": 1}', '{"e": "not"}', '{"snow": 1}', '{"a": ["snow"]}'):
        assert not clean.matches(text)
    value = {"properties": {"a": {}, "b": {}}, "required": ["a", "b"]}
    for any_order in (False, True):
        constraint = mw.structural_tag(whole(schema(value, any_order=any_order)))
        assert constraint.matches('{"b": 1, "a": 1}') == any_order


def test_any_text_counts_tokens():
    compiled = mw.structural_tag(whole(tag("", {**ANY, "max_tokens": 2}, "!"))).compile(VOCABULARY)
    assert accepts(compiled, b"ab!")
    assert not accepts(compiled, b"abc!")


def test_the_older_form_as_text():
    structure = {"begin": "<f=a>", "schema": {"type": "integer"}, "end": "</f>"}
    spec = json.dumps({"type": "structural_tag", "structures": [structure], "triggers": ["<f="]})
    constraint = pickle.loads(pickle.dumps(mw.structural_tag(spec)))
    assert constraint.matches("so <f=a>1</f> and <f=a>2</f> <f")
    assert not constraint.matches("so <f=b>1</f>")


def test_the_older_form_as_sglang_sends_it():
    structures = [{"begin": "<f>", "schema": None, "end": "</f>"}]
    spec = {"structures": structures, "triggers": ["<f>"], "at_least_one": True}
    assert mw.structural_tag(spec).matches("<f>{}</f>")
    assert not mw.structural_tag(spec).matches("Hello")


def test_control_tokens_in_strings():
    controls = {"<|channel|>": 256, "<|message|>": 257, "<|end|>": 258, "<|stop|>": 259}
    vocabulary = mw.Vocabulary.from_bytes(
        [*BYTES, *[None] * 4], special_tokens=controls, stop_tokens=[259]
    )
    constraint = mw.structural_tag(whole(tag("<|channel|>final<|message|>", ANY, "<|end|>")))
    assert accepts(constraint.compile(vocabulary), [256, *b"final", 257, *b"Hi", 258])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("{", "line 1, column 2"),
        ([], "#: expected an object"),
        ({"type": "structural_tag"}, "format"),
        (whole({"type": "magic"}), "#/format: .*'magic'"),
        (whole({"type": ["or"]}), "#/format/type"),
        (whole({**ANY, "min_chars": 2}), "min_chars"),
        (whole({**ANY, "excludes": [""]}), "#/format/excludes/0"),
        (whole({**ANY, "max_chars": -1}), "max_chars"),
        (whole({"type": "or", "elements": [ANY, "x"]}), "#/format/elements/1"),
        (whole(tag("a", {"type": "regex", "pattern": "("}, "b")), "#/format/content/pattern"),
        (whole({"type": "grammar", "grammar": "root ::= x"}), "#/format/grammar, line 1"),
        (whole(schema({"type": "whole"})), "#/format/json_schema/type"),
        (whole(schema(True, style="yaml")), "yaml"),
        (whole(schema(True, style="minimax_m3_xml")), "#/format/json_schema: .*strict"),
        (whole(schema({"dependentRequired": {"a": ["b"]}}, style="glm_xml")), "depend"),
        (whole({"type": "repeat", "min": 3, "max": 2, "content": ANY}), "min"),
        (whole({"type": "triggered_tags", "triggers": ["x"], "tags": [tag("y", ANY, "z")]}), "'y'"),
        (whole({"type": "triggered_tags", "triggers": ["x"], "tags": TOKEN_TAGS}), "triggers"),
        (whole({"type": "dispatch", "rules": [["a"]]}), "pair"),
        (whole(token(-1)), "#/format: token ids"),
        (whole(const("\ud800")), "surrogate"),
    ],
)
def test_mistakes_are_named(spec, message):
    with pytest.raises(mw.ConstraintError, match=message):
        mw.structural_tag(spec)


def test_hostile_tags_meet_a_limit():
    circle = {"type": "star"}
    circle["content"] = circle
    doubling = const("")
    for _ in range(60):
        doubling = {"type": "sequence", "elements": [doubling, doubling]}
    long_trigger = {"type": "dispatch", "rules": [["a" * 100_000, ANY]]}
    for part in (schema({"enum": list(map(str, range(5000)))}), {"type": "regex", "pattern": "a"}):
        with pytest.raises(mw.LimitError, match="grammar_size"):
            mw.structural_tag(
                whole({"type": "or", "elements": [part] * 100}), limits=mw.Limits(grammar_size=9000)
            )
    for spec in (whole(circle), whole(doubling), whole(long_trigger), "[" * 50_000):
        with pytest.raises(mw.LimitError):
            mw.structural_tag(spec)


def test_a_number_in_a_tags_text_is_not_rounded():
    exact = "0.10000000000000000001"
    constraint = mw.structural_tag(
        f'{{"type": "json_schema", "json_schema": {{"const": {exact}}}}}'
    )
    assert constraint.matches(exact)
    assert not constraint.matches("0.1")


def test_a_string_that_many_keys_share_is_respelled_once():
    keys = [f"key{number}" for number in range(300)]
    properties = {
        key: {"anyOf": [{"$ref": "#/$defs/name"}, {"const": number}]}
        for number, key in enumerate(keys)
    }
    name = {"type": "string", "pattern": f"^({'|'.join(keys)})$"}
    schema = {"type": "object", "properties": properties, "$defs": {"name": name}}
    node = {"type": "json_schema", "style": "qwen_xml", "json_schema": schema}
    constraint = mw.structural_tag(node, limits=mw.Limits(grammar_size=30_000))
    assert constraint.matches("<parameter=key7>key299</parameter>")
    assert not constraint.matches("<parameter=key7>key300</parameter>")


@pytest.mark.parametrize("most", [3, 40])
def test_a_style_respells_the_items_that_contains_does_not_count(most):
    labels = {"type": "array", "contains": {"const": "x"}, "maxContains": most}
    schema = {"type": "object", "properties": {"a": labels | {"items": {"type": "string"}}}}
    node = {"type": "json_schema", "json_schema": schema, "style": "gemma"}
    constraint = mw.structural_tag({"type": "structural_tag", "format": node})
    assert constraint.matches('{a:[<|"|>x<|"|>,<|"|>y<|"|>]}')
    assert not constraint.matches('{a:[<|"|>x<|"|>,"y"]}')
