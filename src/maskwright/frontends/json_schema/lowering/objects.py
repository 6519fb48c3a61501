"""Objects, as one node for each of their frames."""

from __future__ import annotations

from json.encoder import encode_basestring

from ....ir.nodes import HAS, Gate, KeyClass, Symbol
from ....ir.program import all_in_utf8
from ..nodes import Node
from ..shapes import Objects
from .frames import Frame
from .site import Site


def define_object(site: Site, objects: Objects, node: Node, into: Symbol) -> None:
    frames = site.workspace.planner.frames(objects, node)
    if len(frames) == 1:
        _frame_symbol(site, frames[0], into)
    else:
        site.workspace.builder.choice(
            [_frame_symbol(site, each, None) for each in frames], into=into
        )


def _frame_symbol(site: Site, frame: Frame, into: Symbol | None) -> Symbol:
    workspace, objects = site.workspace, frame.objects
    builder, symbol, keys = workspace.builder, site.inner().symbol, objects.values
    workspace.document.spend(10 + len(keys) // 2)
    workspace.document.spend_on_texts(keys)
    punctuation, spelled = site.punctuation("{}"), all_in_utf8(map(encode_basestring, keys))
    values = list(map(symbol, keys.values()))
    classes = []
    for some, needed in ((frame.classes, False), (frame.needed, True)):
        for names, value in some:
            key = builder.lexeme(workspace.planner.lexeme(names))
            classes.append(KeyClass(key, symbol(value), needed))
    required: list[int] = []
    dependencies, gates = [], []
    if objects.required or objects.dependencies:
        index = {key: at for at, key in enumerate(keys)}
        required += map(index.__getitem__, objects.required)
        for first, second in objects.dependencies:
            dependencies.append((index[first], index[second]))
    for operation, left, right, node in frame.gates:
        gates.append(Gate(operation, left, symbol(node) if operation == HAS else right))
    return builder.object(
        punctuation,
        spelled,
        values,
        required=required,
        classes=classes,
        dependencies=dependencies,
        conditions=gates,
        min_count=objects.least,
        max_count=objects.most,
        ordered=workspace.options.ordered,
        into=into,
    )
