"""What a probe changes while the experiment runs again. An ordinary run changes nothing."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Changes:
    """It travels as JSON. Calls are named by their keys, and arrays by the paths of .npy files."""

    reorder: dict[str, list[tuple[int, str]]] = field(default_factory=dict)
    """For a reader: a column's position, and the row from which each row takes its value in that column."""
    take_rows: dict[str, str] = field(default_factory=dict)
    """For a reader: the positions of the rows that it returns, after `reorder`. A row may come twice."""
    pin: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """For a split: the training and test positions of each fold."""
    fit_only_on: dict[str, str] = field(default_factory=dict)
    """For a fit: the positions of the rows that it may learn from."""
    withheld: str = ""
    """The hashes of rows from which a PyTorch network gets no gradient."""
    shuffle_assigned: list[str] = field(default_factory=list)
    """The column assignments whose values are shuffled."""
    set_scores: dict[str, float] = field(default_factory=dict)
    """For a metric call or a cross-validation: the value that it returns."""
    refit_calls: dict[str, str] = field(default_factory=dict)
    """The `fit` and the `predict` whose model is trained again on other splits, and perhaps a `sampler`."""
    refit_plan: str = ""
    """An .npz file of the labels, the folds, and the columns that are shuffled into noise."""
    replay_from: str = ""
    """The run's scratch folder. A slow fit that was saved there is loaded, if it is given the same data."""
    trains_unseeded: bool = False
    """A saved fit is loaded only if its seeds leave nothing to chance."""
    stop_at: list[str] = field(default_factory=list)
    """The fits that are loaded whatever they are given, because only their input is of interest."""
    keep_winners: list[str] = field(default_factory=list)
    """The searches that, given other data, train only the settings that won in the run."""
    never_train: bool = False
    """A saved fit that cannot be loaded is an error."""
    serial: bool = False
    """joblib starts no workers."""
