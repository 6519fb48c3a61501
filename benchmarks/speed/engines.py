"""One adapter for each engine, which calls it in its fastest way.

Making an adapter sets up the vocabulary. `compile` takes a schema as a dict, and `start` gives one
sequence as the engine's native methods, past any wrapper written in Python. All write into the
bitmask that they were given.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import maskwright as mw
from maskwright import _core

# What a tight budget has beyond the text's own tokens.
SPARE_TOKENS = 10


def empty_caches():
    """Forgets all that earlier schemas left behind, in the core and in the front ends.

    A front end's cache without a bound holds constant tables, such as Unicode's, and is kept.
    """
    _core.clear_cache()
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("maskwright.") else ():
            if hasattr(value, "cache_clear") and value.cache_parameters()["maxsize"]:
                value.cache_clear()


class Sequence(NamedTuple):
    fill: Callable
    fill_arguments: tuple
    accept: Callable
    is_complete: Callable


class Engine:
    # Imported before the set-up is timed.
    modules = ()
    # Slow to compile, so run on a smaller sample.
    slow = False

    def between_schemas(self):
        """Not timed."""

    def before_text(self, tokens):
        """Nor is this."""


class Maskwright(Engine):
    def __init__(self, tokenizer, bitmask):
        self.vocabulary = tokenizer.new_vocabulary()
        self.bitmask = bitmask

    def compile(self, schema):
        return mw.json_schema(schema).compile(self.vocabulary)

    def start(self, compiled):
        return self.sequence(compiled.matcher())

    def sequence(self, matcher):
        return Sequence(matcher.fill_bitmask, (self.bitmask,), matcher.accept, matcher.is_complete)


class MaskwrightEmptyCache(Maskwright):
    def between_schemas(self):
        empty_caches()


class MaskwrightAnyOrder(Maskwright):
    def compile(self, schema):
        return mw.json_schema(schema, key_order="any").compile(self.vocabulary)


class MaskwrightLooseBudget(Maskwright):
    def start(self, compiled):
        return self.sequence(compiled.matcher(max_tokens=100_000))


class MaskwrightTightBudget(Maskwright):
    budget = None

    def before_text(self, tokens):
        self.budget = len(tokens) + SPARE_TOKENS

    def start(self, compiled):
        return self.sequence(compiled.matcher(max_tokens=self.budget))


class Llguidance(Engine):
    modules = ("llguidance.hf", "llguidance.tiktoken")

    def __init__(self, tokenizer, bitmask):
        import llguidance

        self.matcher = llguidance.LLMatcher
        if tokenizer.encoding:
            self.tokenizer = llguidance.tiktoken.lltokenizer_from_encoding(
                tokenizer.encoding,
                n_vocab=tokenizer.vocabulary.size,
                eos_token=tokenizer.stop_token,
            )
        else:
            self.tokenizer = llguidance.hf.from_tokenizer(tokenizer.transformers)
        self.target = bitmask.ctypes.data, bitmask.nbytes

    def compile(self, schema):
        return self.matcher.grammar_from_json_schema(schema)

    def start(self, grammar):
        matcher = self.matcher(self.tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        fill = matcher.unsafe_compute_mask_ptr
        return Sequence(fill, self.target, matcher.consume_token, matcher.is_accepting)


class GLRMask(Engine):
    modules = ("glrmask",)

    def __init__(self, tokenizer, bitmask):
        import glrmask

        self.grammar = glrmask.Grammar
        tokens = {token: text for token, text in enumerate(tokenizer.vocabulary._tokens) if text}
        self.vocabulary = glrmask.Vocab.from_id_to_bytes(tokens)
        # Otherwise the first schemas would pay for this.
        glrmask._internal.prepare_vocab_for_compile(self.vocabulary)
        self.row = bitmask[0]

    def compile(self, schema):
        return self.grammar.from_json_schema(schema).compile(self.vocabulary)

    def start(self, constraint):
        state = constraint.start()
        return Sequence(state.fill_mask, (self.row,), state.commit_token, state.is_accepting)


class XGrammar(Engine):
    modules = ("xgrammar",)
    slow = True
    dynamic = False

    def __init__(self, tokenizer, bitmask):
        import tvm_ffi
        import xgrammar

        self.matcher = xgrammar.GrammarMatcher
        if tokenizer.encoding:
            tokens = [text or b"" for text in tokenizer.vocabulary._tokens]
            info = xgrammar.TokenizerInfo(tokens, stop_token_ids=tokenizer.stop_token)
        else:
            info = xgrammar.TokenizerInfo.from_huggingface(tokenizer.transformers)
        self.compiler = xgrammar.GrammarCompiler(
            info, max_threads=1, enable_dynamic_compilation=self.dynamic
        )
        # Converted once, and not in every call.
        self.target = tvm_ffi.from_dlpack(bitmask), 0, False

    def compile(self, schema):
        # Strict mode would forbid the unlisted keys that a schema allows.
        return self.compiler.compile_json_schema(schema, strict_mode=False)

    def start(self, compiled):
        native = self.matcher(compiled)._handle
        accept_token = native.accept_token
        return Sequence(
            native.fill_next_token_bitmask,
            self.target,
            lambda token: accept_token(token, False),
            native.is_completed,
        )


class XGrammarDynamic(XGrammar):
    """Builds each mask when it is first needed, and not while compiling."""

    dynamic = True


class OutlinesCore(Engine):
    modules = ("outlines_core",)
    slow = True

    def __init__(self, tokenizer, bitmask):
        import outlines_core

        self.outlines = outlines_core
        ids = {}
        for token, text in enumerate(tokenizer.vocabulary._tokens):
            if text:
                ids.setdefault(text, []).append(token)
        self.vocabulary = outlines_core.Vocabulary(tokenizer.stop_token, ids)
        self.target = bitmask.ctypes.data, bitmask.size, bitmask.itemsize

    def compile(self, schema):
        pattern = self.outlines.json_schema.build_regex_from_schema(json.dumps(schema))
        return self.outlines.Index(pattern, self.vocabulary)

    def start(self, index):
        guide = self.outlines.Guide(index)
        advance = partial(guide.advance, return_tokens=False)
        return Sequence(guide.write_mask_into, self.target, advance, guide.is_finished)


ENGINES = {
    "maskwright": Maskwright,
    "maskwright-empty-cache": MaskwrightEmptyCache,
    "maskwright-any-order": MaskwrightAnyOrder,
    "maskwright-loose-budget": MaskwrightLooseBudget,
    "maskwright-tight-budget": MaskwrightTightBudget,
    "llguidance": Llguidance,
    "glrmask": GLRMask,
    "xgrammar": XGrammar,
    "xgrammar-dynamic": XGrammarDynamic,
    "outlines-core": OutlinesCore,
}
