"""Which statements made each of the kernel's variables what it is, and so which ones a new statement needs."""

from __future__ import annotations

import sys
import types
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from grd_jupyter.instrument.call_sites import is_users
from grd_jupyter.watch.effects import Effects
from grd_jupyter.watch.steps import Step

_GENERATORS = ("Generator", "RandomState", "Random")
_SCALARS = (bool, int, float, str, type(None))
_LONGEST_COLLECTION = 100
"""A longer list holds data, and not tables or models that have names of their own."""


def import_of(name: str, value: Any) -> str | None:
    """The line that would give `name` this value, if it comes from a module."""
    if isinstance(value, types.ModuleType):
        return f"import {value.__name__}" + ("" if name == value.__name__ else f" as {name}")
    if not isinstance(value, type | types.BuiltinFunctionType | types.FunctionType) and not _is_watched(value):
        return None
    module, own = str(value.__module__), value.__name__
    if module == "__main__" or getattr(sys.modules.get(module), own, None) is not value:
        return None
    return f"from {module} import {own}" + ("" if name == own else f" as {name}")


def _is_watched(value: Any) -> bool:
    return "_grd_watched" in vars(type(value))


def _is_users_own(value: Any) -> bool:
    """A module, a function, a class or an instance whose code is the user's."""
    if not isinstance(value, types.ModuleType):
        module = (value if isinstance(value, type | types.FunctionType) else type(value)).__module__
        if module == "__main__":
            return True
        value = sys.modules.get(module)
    file = getattr(value, "__file__", None)
    return isinstance(file, str) and is_users(file)


class Variables:
    def __init__(self, namespace: dict[str, Any], hidden: Iterable[str], fit_of: Callable[[Any], Any]) -> None:
        self._namespace, self._hidden, self._fit_of = namespace, set(hidden), fit_of
        self._makers: dict[str, list[Step]] = {}
        """The step that bound the name, and those that have altered its object since."""
        self._settings: dict[str, Step] = {}
        self._identities: dict[str, int] = {}
        self.unseen: set[str] = set()
        self.note_unwatched_changes()

    @property
    def steps(self) -> list[Step]:
        return [*self._settings.values(), *(step for steps in self._makers.values() for step in steps)]

    def forget(self) -> None:
        """Of the steps that were forgotten, one is enough to say so."""
        for steps in self._makers.values():
            steps[1:] = [step for at, step in enumerate(steps[1:], 1) if at == 1 or not step.is_forgotten]

    def assume(self, name: str, step: Step) -> None:
        self._makers[name] = [step]
        self.unseen.discard(name)

    def note_unwatched_changes(self) -> None:
        """Those from before the watch, or from a widget's callback."""
        for name in self._rebound():
            self._makers.pop(name, None)
            self.unseen.add(name)

    def _rebound(self) -> set[str]:
        """By identity alone: holding the old values would keep the user's `del` from freeing them."""
        named = list(self._namespace.items())
        before, now = self._identities, {name: id(value) for name, value in named if name[:1] != "_"}
        self._identities = now
        for name in before.keys() - now.keys():
            self._makers.pop(name, None)
            self.unseen.discard(name)
        return {name for name, _ in now.items() - before.items()} - self._hidden

    def take_in(self, step: Step, text: str, more_needs: Iterable[Step]) -> None:
        """Fill in what a step that has just run needed, and note what it changed."""
        effects = self._with_definitions(step)
        rebound = self._rebound()
        step.refitted = {name for name in effects.reads | effects.binds | rebound if self._was_fitted(name, step)}
        for name in step.refitted & self._makers.keys():  # a fit starts afresh, or the trace names the one it keeps
            binder, *later = self._makers[name]
            self._makers[name] = [binder, *(each for each in later if name not in each.refitted)]
        reads = self._with_aliases(effects.reads)
        needs = [each for name in reads for each in self._makers.get(name, ())]
        needs += [self._makers[name][0] for name in effects.adds_to - effects.binds if name in self._makers]
        settings = [each for name, each in self._settings.items() if name != effects.setting]
        step.needs = list(dict.fromkeys([*needs, *more_needs, *(settings if step.folder else ())]))
        step.unseen = (reads | effects.adds_to) & self.unseen
        step.lineage = hash((text, frozenset(each.lineage for each in needs)))
        is_by_hand = effects.compares and bool(step.predictions)
        step.is_score = step.calls.scores or is_by_hand
        if step.is_score or step.calls.predictions:
            step.inputs = self._inputs(step, effects)
        if effects.setting and not step.failed:
            self._settings[effects.setting] = step
        for name in self._altered(step, effects) & self._namespace.keys():
            self._makers.setdefault(name, []).append(step)
        for name in (rebound if step.failed else rebound | effects.binds) & self._namespace.keys():
            self.assume(name, step)

    def _with_definitions(self, step: Step) -> Effects:
        """What a function does counts where the function is used."""
        own = step.effects
        whole = replace(own, reads=set(own.reads), alters=set(own.alters), adds_to=set(own.adds_to))
        whole.called_on, whole.texts = set(own.called_on), set(own.texts)
        waiting, entered = list(own.reads), set(own.reads)
        while waiting:
            if body := self._definition(waiting.pop()):
                waiting += body.reads - entered
                entered |= body.reads
                whole.reads |= body.reads
                whole.alters |= body.alters
                whole.adds_to |= body.adds_to
                whole.called_on |= body.called_on
                whole.compares |= body.compares
        return whole

    def _definition(self, name: str) -> Effects | None:
        return next((step.effects.definitions.get(name) for step in self._makers.get(name, ())), None)

    def _may_alter_arguments(self, name: str, entered: frozenset[str] = frozenset()) -> bool:
        if body := self._definition(name):
            inner = body.handed.keys() - entered
            return body.alters_arguments or any(self._may_alter_arguments(each, entered | inner) for each in inner)
        return name in self._namespace and _is_users_own(self._namespace[name])

    def _altered(self, step: Step, effects: Effects) -> set[str]:
        values = self._namespace
        altered = effects.alters | effects.adds_to
        altered |= {name for name in effects.reads if type(values.get(name)).__name__ in _GENERATORS}
        if not step.is_score:  # or each call of `evaluate(model, X, y)` would need all the calls before it
            altered |= {name for name in effects.called_on if name in values and _is_users_own(values[name])}
            altered.update(*(given for name, given in effects.handed.items() if self._may_alter_arguments(name)))
        if step.failed and not (step.calls.fits or step.effects.is_compound):
            altered.clear()
        # `np.append` and `np.polyfit` leave NumPy as it is.
        libraries = {name for name in effects.handed if isinstance(values.get(name), types.ModuleType)}
        return self._with_aliases((altered | step.refitted) - libraries - self._hidden)

    def _members(self, name: str) -> list[Any]:
        """A variable's value, and what it holds if it is a short list or dictionary."""
        value = self._namespace.get(name)
        found: list[Any] = [value]
        for _ in range(2):  # as in `models = [("forest", forest)]`
            short = [it for it in found if type(it) in (list, tuple, dict) and len(it) <= _LONGEST_COLLECTION]
            found += [member for it in short for member in (it.values() if isinstance(it, dict) else it)]
        return [each for each in found if not isinstance(each, _SCALARS)]

    def _was_fitted(self, name: str, step: Step) -> bool:
        fits = map(self._fit_of, self._members(name) if step.calls.fits else ())
        return any(isinstance(fit, str) and fit in step.calls.fits for fit in fits)

    def _with_aliases(self, names: set[str]) -> set[str]:
        """After `data = table` or `both = [train, test]`, a change through one name is a change of the others."""
        objects = {id(member) for name in names for member in self._members(name)}
        return names | {name for name, identity in self._identities.items() if identity in objects} - self._hidden

    def _inputs(self, step: Step, effects: Effects) -> dict[str, int]:
        inputs: dict[str, int] = {}
        for name in effects.reads - effects.adds_to:
            value, makers = self._namespace.get(name), self._makers.get(name)
            if not makers or isinstance(value, _SCALARS) or import_of(name, value):
                continue
            if makers[-1].calls.predictions and name not in makers[-1].refitted:  # `y_pred` serves model after model
                inputs |= makers[-1].inputs
            else:
                inputs[name] = makers[-1].lineage
        return inputs | dict.fromkeys(step.refitted, step.lineage)
