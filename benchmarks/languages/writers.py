"""Writes texts laid out as a programmer would lay them out. Each takes a `random.Random`."""

import json
import re

WORDS = re.findall(
    r"\w+",
    """account address amount balance buffer city count country customer date depth email entry
    flag height index invoice item key label length level limit message name node offset order
    owner page parent path payment price product quantity rate region result score size status
    stock title total user value weight width year""",
)


def name(rng):
    return "_".join(rng.sample(WORDS, rng.choice([1, 1, 2])))


def phrase(rng):
    return " ".join(rng.sample(WORDS, rng.randint(1, 6)))


def number(rng):
    return str(rng.choice([0, 1, 2, rng.randrange(1000), round(rng.uniform(0, 100), 2)]))


def several(write, rng, most, *arguments, between=", "):
    return between.join(write(rng, *arguments) for _ in range(rng.randint(1, most)))


def c_function(rng):
    parameters = several(lambda rng: f"{c_type(rng)} {name(rng)}", rng, 3)
    return f"{c_type(rng)} {name(rng)}({parameters}) {c_block(rng, 0)}\n\n"


def c_type(rng):
    return rng.choice(["int", "int", "float", "char *", f"struct {name(rng)} *"])


def c_block(rng, level):
    lines = ["    " * (level + 1) + c_statement(rng, level + 1) for _ in range(rng.randint(1, 4))]
    return "{\n" + "\n".join(lines) + "\n" + "    " * level + "}"


def c_statement(rng, level):
    kind = rng.randrange(7 if level < 3 else 4)
    value = c_value(rng, 2)
    if kind < 4:
        lead = [f"{c_type(rng)} {name(rng)} =", f"{name(rng)} =", f"{name(rng)} +=", "return"][kind]
        return f"{lead} {value};" + (f"  // {phrase(rng)}" if rng.random() < 0.1 else "")
    test = f"{name(rng)} {rng.choice(['<', '<=', '==', '!=', '>'])} {value}"
    if kind == 4:
        otherwise = f" else {c_block(rng, level)}" if rng.random() < 0.4 else ""
        return f"if ({test}) {c_block(rng, level)}{otherwise}"
    head = f"while ({test})" if kind == 5 else f"for (int i = 0; {test}; i++)"
    return f"{head} {c_block(rng, level)}"


def c_value(rng, depth):
    kind = rng.randrange(9 if depth else 4)
    if kind < 4:
        return [name(rng), number(rng), f'"{phrase(rng)}\\n"', f"{name(rng)}->{name(rng)}"][kind]
    if kind == 4:
        return f"{name(rng)}({several(c_value, rng, 3, depth - 1)})"
    if kind == 5:
        return f"{name(rng)}[{c_value(rng, depth - 1)}]"
    sign = rng.choice(["+", "-", "*", "/", "&&"])
    pair = f"{c_value(rng, depth - 1)} {sign} {c_value(rng, depth - 1)}"
    return f"({pair})" if kind == 6 else pair


def sql_statement(rng):
    return sql_query(rng, 1) + ";\n\n"


def sql_query(rng, depth):
    results = several(lambda rng: sql_value(rng, 2) + rng.choice(["", f" AS {name(rng)}"]), rng, 4)
    clauses = [
        (1, f"SELECT {results}"),
        (1, f"FROM {name(rng)} AS a"),
        (0.5, f"LEFT JOIN {name(rng)} AS b ON a.{name(rng)} = b.{name(rng)}"),
        (0.8, "WHERE " + several(sql_test, rng, 3, depth, between=rng.choice([" AND ", " OR "]))),
        (0.3, f"GROUP BY {several(name, rng, 2)} HAVING COUNT(*) > {number(rng)}"),
        (0.5, f"ORDER BY {name(rng)} DESC"),
        (0.4, f"LIMIT {rng.randrange(1, 100)}"),
    ]
    return "\n".join(clause for chance, clause in clauses if rng.random() < chance)


def sql_test(rng, depth):
    tests = [
        f"{rng.choice(['=', '<>', '<', '>='])} {sql_value(rng, 1)}",
        "IS NOT NULL",
        f"LIKE '%{phrase(rng)}%'",
        f"BETWEEN {number(rng)} AND {number(rng)}",
        f"IN ({sql_query(rng, depth - 1) if depth else several(number, rng, 4)})",
    ]
    return f"{name(rng)} {rng.choice(tests)}"


def sql_value(rng, depth):
    kind = rng.randrange(6 if depth else 4)
    if kind < 4:
        return [name(rng), f"a.{name(rng)}", number(rng), f"'{phrase(rng)}'"][kind]
    if kind == 4:
        return f"{rng.choice(['SUM', 'AVG', 'MAX', 'LOWER'])}({sql_value(rng, depth - 1)})"
    return f"{sql_value(rng, depth - 1)} {rng.choice('+-*/')} {sql_value(rng, depth - 1)}"


def tool_schemas(rng, count):
    """The parameters of `count` tools, by name."""
    tools = {}
    while len(tools) < count:
        kinds = [
            {"type": "string"},
            {"type": "string"},
            {"type": "integer"},
            {"type": "number"},
            {"type": "boolean"},
            {"enum": rng.sample(WORDS, 4)},
            {"type": "array", "items": {"type": "string"}},
        ]
        properties = {name(rng): rng.choice(kinds) for _ in range(rng.randint(1, 6))}
        tools[f"{rng.choice(['get', 'set', 'find', 'create', 'delete'])}_{name(rng)}"] = {
            "type": "object",
            "properties": properties,
            "required": list(properties)[: rng.randint(1, len(properties))],
            "additionalProperties": False,
        }
    return tools


def tool_call(rng, tools):
    """A sentence, and a call in the Hermes format."""
    tool = rng.choice(list(tools))
    arguments = {
        key: _argument(rng, schema)
        for key, schema in tools[tool]["properties"].items()
        if key in tools[tool]["required"] or rng.random() < 0.5
    }
    call = json.dumps({"name": tool, "arguments": arguments})
    return f"I will look up the {phrase(rng)}.\n<tool_call>\n{call}\n</tool_call>\n"


def _argument(rng, schema):
    if "enum" in schema:
        return rng.choice(schema["enum"])
    return {
        "string": phrase(rng),
        "integer": rng.randrange(1000),
        "number": round(rng.uniform(0, 100), 2),
        "boolean": rng.random() < 0.5,
        "array": rng.sample(WORDS, 3),
    }[schema["type"]]
