"""Pins the integrations' public names and signatures. It reads the source, so it needs no stack."""

import ast
from pathlib import Path

import maskwright.integrations

FOLDER = Path(maskwright.integrations.__file__).parent

PINNED = [
    "llama_cpp.constrain(llama, output, *, max_tokens=None, leading_space=None)",
    "mlx.LogitsProcessor.__init__(self, output, tokenizer, *, max_tokens=None, leading_space=None, "
    "prompt=None)",
    "mlx.LogitsProcessor.__call__(self, tokens, logits)",
    "mlx.LogitsProcessor.reset(self)",
    "outlines.LogitsProcessor.__init__(self, output, model, *, max_tokens=None)",
    "outlines.LogitsProcessor.reset(self)",
    "outlines.LogitsProcessor.process_logits(self, input_ids, logits)",
    "vllm.structured_outputs_config(*, limits=DEFAULT_LIMITS, **options)",
]


def statements(path):
    return ast.parse(path.read_text(encoding="utf-8")).body


def exported(path):
    for node in statements(path):
        if ast.unparse(node).startswith("__all__"):
            return ast.literal_eval(node.value)
    return []


def definition(path, name):
    for node in statements(path):
        if getattr(node, "name", None) == name:
            return node
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            return definition(path.with_name(f"{node.module}.py"), name)
    raise LookupError(f"{path} does not define {name}")


def signatures(owner, node):
    if isinstance(node, ast.ClassDef):
        for method in node.body:
            is_function = isinstance(method, ast.FunctionDef)
            if is_function and (method.name.endswith("__") or not method.name.startswith("_")):
                yield from signatures(f"{owner}.{node.name}", method)
        return
    for parameter in ast.walk(node.args):
        parameter.annotation = None
    yield f"{owner}.{node.name}({ast.unparse(node.args)})"


def test_the_public_surface_is_as_pinned():
    modules = {path.stem: path for path in FOLDER.glob("[a-z]*.py")}
    modules |= {path.parent.name: path for path in FOLDER.glob("*/__init__.py")}
    # Its one name is `maskwright.LogitsProcessor`, which is pinned with the package's own.
    del modules["transformers"]
    found = [
        signature
        for module, path in sorted(modules.items())
        for name in exported(path)
        for signature in signatures(module, definition(path, name))
    ]
    assert found == PINNED
