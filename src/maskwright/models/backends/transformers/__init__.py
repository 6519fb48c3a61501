"""Runs a transformers model for `Model`.

Most models are plain attention, and run as a tree of tokens (`packed.py`). The others, and prompts
with images, run in padded batches as transformers' own `generate` would run them (`cohorts.py`).
"""

from .loading import load, load_tokenizer, wrap

__all__ = ["load", "load_tokenizer", "wrap"]
