"""Judges an engine on labelled instances."""

import importlib

import maskwright as mw

from ..speed.engines import ENGINES

RIGHT, REFUSED = "right", "refused"
TOO_STRICT, TOO_LOOSE = "rejects a valid instance", "admits an invalid instance"
KEY_ORDERS = {"maskwright-any-order": "any", "maskwright": "schema"}
PEERS = ("llguidance", "xgrammar-dynamic")


class Judge:
    """With no tokenizer, which only Maskwright can do without, texts are matched as bytes."""

    def __init__(self, engine, tokenizer):
        self.key_order = KEY_ORDERS.get(engine)
        self.tokenizer = tokenizer
        if tokenizer:
            for module in ENGINES[engine].modules:
                importlib.import_module(module)
            self.bitmask = mw.allocate_bitmask(1, tokenizer.vocabulary.size)
            self.engine = ENGINES[engine](tokenizer, self.bitmask)

    def __call__(self, group):
        # Any other error of ours ends the process, and so counts as a crash.
        refusals = mw.MaskwrightError if self.key_order else Exception
        try:
            accepts = self._compile(group)
            wrong = [(valid, text) for text, valid in group.instances if accepts(text) != valid]
        except refusals as error:
            return RIGHT if group.may_be_refused else REFUSED, str(error)[:300]
        if not wrong:
            return RIGHT, ""
        valid, text = min(wrong)
        return TOO_STRICT if valid else TOO_LOOSE, text[:300]

    def _compile(self, group):
        if self.key_order:
            compiled = mw.json_schema(
                group.schema, key_order=self.key_order, resources=group.resources
            )
            if not self.tokenizer:
                return compiled.matches
            compiled = compiled.compile(self.engine.vocabulary)
        else:
            compiled = self.engine.compile(group.schema)
        self.engine.start(compiled)
        return lambda text: self._accepts(compiled, text)

    def _accepts(self, compiled, text):
        fill, arguments, accept, is_complete = self.engine.start(compiled)
        for token in self.tokenizer.encode(text):
            fill(*arguments)
            if not int(self.bitmask[0, token // 32]) >> token % 32 & 1 or not accept(token):
                return False
        return is_complete()
