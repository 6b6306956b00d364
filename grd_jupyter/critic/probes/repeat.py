"""Run the experiment again with other global seeds and then, if that moved it, with the same."""

from __future__ import annotations

import math
from collections.abc import Sequence

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes.probe import Probe
from grd_jupyter.critic.probes.results import RepeatResult
from grd_jupyter.critic.probes.runner import Rerun, Variant, moved

_ROUNDING_SHARE = 0.01
"""So many predictions may differ through the order in which threads add numbers up."""


class Repeat(Probe):
    name = "repeat"

    def plan(self, context: Context) -> Sequence[Variant]:
        if self.reads == 0:
            return [Variant() if self.reruns.is_slow else Variant(other_seeds=True, trains=True)]
        assert context.probes.repeat
        if self.reads > 1 or self.reruns.is_slow or context.probes.repeat.same_with_other_globals:
            return []
        return [Variant(trains=True)]

    def read(self, context: Context, done: Sequence[Rerun]) -> RepeatResult:
        same, first = _is_the_same(context, done[0]), context.probes.repeat
        again = {claim.name: done[0].value(context, claim) for claim in [*context.claims, context.main_claim]}
        if first is None:
            return RepeatResult(
                same_with_other_globals=same,
                same_with_same_globals=same,
                again={} if same else again,
                skipped_training=self.reruns.is_slow,
            )
        again = first.again if same else again
        return RepeatResult(same_with_other_globals=False, same_with_same_globals=same, again=again)


def _is_the_same(context: Context, rerun: Rerun) -> bool:
    for claim in context.claims:
        if not math.isclose(claim.value, rerun.value(context, claim), rel_tol=1e-6, abs_tol=1e-9):
            return False
    # A count of correct answers can be equal by accident.
    for before in (context.trace.predictions[at] for at in context.main_claim.predictions):
        after = rerun.prediction(before)
        for method, output in before.outputs.items():
            if moved(output, after.outputs.get(method, output)).mean() > _ROUNDING_SHARE:
                return False
    return True
