"""What the instrument records, and the Critic reads. A table is named by the key under which it was stored."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

Place = tuple[int | str, int]
"""A cell's execution count or a file's path, and a line in it."""
PredictMethod = Literal["predict", "predict_proba", "decision_function"]


class ArrayRef(NamedTuple):
    """Where an array lies in a process's file of arrays."""

    process: int
    offset: int
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Call:
    """One observed call. Its key is the same when the experiment is run again, which is how a probe finds it."""

    key: str
    stack: tuple[Place, ...]
    scope: str
    """The key of the cross-validation that it is part of."""

    @property
    def repetition(self) -> int:
        """1 for the first such call from its line, 2 for the next."""
        return int(self.key.rpartition("#")[2])


@dataclass(frozen=True, kw_only=True)
class TableStored:
    key: str
    width: int
    names: list[str] | None
    row_hashes: ArrayRef
    index: ArrayRef | None
    index_name: str | None
    index_kind: str | None
    kinds: list[str]
    kept: list[int]
    """The columns of `values`: all, unless the table is very large."""
    values: ArrayRef | None = None
    sample: ArrayRef | None = None
    """Some rows with all their columns, if not all columns are kept."""
    texts: ArrayRef | None = None
    """The start of each row's prose, as UTF-8 with a zero byte between rows."""
    id_stems: dict[int, ArrayRef] | None = None
    """For each column of row ids in data that was read, each id less its last part."""


@dataclass(frozen=True, kw_only=True)
class DataRead:
    call: Call
    reader: str
    path: str | None
    names: list[str] | None
    table: str
    is_intermediate: bool = False
    """The run itself wrote the file, or a table of the database."""
    doubt: str = ""
    """What a probe cannot see, if this is raw data."""


@dataclass(frozen=True, kw_only=True)
class Aggregated:
    """A call made a table with rows of a new kind, such as one for each day from one for each order."""

    call: Call
    table: str
    keys: int
    """So many of its last columns are the levels of the result's index."""


@dataclass(frozen=True, kw_only=True)
class Reindexed:
    """A frame got a new index, by which the rows of what is cut from it can be looked up."""

    table: str


@dataclass(frozen=True, kw_only=True)
class FrameSaved:
    """A frame was written to a file, which may leave its index out."""

    table: str


@dataclass(frozen=True, kw_only=True)
class MadeArray:
    """A frame's values were taken without its index and names."""

    table: str


@dataclass(frozen=True, kw_only=True)
class ColumnAssigned:
    call: Call
    column: str
    checksum: float


@dataclass(frozen=True, kw_only=True)
class RowsDrawn:
    """Some rows of a table were picked at random, none of them twice."""

    call: Call
    count: int


@dataclass(frozen=True, kw_only=True)
class RowsRepeated:
    """A call whose result holds some row more than once."""

    call: Call
    by: Literal["resample", "sample", "concat", "merge", "explode", "bfill"]


@dataclass(frozen=True, kw_only=True)
class OrderUsed:
    """A call that makes a row's value from its neighbours, such as `shift` or `rolling`."""

    call: Call
    reads_next_rows: bool = False


@dataclass(frozen=True, kw_only=True)
class TablesAligned:
    """Their rows correspond one to one, as those of X and y do."""

    tables: list[str]


@dataclass(frozen=True, kw_only=True)
class ColumnsJoined:
    """`output` has the columns of the `blocks`, side by side."""

    blocks: list[str]
    output: str


@dataclass(frozen=True, kw_only=True)
class RowsFetched:
    """A dataset made each row of `table` from a row of one of the `sources`, as by loading or augmenting an image."""

    table: str
    sources: list[str]
    places: ArrayRef
    """For each row, which of the sources and which row of it."""


@dataclass(frozen=True, kw_only=True)
class SplitMade:
    """One fold."""

    call: Call
    name: str
    tables: list[str]
    train: ArrayRef
    test: ArrayRef


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    best: float
    negated: bool
    candidates: int
    metric: str
    winner: str
    """The settings hash of the best candidate."""
    fold_scores: ArrayRef | None


@dataclass(frozen=True, kw_only=True)
class Fitted:
    call: Call
    name: str
    table: str
    target: ArrayRef | None
    settings_hash: str
    learns: bool = True
    """False for a step such as `OneHotEncoder`, which learns nothing that could leak."""
    uses_target: bool = True
    runs_own_code: bool = False
    used: tuple[int, ...] | None = None
    """The columns that get past a first step that picks columns."""
    watched: tuple[str, ...] = ()
    """The tables by which it decided when to stop."""
    continues: tuple[str, ...] = ()
    """The keys of the earlier fits whose learning it keeps, as `partial_fit` does."""
    training: int | None = None
    """Equal for the epochs of one network."""
    frozen_steps: tuple[str, ...] = ()
    """The keys of the earlier fits of transformers inside it. Here and in `continues`, a copy has its settings hash."""
    search: SearchResult | None = None
    out_of_bag: float | None = None
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    """Of this process, without any workers."""
    is_saved: bool = False
    """A probe can load it instead of training it."""


@dataclass(frozen=True, kw_only=True)
class Transformed:
    fit: str | None
    table: str
    output: str


@dataclass(frozen=True, kw_only=True)
class Resampled:
    fit: str
    table: str
    output: str


@dataclass(frozen=True, kw_only=True)
class Predicted:
    call: Call
    fit: str | None
    settings_hash: str | None
    """For a model whose fit is not known, such as a reloaded pickle."""
    table: str
    method: PredictMethod
    output: ArrayRef
    classes: ArrayRef | None
    is_diagnostic: bool = False
    """A model's fitted values, as for a plot of residuals. They are no evaluation unless a metric is given them."""
    truth: ArrayRef | None = None
    """The labels that came with the rows, as a loader's do."""


@dataclass(frozen=True, kw_only=True)
class EpochsScored:
    """A metric's value on the validation rows after each epoch. The last prediction was for those rows."""

    name: str
    values: list[float]
    truth: ArrayRef


@dataclass(frozen=True, kw_only=True)
class MetricComputed:
    """It has what the metric was `given` as predictions, or else the `table` that a scorer had the model predict."""

    call: Call
    name: str
    value: float | None
    truth: ArrayRef
    given: ArrayRef | None = None
    table: str | None = None
    average: str | None = None
    positive: float | None = None
    weighted: bool = False


@dataclass(frozen=True, kw_only=True)
class Refitted:
    """In a probe: one fold's predictions."""

    outputs: dict[str, ArrayRef]
    classes: ArrayRef | None


@dataclass(frozen=True, kw_only=True)
class CallRaised:
    call: Call
    name: str
    error: str


@dataclass(frozen=True, kw_only=True)
class UntracedImport:
    library: str


@dataclass(frozen=True, kw_only=True)
class RecordingFault:
    message: str
    traceback: str = ""


Event = (
    TableStored
    | DataRead
    | Aggregated
    | Reindexed
    | FrameSaved
    | MadeArray
    | ColumnAssigned
    | RowsDrawn
    | RowsRepeated
    | OrderUsed
    | TablesAligned
    | ColumnsJoined
    | RowsFetched
    | SplitMade
    | Fitted
    | Transformed
    | Resampled
    | Predicted
    | EpochsScored
    | MetricComputed
    | Refitted
    | CallRaised
    | UntracedImport
    | RecordingFault
)
