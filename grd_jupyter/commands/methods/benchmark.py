"""The benchmark corpus."""

from grd_jupyter.commands.methods.base import Base


class Benchmark(Base):
    pass
