"""One pass over a text under a grammar, in CPU time, and a new process to make it in."""

import gc
import multiprocessing
from time import thread_time_ns

import maskwright as mw

from .speed.corpus import Tokenizer
from .speed.engines import ENGINES, empty_caches

NAMES = ("maskwright", "llguidance")
LIBRARY = "\n%import common (CNAME, INT, WORD, WS)\n%ignore WS\n"


class Bench:
    """The engines, with what they load once for a process, and nothing of any grammar."""

    def __init__(self, tokenizer, names=NAMES):
        import llguidance.tiktoken  # noqa: F401

        self.tokenizer = Tokenizer(tokenizer)
        self.bitmask = mw.allocate_bitmask(1, self.tokenizer.vocabulary.size)
        self.engines = {name: ENGINES[name](self.tokenizer, self.bitmask) for name in names}
        mw.lark(f'start: /\\w/ "a"{LIBRARY}')
        gc.freeze()

    def compile(self, name, kind, source, **options):
        """The options are Maskwright's."""
        if name == "maskwright":
            return getattr(mw, kind)(source, **options).compile(self.engines[name].vocabulary)
        from llguidance import grammar_from

        return grammar_from(kind, source)

    def warm_up(self, name):
        """After a fork, the first write to each page copies it, which is no engine's work."""
        self.start(name, self.compile(name, "lark", f'start: /\\w/ "a"{LIBRARY}'))
        self.start(name, self.compile(name, "gbnf", 'root ::= [a-c]+ "d"'))
        empty_caches()

    def start(self, name, compiled, max_tokens=None):
        """A sequence with its first mask. Only Maskwright has a budget."""
        engine = self.engines[name]
        if name == "maskwright":
            sequence = engine.sequence(compiled.matcher(max_tokens=max_tokens))
        else:
            sequence = engine.start(compiled)
        sequence.fill(*sequence.fill_arguments)
        return sequence

    def steps_us(self, sequence, tokens, seconds):
        """Each step accepts a token and fills the next mask. They stop when the time is up."""
        fill, fill_arguments, accept, is_complete = sequence
        words = memoryview(self.bitmask[0])
        deadline, steps = thread_time_ns() + seconds * 1e9, []
        for token in tokens:
            if not words[token >> 5] >> (token & 31) & 1:
                raise ValueError(f"token {len(steps) + 1} is refused")
            began = thread_time_ns()
            accepted = accept(token)
            fill(*fill_arguments)
            steps.append((thread_time_ns() - began) / 1e3)
            if not accepted:
                raise ValueError(f"stops at token {len(steps)}")
            if began > deadline:
                return steps
        if not is_complete():
            raise ValueError("does not take the text as whole")
        return steps


def in_new_process(job):
    """What the job gives, or the start of its error."""

    def run(pipe):
        try:
            pipe.send(job())
        except (ValueError, mw.MaskwrightError) as error:
            pipe.send("fails: " + str(error).splitlines()[0][:40])

    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=run, args=(theirs,))
    process.start()
    theirs.close()
    result = ours.recv()
    process.join()
    return result


def print_table(columns, rows):
    print(f"\n| {' | '.join(columns)} |\n|---{'|--:' * (len(columns) - 1)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
