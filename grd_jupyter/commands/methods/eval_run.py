"""Running evaluation plans."""

from grd_jupyter.commands.methods.base import Base


class EvalRun(Base):
    pass
