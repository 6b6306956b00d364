"""The ``%grd_*`` magics. Each parses its line, calls a `Study` method and displays the result."""

from grd_magics.registration import register

__all__ = ["register"]
