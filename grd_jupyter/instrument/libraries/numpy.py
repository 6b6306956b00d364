"""NumPy's readers."""

from grd_jupyter.instrument.adapter import Adapter, Reads

ADAPTERS = [Adapter("numpy", [Reads(name, path=(0, "fname", "file")) for name in ("loadtxt", "genfromtxt", "load")])]
