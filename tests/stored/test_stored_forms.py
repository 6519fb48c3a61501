"""What today's pickles hold, and the plain form of a program."""

import copy
import gc
import io
import json
import pickle
import random
import subprocess
import sys
import weakref
from dataclasses import replace
from pathlib import Path

import pytest
from stored.samples import CONSTRAINTS, VOCABULARIES, behaviour, bytes_vocabulary
from support import random_programs

import maskwright as mw
from maskwright import stored
from maskwright.ir import expr
from maskwright.stored.programs import program_from_data, program_to_data
from maskwright.stored.version1.names import old_names

HERE = Path(__file__).parent
LIMITS = mw.Limits()


def our_names(data):
    names = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Spy(io.BytesIO(data)).load()
    return {name for name in names if name.startswith("maskwright")}


def again(thing):
    return pickle.loads(pickle.dumps(thing))


def plain(value):
    """With the types of nodes, which equality of tuples ignores."""
    if isinstance(value, list | tuple):
        return [type(value) if hasattr(value, "_fields") else None, *map(plain, value)]
    return value


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_a_pickled_constraint_names_only_the_loader(name):
    compiled = CONSTRAINTS[name].make().compile(bytes_vocabulary())
    # A user's type may mention that public class.
    assert our_names(pickle.dumps(compiled)) - {"maskwright.Quote"} == {"maskwright.stored.load"}


@pytest.mark.parametrize("name", VOCABULARIES)
def test_a_pickled_vocabulary_names_only_the_loader_and_is_shared(name):
    vocabulary = VOCABULARIES[name]()
    assert our_names(pickle.dumps(vocabulary)) == {"maskwright.stored.load"}
    opened = again(vocabulary)
    assert behaviour(opened) == behaviour(vocabulary)
    assert again(opened) is opened
    assert again(mw.choice(["the"]).compile(vocabulary)).vocabulary is opened


def test_vocabularies_are_shared_only_while_equal_and_in_use():
    table = bytes_vocabulary()._table
    opened = again(mw.Vocabulary(table))
    assert again(bytes_vocabulary()) is opened
    changes = [
        {"tokens": [b"x", *table.tokens[1:]]},
        {"special_tokens": {"</s>": 259}},
        {"stop_tokens": [258]},
        {"leading_space": True},
        {"encode": str.encode},
    ]
    assert all(again(mw.Vocabulary(replace(table, **each))) is not opened for each in changes)
    held = weakref.ref(again(mw.Vocabulary.from_bytes([b"held by nobody"])))
    gc.collect()
    assert held() is None


def test_a_part_that_is_used_twice_is_stored_once():
    inner = mw.from_type(list[int])
    first, second = again([mw.reasoning(inner), mw.one_of(inner, "no")])
    assert first._answer is second._options[0]
    assert copy.deepcopy(first).parse("</think>[1]") == [1]


@pytest.mark.parametrize(
    "content", [(stored.VERSION + 1, "new", "shape", 3), (stored.VERSION, "new", {})]
)
def test_what_a_later_release_wrote_is_refused(content):
    class Later:
        def __reduce__(self):
            return stored.load, content

    with pytest.raises(mw.UsageError, match="upgrade Maskwright"):
        again(Later())


def test_every_name_in_version_1_is_known():
    files = (HERE / "version-1").iterdir()
    named = {name for file in files for name in our_names(file.read_bytes())}
    assert named <= {f"maskwright.{path}" for path in old_names(vars(mw))}


def test_version_1_opens_when_all_its_modules_have_gone():
    code = """
import pickle, sys, maskwright
from pathlib import Path
from stored.samples import CONSTRAINTS, behaviour
from maskwright.stored.version1 import names

maskwright.from_type(int)
for path in names.old_names(vars(maskwright)):
    module, _, name = f"maskwright.{path}".rpartition(".")
    if not module.endswith(("python_types", "constraint", "limits")):
        sys.modules[module] = type(sys)(module)
names.find_spec = lambda name: None
del sys.modules["maskwright.frontends.tools"], sys.modules["maskwright.frontends.tools.formats"]
names.keep_old_names(vars(maskwright))

def load(name):
    return pickle.loads(Path(f"stored/version-1/{name}.pickle").read_bytes())

for name in ("one_of", "reasoning", "mistral_v11_calls"):
    assert load(f"constraint-{name}").parse(CONSTRAINTS[name].valid) == CONSTRAINTS[name].value
vocabulary, recorded = load("vocabulary-tokenizers")
assert behaviour(vocabulary) == recorded
"""
    paths = [str(Path(mw.__file__).parents[1]), str(HERE.parent)]
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path[:0] = {paths}{code}"],
        cwd=HERE.parent,
        check=True,
    )


def programs():
    yield from (sample.make()._program for sample in CONSTRAINTS.values())
    yield mw.json_schema({"properties": {"".join(map(chr, range(200))): {}}})._program
    yield mw.json_schema({"minimum": -(10**900), "maximum": 1e-300, "multipleOf": 0.5})._program
    rng = random.Random(0)
    for name in ("lexeme", "number", "token_rules", "capped_text", "object"):
        yield from (getattr(random_programs, f"random_{name}")(rng) for _ in range(60))


def test_a_program_comes_back_from_json():
    for program in programs():
        data = json.loads(json.dumps(program_to_data(program)))
        assert plain(program_from_data(data, LIMITS)) == plain(program)


def lexeme(*code):
    return ["lexeme", list(map(int, code)), 0, expr.UNBOUNDED, expr.UNBOUNDED]


def pattern(node):
    return lexeme(0, 0, *expr.encode(node))


def an_object(keys, required=()):
    return ["object", [0] * 6, keys, [0] * len(keys), list(required), [], [], 0, 9, True]


NO_BOUND = [0] * 5
MALFORMED = [
    None,
    ["unknown"],
    ["literals", ["\ud800"]],
    ["literals", [1]],
    ["chain", [2]],
    ["choice", [-2]],
    ["choice", [True]],
    ["tokens", [-1], [], False],
    ["rule", [[0, 0, 1]], [1], 0, 1],
    ["rule", [[0, 0, 20_000_000, False]], [1], 0, 1],
    ["rule", [], [0], 2**31, 2**31],
    ["array", ["chain", []], None],
    ["capture", "itself", 1, None, False],
    an_object(["bare"]),
    an_object(['"\\u0061"']),
    an_object(['"a"', '"a"']),
    an_object(['"a"'], [1]),
    lexeme(),
    lexeme(0, 3, *expr.encode(expr.EMPTY)),
    lexeme(0, 0, expr.Op.CONCAT, 1, 0, 0),
    lexeme(0, 0, expr.Op.LITERAL, 0, 5, 97),
    pattern(expr.Expr(expr.Op.CHARS, numbers=(99, 97))),
    pattern(expr.Expr(expr.Op.CHARS, numbers=(97,))),
    pattern(expr.behind(expr.concat(expr.END, expr.END))),
    lexeme(1, 0, 1, 100, 0, 1, 0, 0, 1, 0, 0, 0, 1, 10, *NO_BOUND),
    lexeme(1, 0, 1, 100, 0, 1, 2**31, 0, *NO_BOUND, *NO_BOUND),
    lexeme(1, 0, 1, 100, 10**7, 1, 0, 1, *NO_BOUND, *NO_BOUND),
    lexeme(1, 0, 1, 100, 0, 1, 0, 0, *NO_BOUND, *NO_BOUND, 7),
]


def with_node(node):
    return {"version": stored.VERSION, "nodes": [["literals", ["a"]], node], "start": 1}


@pytest.mark.parametrize("node", MALFORMED, ids=ascii)
def test_a_malformed_node_is_named(node):
    with pytest.raises(mw.ConstraintError, match=r"^#/nodes/1: "):
        program_from_data(with_node(node), LIMITS)


@pytest.mark.parametrize("data", [[], {}, with_node(["chain", []]) | {"start": 2}])
def test_what_is_no_program_is_refused(data):
    with pytest.raises(mw.ConstraintError, match="a program"):
        program_from_data(data, LIMITS)


def test_a_program_is_held_to_limits():
    with pytest.raises(mw.LimitError, match="grammar_size"):
        program_from_data(with_node(["chain", [0]]), mw.Limits(grammar_size=1))
    nested = [word for below in range(1000) for word in (expr.Op.COMPLEMENT, 1, 0, below)]
    with pytest.raises(mw.LimitError, match="nesting"):
        program_from_data(with_node(lexeme(0, 0, *expr.encode(expr.EMPTY), *nested)), LIMITS)
