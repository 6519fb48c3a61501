"""Random arguments of a tool, and random texts under a mask."""

import maskwright as mw

STRING = {"type": "string"}
POINT = {
    "type": "object",
    "properties": {"x": {"type": "number"}, "label": STRING, "on": {"type": "boolean"}},
    "required": ["x"],
    "additionalProperties": False,
}
SCHEMA = {
    "type": "object",
    "properties": {
        "text": STRING,
        "count": {"type": "integer", "minimum": -50, "maximum": 5000},
        "exact": {"type": "boolean"},
        "unit": {"enum": ["°C", "it's", "a b"]},
        "code": {"type": "string", "pattern": "^[A-Z]{2}-[0-9]{1,3}$"},
        "limit": {"type": ["integer", "null"]},
        "tags": {"type": "array", "items": STRING, "maxItems": 3},
        "origin": POINT,
        "path": {"type": "array", "items": POINT, "maxItems": 2},
    },
    "required": ["text"],
    "additionalProperties": False,
}
BITS = [*"\"'\n\t\\,:{}[]()<>& ", "word", "12", "true", "<b>", "</b>", "&amp;", "é", "北京", "🐈"]
BYTES = mw.Vocabulary.from_bytes([bytes([byte]) for byte in range(256)])


def random_value(schema, rng):
    kind = schema.get("type")
    if "enum" in schema:
        return rng.choice(schema["enum"])
    if "pattern" in schema:
        return f"AB-{rng.randrange(1000)}"
    if kind == "object":
        return {
            key: random_value(each, rng)
            for key, each in schema["properties"].items()
            if key in schema["required"] or rng.random() < 0.6
        }
    if kind == "array":
        return [random_value(schema["items"], rng) for _ in range(rng.randint(0, 2))]
    if kind == "string":
        return "".join(rng.choices(BITS, k=rng.randint(0, 8)))
    if isinstance(kind, list):
        return rng.choice([None, 3])
    return {
        "integer": rng.randint(-50, 5000),
        "number": round(rng.uniform(-9, 9), 2),
        "boolean": rng.random() < 0.5,
    }[kind]


def random_text(compiled, rng):
    matcher, data = compiled.matcher(max_tokens=rng.randint(450, 700)), bytearray()
    hints = bytearray()
    while allowed := matcher.allowed_tokens():
        if matcher.is_complete() and rng.random() < 0.3:
            break
        if not hints and len(allowed) > 100 and rng.random() < 0.3:
            # Free text ends only at a marker, which chance alone would never spell.
            hints += rng.choice(closers(compiled.constraint))
        byte = hints.pop(0) if hints else None
        if byte not in allowed:
            hints.clear()
            printable = [each for each in allowed if 32 < each < 127]
            byte = rng.choice(printable if printable and rng.random() < 0.8 else allowed)
        assert matcher.accept(byte)
        data.append(byte)
    assert matcher.is_complete(), data
    return data.decode()


def closers(constraint):
    nodes = constraint._program.nodes
    return [b'"', *(node.text.encode() for node in nodes if hasattr(node, "text"))]
