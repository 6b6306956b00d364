"""Arrow's readers."""

from grd_jupyter.instrument.adapter import Adapter, Reads

_PATH = (0, "source", "input_file")

ADAPTERS = [
    Adapter("pyarrow.csv", [Reads("read_csv", _PATH)]),
    Adapter("pyarrow.json", [Reads("read_json", _PATH)]),
    Adapter("pyarrow.parquet", [Reads("read_table", _PATH), Reads("read_pandas", _PATH)]),
    Adapter("pyarrow.feather", [Reads("read_table", _PATH), Reads("read_feather", _PATH)]),
]
