"""Objects, as one node for each of their frames."""

from __future__ import annotations

from json.encoder import encode_basestring

from ....ir.nodes import HAS, Gate, KeyClass, Symbol
from ....ir.program import utf8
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
    builder, symbol = workspace.builder, site.inner().symbol
    workspace.document.spend(10 + len(objects.values) // 2)
    workspace.document.spend_on_texts(objects.values)
    index = {key: at for at, key in enumerate(objects.values)}
    return builder.object(
        site.punctuation("{}"),
        [utf8(encode_basestring(key)) for key in index],
        list(map(symbol, objects.values.values())),
        required=[index[key] for key in objects.required],
        classes=[
            KeyClass(
                builder.lexeme(workspace.planner.lexeme(keys.names)), symbol(keys.value), needed
            )
            for classes, needed in ((frame.classes, False), (frame.needed, True))
            for keys in classes
        ],
        dependencies=[(index[key], index[other]) for key, other in objects.dependencies],
        conditions=[
            Gate(operation, first, symbol(value) if operation == HAS else second)
            for operation, first, second, value in frame.gates
        ],
        min_count=objects.least,
        max_count=objects.most,
        ordered=workspace.options.ordered,
        into=into,
    )
