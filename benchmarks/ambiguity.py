"""Measures masks under grammars whose texts split in many ways, beside llguidance.

Each row is one pass over one text, in a new process with empty caches. A step is accepting a token
and filling the next mask, in CPU time. A shape's text is then made ten times as long, with its
counts, to show how time and memory grow. Grammars that other people wrote come from a folder that
holds SynCode's java.lark and go.lark, and transformers-CFG's c.gbnf and smiles.gbnf.
"""

import argparse
import gc
import multiprocessing
import random
import resource
from pathlib import Path
from statistics import geometric_mean
from time import thread_time_ns
from typing import NamedTuple

import maskwright as mw

from .speed.corpus import Tokenizer
from .speed.engines import ENGINES

TEXTS = Path(__file__).parent / "languages" / "texts"
WORDS = "the reader kept a library book for most of the winter and then paid her fine".split()  # noqa: SIM905
LIBRARY = "\n%import common (CNAME, INT, WORD, WS)\n%ignore WS\n"


class Case(NamedTuple):
    kind: str
    source: str
    text: str


class Cost(NamedTuple):
    first_mask_ms: float
    steps_us: list[float]
    megabytes: float
    is_whole: bool

    def mean_us(self):
        return sum(self.steps_us) / len(self.steps_us)


def shapes(scale):
    prose = " ".join(random.Random(0).choices(WORDS, k=100 * scale))
    return {
        "`-` beside `--`": Case(
            "lark",
            'start: (CNAME "=" value ";")+\nvalue: CNAME | INT | negated | lowered\n'
            f'negated: "-" value\nlowered: "--" value{LIBRARY}',
            "left = --count; right = -3; " * 10 * scale,
        ),
        "`*` beside `**`, nested": Case(
            "gbnf",
            'root ::= inline+\ninline ::= [^*]+ | em | strong\nem ::= "*" inline+ "*"\n'
            'strong ::= "**" inline+ "**"',
            "Read the *whole* manual **first**. " * 10 * scale,
        ),
        "Counted lines of counted characters": Case(
            "gbnf", f'root ::= line{{1,{3 * scale}}}\nline ::= [^\\n]{{1,200}} "\\n"?', prose
        ),
        "A most of words, as a regex": Case("regex", rf"(\w+\W*){{1,{120 * scale}}}", prose),
        "An exact count of words, as a regex": Case("regex", rf"(\w+\W*){{{100 * scale}}}", prose),
        "A most of words, in Lark": Case("lark", f"start: WORD~1..{120 * scale}{LIBRARY}", prose),
        "An exact count of words, in Lark": Case(
            "lark", f"start: WORD~{100 * scale}{LIBRARY}", prose
        ),
        "Sentences with an optional end": Case(
            "lark", f'start: sentence+\nsentence: WORD+ "."?{LIBRARY}', prose
        ),
        "Chains of atoms": Case(
            "gbnf",
            'root ::= unit+\nunit ::= atom (run | side)*\nrun ::= ("-"? atom)+\n'
            'side ::= "(" unit+ ")"\natom ::= [CNO] | "*"',
            "CCCCCCCCOC(O)CCCC(C(N)O)CCN" * 10 * scale,
        ),
        "Operators with no precedence": Case(
            "gbnf",
            'root ::= sum | product | "(" root ")" | [a-z]+\n'
            'sum ::= root "+" root\nproduct ::= root "*" root',
            "+".join(["a*b+(c+d)*e"] * 15 * scale),
        ),
    }


def real_grammars(folder):
    return {
        path.name: Case(
            path.suffix[1:],
            path.read_text("utf-8"),
            (TEXTS / f"{path.stem}.txt").read_text("utf-8"),
        )
        for path in (folder / name for name in ("java.lark", "go.lark", "c.gbnf", "smiles.gbnf"))
    }


def compile_case(name, engine, case):
    if name == "maskwright":
        return getattr(mw, case.kind)(case.source).compile(engine.vocabulary)
    from llguidance import grammar_from

    return grammar_from(case.kind, case.source)


def resident_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(name, engine, case, tokens, bitmask, arguments):
    """An engine that runs out of time is judged on the steps that it made."""
    memory, began = resident_megabytes(), thread_time_ns()
    compiled = compile_case(name, engine, case)
    if name == "maskwright" and arguments.spare_tokens is not None:
        sequence = engine.sequence(
            compiled.matcher(max_tokens=len(tokens) + arguments.spare_tokens)
        )
    else:
        sequence = engine.start(compiled)
    sequence.fill(*sequence.fill_arguments)
    first_mask_ms = (thread_time_ns() - began) / 1e6
    deadline, steps = began + arguments.time_limit * 1e9, []
    for token in tokens:
        if not int(bitmask[0, token // 32]) >> token % 32 & 1:
            raise ValueError(f"token {len(steps) + 1} is refused")
        began = thread_time_ns()
        accepted = sequence.accept(token)
        sequence.fill(*sequence.fill_arguments)
        steps.append((thread_time_ns() - began) / 1e3)
        if not accepted:
            raise ValueError(f"stops at token {len(steps)}")
        if began > deadline:
            break
    if len(steps) == len(tokens) and not sequence.is_complete():
        raise ValueError("does not take the text as whole")
    return Cost(first_mask_ms, steps, resident_megabytes() - memory, len(steps) == len(tokens))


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


def cells(cost):
    if isinstance(cost, str):
        return [cost, ""]
    return [f"{cost.first_mask_ms:,.1f}", f"{cost.mean_us():,.0f}"]


def growth(short, long):
    if isinstance(short, str) or isinstance(long, str):
        return [long if isinstance(long, str) else "", ""]
    times = 10 * long.mean_us() / short.mean_us()
    return [f"{times:.1f}×" + ("" if long.is_whole else " so far"), f"{long.megabytes:.0f}"]


def print_table(columns, rows):
    print(f"\n| {' | '.join(columns)} |\n|---{'|--:' * (len(columns) - 1)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ambiguity", description=__doc__)
    option = parser.add_argument
    option("--tokenizer", default="llama3", help="as for benchmarks.speed (llama3)")
    option("--real-grammars", type=Path, metavar="FOLDER", help="measure these too")
    option("--spare-tokens", type=int, help="give Maskwright a budget with so many to spare (none)")
    option("--time-limit", type=float, default=5, help="CPU seconds for one pass (5)")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    tokenizer = Tokenizer(arguments.tokenizer)
    bitmask = mw.allocate_bitmask(1, tokenizer.vocabulary.size)
    import llguidance.tiktoken  # noqa: F401

    engines = {name: ENGINES[name](tokenizer, bitmask) for name in ("maskwright", "llguidance")}
    # What is loaded once for a process is not part of compiling a grammar.
    mw.lark(f'start: /\\w/ "a"{LIBRARY}')
    gc.freeze()

    def cost(name, case):
        tokens = tokenizer.encode(case.text)
        return in_new_process(
            lambda: measure(name, engines[name], case, tokens, bitmask, arguments)
        )

    def shape_row(title, case, longer):
        ours = cost("maskwright", case)
        theirs = cells(cost("llguidance", case))
        return [title, *cells(ours), *growth(ours, cost("maskwright", longer)), *theirs]

    ours, theirs = ["first mask, ms", "step, µs"], ["llguidance's first mask", "its step"]
    print_table(
        ["shape", *ours, "time for ten times the text", "MB for that", *theirs],
        map(shape_row, shapes(1), shapes(1).values(), shapes(10).values()),
    )
    if not arguments.real_grammars:
        return
    costs = {
        title: [cost(name, case) for name in engines]
        for title, case in real_grammars(arguments.real_grammars).items()
    }
    print_table(
        ["grammar", *ours, *theirs],
        ([title, *cells(one), *cells(other)] for title, (one, other) in costs.items()),
    )
    for name, column in zip(engines, zip(*costs.values(), strict=True), strict=True):
        means = [each.mean_us() for each in column if isinstance(each, Cost)]
        print(f"{name}: a geometric mean of {geometric_mean(means):,.0f} µs over {len(means)}")


if __name__ == "__main__":
    main()
