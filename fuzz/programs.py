"""A program as `connect` sends it, which a server takes from anybody.

Programs come from the other targets' sources, and most are then damaged. Such a program may break
promises that a front end keeps, and so may lead into a dead end, which fails only its own request.
What must never come is a crash, a hang, or an error that is not a `MaskwrightError`.
"""

import json
import random
import zlib
from contextlib import suppress
from functools import cache

import maskwright as mw
from maskwright.integrations.served import Source, footprint
from maskwright.models.remote.protocol import PROGRAM_PREFIX
from maskwright.stored.programs import program_to_data

from .execution import LIMITS, awkward_vocabulary, pick
from .mutations import ODD_COUNTS, ODD_TEXTS, mutate_tree, slots
from .targets import TARGETS

_STEPS = 24
_MEMBERS = {"version": [0, 1, 2, 3], "start": [0, 1, 2], "nodes": [[], [["chain", [0]]]]}
_TEXTS = [*ODD_TEXTS, *"{}[],:a1-", '"a"', '""', '"a', '"\\', "[[", "]]", "1e", '","']


@cache
def _sound_programs(rng):
    """Making a program costs far more than damaging it, so each comes several times."""
    while True:
        if rng.random() < 0.02:
            query = mw.grammars.sql({"a": ["b", "1"]}, values={"a": {"b": ["a"]}}, limits=LIMITS)
            yield from [json.dumps(program_to_data(query._program))] * 10
        target = TARGETS[rng.choice([*TARGETS, *["json-schema"] * 4])]
        source, options = target.draw(rng)
        if target is TARGETS["json-schema"] and rng.random() < 0.4:
            source = {"type": "array", "items": source, "uniqueItems": True, "minItems": 2}
        with suppress(mw.MaskwrightError):
            program = target.make(source, limits=LIMITS, **options)._program
            if len(program.nodes) < 300:
                yield from [json.dumps(program_to_data(program))] * 10


def _draw(rng):
    data = json.loads(next(_sound_programs(rng)))
    if rng.random() < 0.1:
        data = mutate_tree(rng, data, _MEMBERS)
    else:
        for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 4, 8])):
            _damage(rng, data["nodes"])
    return json.dumps(data).encode()


def _damage(rng, nodes):
    """Keeps the types right, so that most of it gets past the reader and into the core."""
    kind = rng.choice(sorted({node[0] for node in nodes}))
    node = rng.choice([node for node in nodes if node[0] == kind])
    parent, key = rng.choice(list(slots(node)))
    value = parent[key]
    if parent is node and key == 0 and node[0] in ("rule", "array"):
        # The promise that is hardest to check: that these are the distinct items of a JSON array.
        node[:] = ["array", node[1] if node[0] == "array" else [*node], rng.choice([0, 2, 10**6])]
    elif parent is node and key == 0:
        node[:] = json.loads(json.dumps(rng.choice(nodes)))
    elif isinstance(value, bool):
        parent[key] = not value
    elif isinstance(value, int):
        near = [value - 1, value + 1, rng.randrange(-1, len(nodes)), rng.randrange(16)]
        parent[key] = rng.choice([*near, rng.choice([*ODD_COUNTS, 0xD800, 0x110000])])
    elif isinstance(value, list) and value:
        place = rng.randrange(len(value))
        borrowed = json.loads(json.dumps(rng.choice(value)))
        value[place : place + rng.choice([0, 1, 1, 100])] = [borrowed] * rng.choice([0, 1, 2])
    else:
        parent[key] = rng.choice(_TEXTS if isinstance(value, str) else [0, 1, 5, [0], ["a"]])


def _serve(data):
    rng = random.Random(zlib.crc32(data))
    vocabulary = awkward_vocabulary(rng.choice([b"", b"", b"b\\\xa9"]), rng.random() < 0.2)
    source = Source("grammar", PROGRAM_PREFIX + data.decode())
    try:
        compiled = source.constraint(LIMITS).compile(vocabulary)
        footprint(source, compiled)
        matcher = compiled.matcher(max_tokens=rng.choice([None, 3, 8, 20, 500]))
    except mw.MaskwrightError as error:
        assert str(error)
        return False
    with suppress(mw.MaskwrightError):
        for _ in range(_STEPS):
            if not (mask := matcher.allowed_tokens()):
                break
            matcher.count_acceptable([pick(mask, rng) for _ in range(3)])
            if matcher.accept(pick(mask, rng)) and (matcher.is_finished() or rng.random() < 0.1):
                matcher.rollback(1)
    return True


PROGRAMS = {"program": (_draw, _serve)}
