"""Writing and checking evaluation plans."""

from grd_jupyter.commands.methods.base import Base


class EvalPlan(Base):
    pass
