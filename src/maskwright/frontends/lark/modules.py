"""Gathers a grammar's definitions, from its own statements and from the files that it imports.

As in Lark, the names of an imported file get its path as a prefix, unless they were asked for.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import cast

from ...errors import UsageError, brief
from ...limits import DEFAULT_LIMITS, check_source_size
from ...text_files import read_text
from ..cfg.source import Source, Word
from ..cfg.tree import Budget
from .dialect import LARK, Dialect, dialect_of
from .syntax import Parsed, Syntax, Tree, is_terminal, parse, subtrees, words

Folder = str | os.PathLike[str] | None

_LIBRARY = resources.files("lark") / "grammars"
# In the budget's parts. A file costs a read even if it holds nothing.
_IMPORT_COST = 50
_library_cache: dict[str, tuple[Source, Parsed]] = {}


@dataclass(eq=False)
class Module:
    """One file. `rename` gives the name that one of its own has in the whole grammar."""

    source: Source
    rename: Callable[[str], str]
    dialect: Dialect
    definitions: dict[str, Definition] = field(default_factory=dict)
    ignored: list[Syntax] = field(default_factory=list)


@dataclass(eq=False)
class Definition:
    """`%extend` adds to `bodies`, and `%declare` leaves them empty."""

    name: Word
    parameters: tuple[str, ...]
    bodies: list[tuple[Syntax, Module]]
    is_parametric: bool = False
    attributes: list[Tree] = field(default_factory=list)

    @property
    def is_terminal(self) -> bool:
        return is_terminal(self.name.text)


def load(
    source: Source, parsed: Parsed, otherwise: Dialect, folder: Folder, budget: Budget
) -> Module:
    """`otherwise` is the dialect, unless the grammar shows another."""
    if folder is not None and not (isinstance(folder, str | os.PathLike) and os.path.isdir(folder)):
        shown = repr(folder) if isinstance(folder, str | os.PathLike) else brief(folder)
        raise UsageError(f"import_from must be a folder, and {shown} is not")
    loader = _Loader(None if folder is None else Path(folder).resolve(), budget)
    return loader.load(Module(source, str, dialect_of(parsed, source, otherwise)), parsed, ())


class _Loader:
    def __init__(self, folder: Path | None, budget: Budget) -> None:
        self._folder = folder
        self._budget = budget
        self._open: list[tuple[str, ...]] = []
        self._characters = 0

    def load(self, module: Module, parsed: Parsed, home: tuple[str, ...]) -> Module:
        """`home` is the module's own folder, inside the one that the caller named."""
        imports: dict[tuple[str, ...], tuple[Tree, dict[Word, str]]] = {}
        for statement in parsed.statements:
            if statement.data == "import":
                path, aliases = _read_import(statement, module.source)
                imports.setdefault(path, (subtrees(statement)[0], {}))[1].update(aliases)
        for path, (written, aliases) in imports.items():
            self._import(module, path, written, aliases, home)

        for statement in parsed.statements:
            if statement.data == "ignore":
                module.ignored.append(statement.children[0])
            elif statement.data == "declare":
                for name in words(statement):
                    _define(module, "define", Definition(name, (), []))
            elif statement.data not in ("import", "options"):
                _define(module, statement.data, _definition(statement, module))
        return module

    def _import(
        self,
        module: Module,
        path: tuple[str, ...],
        written: Tree,
        aliases: dict[Word, str],
        home: tuple[str, ...],
    ) -> None:
        place = words(written)[0].offset
        is_relative = bool(words(written, "SIGN"))
        found, source, parsed = self._read(path, home if is_relative else (), module, place)
        if found in self._open:
            raise module.source.error(f"{'.'.join(path)} imports itself; break the cycle", place)
        module.source.check_nesting(len(self._open) + 1, place)
        prefix = "__".join(path)
        asked = {name.text: alias for name, alias in aliases.items()}

        def rename(name: str) -> str:
            private = f"_{prefix}__{name[1:]}" if name[0] == "_" else f"{prefix}__{name}"
            return module.rename(asked.get(name, private))

        self._open.append(found)
        dialect = dialect_of(parsed, source, LARK)
        imported = self.load(Module(source, rename, dialect), parsed, found[:-1])
        self._open.pop()
        for name in aliases:
            if rename(name.text) not in imported.definitions:
                cause = f"{'.'.join(path)} does not define {name.text[:40]}; check the name"
                raise module.source.error(cause, name.offset)
            if rename(name.text) in module.definitions:
                cause = f"{aliases[name][:40]} is imported twice; rename one with ->"
                raise module.source.error(cause, name.offset)
        self._budget.spend(_IMPORT_COST + len(imported.definitions))
        module.definitions.update(imported.definitions)

    def _read(
        self, path: tuple[str, ...], home: tuple[str, ...], importer: Module, place: int
    ) -> tuple[tuple[str, ...], Source, Parsed]:
        limits = importer.source.limits
        for found in (path, (*home, *path)) if self._folder else ():
            name = "/".join(found) + ".lark"
            try:
                text = self._read_file(name, limits.source_size)
            except (OSError, UnicodeError) as error:
                reason = error if isinstance(error, UnicodeError) else error.strerror
                raise importer.source.error(f"cannot read {name}: {reason}", place) from None
            if text is not None:
                self._characters += len(text)
                check_source_size(self._characters, limits)
                source = Source(text, limits, name)
                return found, source, parse(source, self._budget)

        name = "/".join(path) + ".lark"
        if name not in _library_cache:
            if name not in {file.name for file in _LIBRARY.iterdir()}:
                where = "import_from" if self._folder else "a folder that you name in import_from="
                cause = f"cannot import {name[:80]}; it must be in Lark's library, or in {where}"
                raise importer.source.error(cause, place)
            with (_LIBRARY / name).open("rb") as stream:
                source = Source(read_text(stream), DEFAULT_LIMITS, name)
            _library_cache[name] = source, parse(source, Budget(DEFAULT_LIMITS))
        return ("", *path), *_library_cache[name]

    def _read_file(self, name: str, most: int) -> str | None:
        """None unless the file is in the folder. A link that leads out of it does not count."""
        assert self._folder is not None
        file = Path(os.path.realpath(self._folder / name))
        if not file.is_relative_to(self._folder) or not os.path.isfile(file):
            return None
        with file.open("rb") as stream:
            return read_text(stream, most=most + 1)


def _read_import(statement: Tree, source: Source) -> tuple[tuple[str, ...], dict[Word, str]]:
    """The dotted path of the file, and the name under which each of its names is wanted."""
    written, *rest = subtrees(statement)
    path = words(written)
    if rest and rest[0].data == "names":
        return tuple(word.text for word in path), {name: name.text for name in words(rest[0])}
    *folders, name = path
    if not folders:
        raise source.error("say what to import, as in %import common.INT", name.offset)
    return tuple(word.text for word in folders), {name: (words(rest[0])[0] if rest else name).text}


def _definition(statement: Tree, module: Module) -> Definition:
    name, parameters, attributes, body = cast(tuple[Word, Tree, Tree, Syntax], statement.children)
    definition = Definition(name, (), [(body, module)])
    if parameters.children or attributes.children:
        definition.parameters = tuple(word.text for word in words(parameters))
        definition.is_parametric = bool(words(parameters, "SIGN"))
        definition.attributes = subtrees(attributes)
    return definition


def _define(module: Module, how: str, definition: Definition) -> None:
    name = module.rename(definition.name.text)
    earlier = module.definitions.get(name)
    is_plain = not (definition.parameters or definition.is_parametric or definition.attributes)
    if is_plain and how == "define" and earlier is None:
        module.definitions[name] = definition
        return
    shown = definition.name.text[:40]
    if len(set(definition.parameters)) < len(definition.parameters):
        cause = f"{shown} has two parameters of one name; rename one"
    elif (definition.parameters or definition.is_parametric) and definition.is_terminal:
        cause = f"the terminal {shown} cannot have parameters; make it a rule"
    elif definition.attributes and definition.is_terminal:
        cause = f"the terminal {shown} cannot have attributes; give them to a rule that uses it"
    elif definition.attributes and how == "extend":
        cause = f"%extend cannot add attributes; give them to {shown} where it is defined"
    elif how == "define" and earlier is not None:
        cause = f"{shown} is defined twice; remove one, or use %override or %extend"
    elif how != "define" and earlier is None:
        cause = f"cannot {how} {shown}, which is not yet defined; remove %{how}"
    elif (
        how == "extend"
        and earlier
        and (earlier.parameters, earlier.is_parametric)
        != (definition.parameters, definition.is_parametric)
    ):
        cause = f"cannot extend {shown} with other parameters; give it the same ones"
    else:
        if how == "extend" and earlier:
            earlier.bodies += definition.bodies
        else:
            module.definitions[name] = definition
        return
    raise module.source.error(cause, definition.name.offset)
