"""Runs jobs in a child process, so that an engine's crash or hang costs only its own job."""

import multiprocessing

from tqdm import tqdm

CRASHED, TIMED_OUT = "crashed", "timed out"


def run_isolated(work, jobs, time_limit, title):
    """Yields `work(job)` for each job. That is an outcome and a detail, as are the failures."""
    context = multiprocessing.get_context("fork")
    with tqdm(total=len(jobs), desc=title, unit="schema", mininterval=1) as progress:
        done = 0
        while done < len(jobs):
            receiver, sender = context.Pipe(duplex=False)
            child = context.Process(target=_serve, args=(work, jobs[done:], sender), daemon=True)
            child.start()
            sender.close()
            failure = None
            while done < len(jobs) and not failure:
                try:
                    result = receiver.recv() if receiver.poll(time_limit) else None
                    failure = None if result else TIMED_OUT
                except EOFError:
                    failure = CRASHED
                done += 1
                progress.update()
                yield (failure, "") if failure else result
            child.kill()
            child.join()


def _serve(work, jobs, sender):
    for job in jobs:
        sender.send(work(job))
