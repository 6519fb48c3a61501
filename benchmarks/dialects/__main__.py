import argparse
from collections import Counter

from . import __doc__ as description
from .comparison import DIALECTS, compare


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dialects", description=description)
    parser.add_argument("dialects", nargs="*", metavar="DIALECT", help=", ".join(DIALECTS))
    parser.add_argument("--grammars", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first grammar")
    arguments = parser.parse_args()
    for name in arguments.dialects or DIALECTS:
        verdicts, compared = Counter(), 0
        for seed in range(arguments.seed, arguments.seed + arguments.grammars):
            outcome = compare(name, seed)
            verdicts += outcome.verdicts
            compared += outcome.is_compared
            if outcome.unexplained:
                shortest = sorted(outcome.unexplained, key=len)[:3]
                print(f"seed {seed}: {'; '.join(shortest)}\n{outcome.source}", flush=True)
        print(f"{name}: {compared:,} of {arguments.grammars:,} grammars compared")
        for verdict, count in verdicts.most_common():
            print(f"{count:9,}  {verdict}")


main()
