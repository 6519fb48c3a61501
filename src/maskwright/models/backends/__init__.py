"""The stacks that `Model` runs networks on. Each module imports its stack, so none is loaded here.

A stack's module has `load(name, **options)` and `wrap(model, tokenizer)`, which return its
`Backend`.
"""
