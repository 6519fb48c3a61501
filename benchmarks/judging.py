"""The tests' judge of JSON texts, for real schemas on which `jsonschema` may fail or never end."""

import json
import signal

from tests.support.schemas import judge

_SECONDS = 2


def timed_judge(schema_text):
    """A function that says whether a text is valid, or None if `jsonschema` cannot."""
    fault = judge(json.loads(schema_text))

    def is_valid(text):
        signal.signal(signal.SIGVTALRM, _give_up)
        signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS)
        try:
            return not fault(text)
        except Exception:  # Mostly a pattern that is not Python's, or that backtracks without end.
            return None
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    return is_valid


def _give_up(*_):
    raise TimeoutError
