"""A constraint with `format="auto"`, which is made once the model's chat template is known."""

from __future__ import annotations

from ..constraint import Constraint
from ..ir.program import Builder
from ..limits import Limits
from .combinators.composite import Composite


class Awaiting(Composite, kind="awaiting"):
    """A subclass makes the real constraint in `_make`, and stores what it needs for that."""

    _has_value = True

    def __init__(self, limits: Limits, *parts: Constraint) -> None:
        # Whatever runs this program as it stands fails for want of the token, and says why.
        builder = Builder(limits)
        start = builder.tokens(["<format='auto' needs a local model's chat template>"])
        super().__init__(builder.finish(start), limits, *parts)
        self._awaits_model = True
        self._last: tuple[str, Constraint] | None = None

    def _for_template(self, template: str) -> Constraint:
        last = self._last
        if last is None or last[0] != template:
            last = self._last = template, self._make(template)
        return last[1]

    def _make(self, template: str) -> Constraint:
        raise NotImplementedError
