"""Putting a handler in front of a function or a method."""

from __future__ import annotations

import functools
import pkgutil
import types
from typing import Any

from grd_jupyter.instrument import patching
from grd_jupyter.instrument.recorder import Arguments, Handler, Recorder, context, dispatch


def _wrapper(original: Any, handler: Handler) -> Any:
    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        return dispatch(handler, original, args, kwargs)

    watched._grd_watched = True  # type: ignore[attr-defined]
    return watched


class _WatchedFunction:
    """Not a function, since the user's objects may keep it after the patch is gone, and must still pickle then."""

    _grd_watched = True

    def __init__(self, module: Any, name: str, handler: Handler) -> None:
        self._original, self._handler, self._name = getattr(module, name), handler, name
        functools.update_wrapper(self, self._original)
        self.__module__ = module.__name__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return dispatch(self._handler, self._original, args, kwargs)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __repr__(self) -> str:
        return repr(self._original)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{self.__module__}:{self._name}",)


def wrap_function(module: Any, name: str, handler: Handler) -> None:
    """Patch the public name only, so that the original still pickles under the name of its own module."""
    original = getattr(module, name, None)
    if callable(original) and not hasattr(original, "_grd_watched"):
        patching.replace(module, name, _WatchedFunction(module, name, handler))


def wrap_method(owner: type, name: str, handler: Handler) -> None:
    """Patch a method that `owner` itself defines, also behind scikit-learn's ``available_if``."""
    holder: Any = owner
    original = vars(owner).get(name)
    if isinstance(getattr(original, "fn", None), types.FunctionType):
        holder, name, original = original, "fn", original.fn  # type: ignore[union-attr]
    if isinstance(original, types.FunctionType) and not hasattr(original, "_grd_watched"):
        patching.replace(holder, name, _wrapper(original, handler))


def wrap_native_method(owner: type, name: str, handler: Handler) -> None:
    """Patch a method of an extension's class, where that class lets it be done."""
    original = getattr(owner, name, None)
    if original is not None and not hasattr(original, "_grd_watched"):
        patching.replace(owner, name, _wrapper(original, handler))


def outermost(handler: Handler) -> Handler:
    """Have a handler pass over the calls that are made inside another recorded call."""

    # Not a closure: a user's own estimator class is sent to workers by value, wrappers and all.
    return functools.partial(_unless_muted, handler)


def _unless_muted(handler: Handler, recorder: Recorder, original: Any, given: Arguments) -> Any:
    return given.pass_to(original) if context.get().muted else handler(recorder, original, given)
