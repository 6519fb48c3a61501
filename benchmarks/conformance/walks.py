"""Walks the masks at random, and has `jsonschema` judge what comes out."""

import json
import random

import maskwright as mw
from tests.support.schemas import judge, random_schema
from tests.support.walks import random_walk, spelled

from .corpora import Group
from .instances import REFUSED, RIGHT

DEAD_END, INVALID = "dead end", "invalid document"
UNSATISFIABLE, UNFINISHED, UNJUDGED = "unsatisfiable", "no walk ended", "jsonschema failed"


def generated(count, seed):
    schemas = (random_schema(random.Random(f"{seed}/{index}")) for index in range(count))
    return [Group("generated", json.dumps(schema), schema, []) for schema in schemas]


def byte_vocabulary():
    return mw.Vocabulary.from_bytes(
        [*(bytes([byte]) for byte in range(256)), None], stop_tokens=[256]
    )


def walk(group, vocabulary, walks, seed):
    """Half of the walks are in each key order."""
    rng = random.Random(f"{seed}/{group.name}")
    texts = []
    try:
        for key_order in ("any", "schema"):
            compiled = mw.json_schema(group.schema, key_order=key_order).compile(vocabulary)
            for _ in range((walks + 1) // 2):
                tokens = _walk_to_an_end(compiled, rng)
                if tokens is not None:
                    texts.append(spelled(vocabulary, tokens).decode())
    except mw.MaskwrightError as error:
        return UNSATISFIABLE if isinstance(error, mw.UnsatisfiableError) else REFUSED, str(error)
    except AssertionError as error:
        return DEAD_END, str(error)
    try:
        fault = judge(group.schema)
        for text in texts:
            if reason := fault(text):
                return INVALID, f"{reason} in {text[:500]!r}"
    except Exception as error:
        return UNJUDGED, repr(error)[:300]
    return RIGHT if texts else UNFINISHED, ""


def _walk_to_an_end(compiled, rng):
    """Chance seldom completes a long pattern, so a walk that stays open is redone on a budget."""
    vocabulary, wander = compiled.vocabulary, rng.choice([10, 40, 150])
    matcher = compiled.matcher(leading_space=False)
    tokens = random_walk(matcher, vocabulary, rng, wander=wander, limit=wander + 150)
    if tokens is not None:
        return tokens
    budget = wander
    try:
        compiled.matcher(max_tokens=0, leading_space=False)
    except mw.BudgetError as error:
        budget += error.needed
    matcher = compiled.matcher(max_tokens=budget, leading_space=False)
    return random_walk(matcher, vocabulary, rng, wander=wander)
