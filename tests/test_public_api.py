"""Pins the public names and signatures. `python tests/test_public_api.py` prints them anew."""

import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path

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


def test_the_public_surface_is_as_pinned():
    assert list(describe()) == PINNED.read_text(encoding="utf-8").splitlines()


def test_importing_loads_no_heavy_package():
    code = "import sys, maskwright; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "transformers", "pydantic", "lark"} & set(loaded)


if __name__ == "__main__":
    print(*describe(), sep="\n")
