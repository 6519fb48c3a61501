"""Measures masks under grammars whose texts split in many ways, beside llguidance.

Each row is one pass over one text, in a new process with empty caches. A step is accepting a token
and filling the next mask, in CPU time. A shape's text is then made ten times as long, with its
counts, to show how time and memory grow.
"""

import argparse
import random
import resource
from time import thread_time_ns
from typing import NamedTuple

from .passes import LIBRARY, Bench, in_new_process, print_table

WORDS = "the reader kept a library book for most of the winter and then paid her fine".split()  # noqa: SIM905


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


def resident_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(bench, name, case, tokens, arguments):
    """An engine that runs out of time is judged on the steps that it made."""
    budget = None if arguments.spare_tokens is None else len(tokens) + arguments.spare_tokens
    memory, began = resident_megabytes(), thread_time_ns()
    sequence = bench.start(name, bench.compile(name, case.kind, case.source), budget)
    first_mask_ms = (thread_time_ns() - began) / 1e6
    steps = bench.steps_us(sequence, tokens, arguments.time_limit)
    return Cost(first_mask_ms, steps, resident_megabytes() - memory, len(steps) == len(tokens))


def cells(cost):
    if isinstance(cost, str):
        return [cost, ""]
    return [f"{cost.first_mask_ms:,.1f}", f"{cost.mean_us():,.0f}"]


def growth(short, long):
    if isinstance(short, str) or isinstance(long, str):
        return [long if isinstance(long, str) else "", ""]
    times = 10 * long.mean_us() / short.mean_us()
    return [f"{times:.1f}×" + ("" if long.is_whole else " so far"), f"{long.megabytes:.0f}"]


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ambiguity", description=__doc__)
    option = parser.add_argument
    option("--tokenizer", default="llama3", help="as for benchmarks.speed (llama3)")
    option("--spare-tokens", type=int, help="give Maskwright a budget with so many to spare (none)")
    option("--time-limit", type=float, default=5, help="CPU seconds for one pass (5)")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    bench = Bench(arguments.tokenizer)

    def cost(name, case):
        tokens = bench.tokenizer.encode(case.text)
        return in_new_process(lambda: measure(bench, name, case, tokens, arguments))

    def shape_row(title, case, longer):
        ours = cost("maskwright", case)
        theirs = cells(cost("llguidance", case))
        return [title, *cells(ours), *growth(ours, cost("maskwright", longer)), *theirs]

    ours, theirs = ["first mask, ms", "step, µs"], ["llguidance's first mask", "its step"]
    print_table(
        ["shape", *ours, "time for ten times the text", "MB for that", *theirs],
        map(shape_row, shapes(1), shapes(1).values(), shapes(10).values()),
    )


if __name__ == "__main__":
    main()
