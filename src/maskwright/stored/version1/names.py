"""The paths that version-1 pickles name. Where one has since gone, a stand-in is put there."""

from __future__ import annotations

import sys
from collections import namedtuple
from collections.abc import Mapping
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace
from typing import Any

from ...vocabulary.llama_cpp import GgufTokenizer
from ...vocabulary.table import Table
from .constraints import become


class _BackendEncoder:
    def __setstate__(self, state: Mapping[str, Any]) -> None:
        fields = {"tokenizer": state["_tokenizer"].to_str(), "ids": [*state["_true_ids"].items()]}
        become(self, "tokenizers_encoder", fields)


def _encode_pieces(model: Any, text: str) -> Any:
    return model.encode(text, out_type=int)


def old_names(public: Mapping[str, Any]) -> dict[str, Any]:
    """Each path below the package, with what can stand for it. `public` holds today's exports."""
    # It becomes the right subclass as it is filled.
    constraint = public["Constraint"]
    return {
        "constraint.Constraint": constraint,
        "frontends.combinators._Alternatives": constraint,
        "frontends.combinators._Sequence": constraint,
        "frontends.combinators.composite.Composite": constraint,
        "frontends.json_schema.constraint.JsonSchema": constraint,
        "frontends.json_schema.document.Skipped": namedtuple("Skipped", "keyword pointer reason"),
        "frontends.python_types.TypeConstraint": constraint,
        "frontends.reasoning._Reasoning": constraint,
        "frontends.tools._ToolCalls": constraint,
        "frontends.tools.ToolCall": public["ToolCall"],
        "frontends.tools.definitions.DefinedTool": SimpleNamespace,
        "frontends.tools.definitions.FunctionTool": SimpleNamespace,
        "frontends.tools.formats.Format": SimpleNamespace,
        "frontends.tools.formats.Prose": int,
        "ir.program.Program": namedtuple("Program", "records start"),
        "limits.Limits": public["Limits"],
        "models.answer.Result": public["Result"],
        "vocabulary.huggingface._BackendEncoder": _BackendEncoder,
        "vocabulary.llama_cpp._Tokenizer": GgufTokenizer,
        "vocabulary.sentencepiece._encode": _encode_pieces,
        "vocabulary.table.Table": Table,
        "vocabulary.vocabulary.Vocabulary": public["Vocabulary"],
    }


def keep_old_names(public: Mapping[str, Any]) -> None:
    for path, stand_in in old_names(public).items():
        name, _, attribute = f"maskwright.{path}".rpartition(".")
        if module := _loaded_or_made(name):
            vars(module).setdefault(attribute, stand_in)


def _loaded_or_made(name: str) -> ModuleType | None:
    """None for a module that exists but is loaded on demand, which must keep its own names."""
    if name not in sys.modules:
        parent = _loaded_or_made(name.rpartition(".")[0])
        if parent is None or (hasattr(parent, "__path__") and find_spec(name)):
            return None
        sys.modules[name] = ModuleType(name)
    return sys.modules[name]
