"""Times the schemas that owe the most under a budget, at one size and at ten times that size.

The text grows with the schema, since each of these asks for all that it lists.
"""

import argparse
import json
import multiprocessing
import random
import resource
import time
from itertools import product

import maskwright as mw

from .speed.corpus import Tokenizer
from .speed.report import Report

_WORDS = """child city day family garden group hand life light market music night paper people
question river road school state story student table thing time water way week world year""".split()  # noqa: SIM905
_ROOM = {"roomy": 4.0, "tight": 1.02}


def _names(count, rng, between=" "):
    return rng.sample([between.join(pair) for pair in product(_WORDS, repeat=2)], count)


def _set_of(item, values):
    return {"type": "array", "items": item, "uniqueItems": True, "minItems": len(values)}, values


def _record(**types):
    properties = {name: {"type": kind} for name, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(types)}


def questions(count, rng):
    def sentence():
        return " ".join(rng.choices(_WORDS, k=12))

    values = [{"question": sentence(), "answer": sentence()} for _ in range(count)]
    return _set_of(_record(question="string", answer="string"), values)


def records(count, rng):
    values = [{"id": number, "name": name} for number, name in enumerate(_names(count, rng))]
    return _set_of(_record(id="integer", name="string"), values)


def ranking(count, rng):
    labels = _names(count, rng)
    return _set_of({"enum": sorted(labels)}, labels)


def essay(length, rng):
    text = " ".join(rng.choices(_WORDS, k=length // 3))[:length]
    return {"type": "string", "minLength": length}, text


def required_keys(count, rng):
    keys = _names(count, rng, "_")
    return _record(**dict.fromkeys(sorted(keys), "integer")), dict.fromkeys(keys, 7)


def least_keys(count, rng):
    schema = {"type": "object", "additionalProperties": {"type": "integer"}, "minProperties": count}
    return schema, dict.fromkeys(_names(count, rng, "_"), 7)


SHAPES = {
    "distinct questions and answers": (questions, 10),
    "distinct short records": (records, 10),
    "a ranking of labels": (ranking, 20),
    "`minLength`": (essay, 4000),
    "required keys in any order": (required_keys, 20),
    "`minProperties`": (least_keys, 10),
}


def _replay(tokenizer, make, size, room, sender):
    schema, value = make(size, random.Random(0))
    tokens = tokenizer.encode(json.dumps(value))
    bitmask = mw.allocate_bitmask(1, tokenizer.vocabulary.size)
    compiled = mw.json_schema(schema, key_order="any").compile(tokenizer.vocabulary)
    memory, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    matcher = compiled.matcher(max_tokens=round(room * len(tokens)))
    for token in tokens:
        matcher.fill_bitmask(bitmask)
        if not matcher.accept(token):
            raise SystemExit(f"a valid text was blocked: {make.__name__}, size {size}")
    seconds = time.process_time() - start
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory
    sender.send((len(tokens), seconds, grown / 1024))


def _in_new_process(*arguments):
    """So that the caches are cold, and the peak of memory is this run's own."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_replay, args=(*arguments, sender))
    child.start()
    sender.close()
    result = receiver.recv()
    child.join()
    return result


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.budget_shapes", description=__doc__)
    parser.add_argument("--tokenizer", default="llama3", help="as in benchmarks.speed (llama3)")
    tokenizer = Tokenizer(parser.parse_args().tokenizer)
    report, rows = Report("benchmarks.budget_shapes"), []
    for (name, (make, size)), (budget, room) in product(SHAPES.items(), _ROOM.items()):
        small, large = (_in_new_process(tokenizer, make, n, room) for n in (size, 10 * size))
        steps = [1000 * seconds / tokens for tokens, seconds, _ in (small, large)]
        whole = large[1] / small[1]
        rows.append([name, f"{size:,}; {10 * size:,}", budget, *steps, whole, small[2], large[2]])
    header = ["shape", "sizes", "budget", "ms a step", "at ten times", "whole text, ratio"]
    report.table("CPU time and memory", [*header, "MB", "at ten times"], rows)
    report.at_most("the slowest mean step, ms", max(row[4] for row in rows), 1)
    report.at_most("growth of a step", max(row[4] / row[3] for row in rows), 15)
    report.at_most("growth of the whole text", max(row[5] for row in rows), 15)
    report.at_most("the most memory, MB", max(row[7] for row in rows), 100)
    report.finish()


if __name__ == "__main__":
    main()
