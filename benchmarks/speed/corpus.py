"""MaskBench's schemas with their instances as tokens, and the tokenizers that make those."""

import importlib
import json
import random
from dataclasses import dataclass
from pathlib import Path

import maskwright as mw

# These come from Meta's `llama-models` package; any other name goes to transformers.
META_TOKENIZERS = ("llama3", "llama4")


class Tokenizer:
    """Has either `transformers` or a tiktoken `encoding`, from which each engine sets itself up."""

    def __init__(self, name):
        self.name = Path(name).name
        self.transformers = self.encoding = None
        if name in META_TOKENIZERS:
            module = importlib.import_module(f"llama_models.{name}.tokenizer")
            meta = module.Tokenizer.get_instance()
            self.encoding, self.stop_token = meta.model, meta.eot_id
        else:
            from transformers import AutoTokenizer

            self.transformers = AutoTokenizer.from_pretrained(name)
            self.stop_token = self.transformers.eos_token_id
        self.vocabulary = self.new_vocabulary()

    def new_vocabulary(self):
        if self.encoding:
            return mw.Vocabulary.from_tiktoken(self.encoding, stop_tokens=self.stop_token)
        return mw.Vocabulary.from_transformers(self.transformers)

    def encode(self, text):
        """With no space added in front, which the other engines would refuse."""
        return self.vocabulary._encode(text)

    def decode(self, tokens):
        return (self.encoding or self.transformers).decode(tokens)


@dataclass(frozen=True)
class Case:
    name: str
    # As text, so that each engine parses a dict of its own.
    schema: str
    valid: list[list[int]]
    invalid: list[list[int]]


def add_corpus_arguments(parser, sample):
    parser.add_argument("folder", type=Path, metavar="MASKBENCH_DIR")
    parser.add_argument(
        "--sample", type=int, default=sample, help="schemas to draw; 0 for all (%(default)s)"
    )
    parser.add_argument("--seed", type=int, default=0, help="picks the sample (%(default)s)")
    parser.add_argument("--only", default="*", metavar="GLOB", help="file names to draw from")


def load_cases(arguments, tokenizer, sample=None, with_instances=True):
    """A seeded sample, in random order, of the schemas that have a valid instance, or of all."""
    paths = sorted(arguments.folder.glob(f"{arguments.only.removesuffix('.json')}.json"))
    random.Random(arguments.seed).shuffle(paths)
    cases = []
    for path in paths:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
        instances = {True: [], False: []}
        for test in content.get("tests", ()) if with_instances else ():
            text = json.dumps(test["data"], ensure_ascii=False)
            # No tokenizer takes a lone surrogate.
            if not any("\ud800" <= character <= "\udfff" for character in text):
                instances[test["valid"]].append(tokenizer.encode(text))
        if instances[True] or not with_instances:
            schema = json.dumps(content["schema"])
            cases.append(Case(path.stem, schema, instances[True], instances[False]))
            if len(cases) == (sample or arguments.sample):
                break
    if not cases:
        raise SystemExit(f"{arguments.folder}: found no MaskBench schema with a valid instance")
    return cases
