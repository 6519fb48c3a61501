"""Pins the public names and signatures.

`public_api.txt` only gains lines. When a function takes a new optional argument, its new signature
is one more line, and the old line goes on being checked as calls that must still work.
`python tests/test_public_api.py` appends the lines that are missing.
"""

import ast
import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import maskwright as mw
import maskwright.grammars
from maskwright.models.options import Options
from maskwright.models.trace import TraceStep

PINNED = Path(__file__).with_name("public_api.txt")


def signature(function):
    """Without annotations, which are free to become more exact."""
    if hasattr(function, "__nb_signature__"):
        text, _, defaults = function.__nb_signature__[0]
        names = re.sub(r": [^,=)]+", "", text[text.index("(") : text.index(" ->")])
        return re.sub(r"= \\(\d)", lambda slot: f"={defaults[int(slot[1])]}", names)
    whole = inspect.signature(function)
    parameters = [
        parameter.replace(
            annotation=parameter.empty,
            default=... if isinstance(parameter.default, mw.Limits) else parameter.default,
        )
        for parameter in whole.parameters.values()
    ]
    return str(whole.replace(parameters=parameters, return_annotation=whole.empty))


def describe_class(name, cls):
    bases = [base.__name__ for base in cls.__bases__ if issubclass(base, BaseException)]
    yield f"class {name}({', '.join(bases)})"
    if issubclass(cls, BaseException):
        return
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    members = {*dir(cls), *(field.name for field in fields)}
    members -= set(dir(str)) if issubclass(cls, str) else set()
    for member in sorted(member for member in members if not member.startswith("_")):
        value = getattr(cls, member, None)
        yield f"{name}.{member}{signature(value) if callable(value) else ''}"


def describe():
    for module in (mw, maskwright.grammars):
        for name in module.__all__:
            value = getattr(module, name)
            full_name = f"{module.__name__}.{name}"
            if inspect.isclass(value):
                yield from describe_class(full_name, value)
            else:
                yield full_name + (signature(value) if callable(value) else "")
    yield f"maskwright.LogitsProcessor{signature(mw.LogitsProcessor)}"
    yield f"maskwright.LogitsProcessor.reset{signature(mw.LogitsProcessor.reset)}"
    yield f"options of Model.generate{signature(Options)}"
    yield from describe_class("maskwright.Trace.steps[0]", TraceStep)
    yield f"fields of Limits{signature(mw.Limits)}"
    for name, example in examples().items():
        fields = getattr(example, "_fields", None) or vars(example)
        yield f"attributes of {name}: {', '.join(f for f in fields if not f.startswith('_'))}"


def examples():
    """Of what has attributes that its class does not show, or a class that is not exported."""
    vocabulary = mw.Vocabulary.from_bytes([b"a"])
    lenient = mw.json_schema({"pattern": r"(a)\1"}, strict=False)
    return {
        "CompiledConstraint": mw.choice(["a"]).compile(vocabulary),
        "explain(...)": mw.JSON.explain(""),
        "json_schema(...).skipped[0]": lenient.skipped[0],
        "BudgetError": mw.BudgetError(1, 2),
        "ConstraintError": mw.ConstraintError(""),
        "LimitError": mw.LimitError("", ""),
        "OutputError": mw.OutputError("", ""),
    }


def pinned():
    return PINNED.read_text(encoding="utf-8").splitlines()


def unpinned():
    known = set(pinned())
    return [line for line in describe() if line not in known]


def parts(line):
    """What a line is about, and its signature, bases or attributes."""
    return re.fullmatch(r"(attributes of .*?: |[^(]*)(.*)", line).groups()


def parameters(text):
    """Those that go by position, those that go by keyword alone, and the catch-alls."""
    found = ast.parse(f"def f{text}: pass").body[0].args
    ordered = [*found.posonlyargs, *found.args]
    defaults = [None] * (len(ordered) - len(found.defaults)) + found.defaults
    by_position = [
        (each.arg, each in found.args, default and ast.unparse(default))
        for each, default in zip(ordered, defaults, strict=True)
    ]
    by_keyword = {
        (each.arg, default and ast.unparse(default))
        for each, default in zip(found.kwonlyargs, found.kw_defaults, strict=True)
    }
    return by_position, by_keyword, {kind for kind in ("vararg", "kwarg") if getattr(found, kind)}


def keeps_working(old_line, new_line):
    """Whether every use that the old line describes means the same under the new one."""
    (subject, old), (_, new) = parts(old_line), parts(new_line)
    if subject.startswith(("attributes of", "class ")):
        return set(re.findall(r"\w+", old)) <= set(re.findall(r"\w+", new))
    if not old or not new:
        return old == new
    (ordered, named, rest), (new_ordered, new_named, new_rest) = parameters(old), parameters(new)
    added = [*new_ordered[len(ordered) :], *(new_named - named)]
    return (
        new_ordered[: len(ordered)] == ordered
        and ("vararg" not in rest or new_ordered == ordered)
        and named <= new_named
        and rest <= new_rest
        and all(parameter[-1] is not None for parameter in added)
    )


def test_the_whole_public_surface_is_pinned():
    assert not unpinned()


def test_every_pinned_line_keeps_working():
    today = {parts(line)[0]: line for line in describe()}
    assert not [line for line in pinned() if parts(line)[0] not in today]
    assert not [line for line in pinned() if not keeps_working(line, today[parts(line)[0]])]


@pytest.mark.parametrize(
    ("old", "new", "is_compatible"),
    [
        ("f(a, *, b=1)", "f(a, *, c=None, b=1)", True),
        ("f(a, **options)", "f(a, b=1, *, c=None, **options)", True),
        ("attributes of f(...): a, b", "attributes of f(...): a, c, b", True),
        ("attributes of f(...): a, b", "attributes of f(...): a", False),
        ("class E(A, B)", "class E(A)", False),
        ("f(a, *, b=1)", "f(a, *, b=2)", False),
        ("f(a, *, b=1)", "f(a, *, b=1, c)", False),
        ("f(a, *, b=1)", "f(a)", False),
        ("f(a, b=1)", "f(a, c=1, b=1)", False),
        ("f(a, b=1)", "f(a, *, b=1)", False),
        ("f(a)", "f(a, /)", False),
        ("f(a, **options)", "f(a)", False),
        ("f(*parts)", "f(a=1, *parts)", False),
        ("C.size", "C.size(self)", False),
    ],
)
def test_only_optional_additions_are_compatible(old, new, is_compatible):
    assert keeps_working(old, new) == is_compatible


def test_importing_loads_no_heavy_package():
    code = "import sys, maskwright; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "transformers", "pydantic", "lark"} & set(loaded)


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in pinned() + unpinned()), encoding="utf-8")
