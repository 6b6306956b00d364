"""What the screens found in the data, as it is stored with a run's evidence."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from grd_jupyter.critic.scores.claims import NOTICEABLE_LOSS
from grd_jupyter.critic.trace.model import Array, Fit, Rows
from grd_jupyter.explorer.leakage import Suspect
from grd_jupyter.study.files import Value
from grd_jupyter.study.records import Site


class Shift(Value):
    column: str
    distance: float


RelativesKind = Literal["repeats", "texts", "noisy copies", "augmented", "entities", "time", "twins"]

TELLING_SKILL = 0.2
"""An input with less carries no leak that matters, whatever it is made from."""
_MATERIAL_DROP, _LIKELY_Z = 0.10, 1.65
SMALL_DROP, CLEAR_Z = 0.05, 3.0
"""For copies. They are many small groups, so a smaller drop can be told from noise."""
_LARGE_DROP = 0.25
"""For groups, where only the trees were tried. Another model may profit less than they do."""
_POSSIBLE_Z = 1.0
"""Thirty people give so little power that a real drop often stays below the z for a blocker."""
_LEAST_SKILL = 0.2
"""A model with less, such as a straight line through a series, reads nothing off a row's neighbours."""
_NEARLY_ALL_COPIES = 0.9
_MOSTLY_COPIES = 0.5
"""With this share, the score is mainly one of memory, and a small drop is enough."""
_SERIES, _DATED_SERIES = 0.9, 0.5
"""Labels that resemble their neighbours this much are a series. A file sorted by region or by maker stays below the
first; in the order of a date column, there is no such doubt."""
_MATERIAL_ERROR_RATIO, _SMALL_ERROR_RATIO = 2.0, 1.1
"""A strong trend keeps R² near 1 under any split, and an accuracy of 0.98 may really be 0.93."""


class Drop(Value):
    """Skill under folds that keep groups whole, and under random ones. 0 is chance, and 1 is perfect."""

    strict: float
    control: float
    z: float

    def multiplies_errors(self, ratio: float) -> bool:
        return 1 - self.strict >= ratio * (1 - self.control)

    @property
    def doubles_errors(self) -> bool:
        return self.multiplies_errors(_MATERIAL_ERROR_RATIO)

    @property
    def is_possible(self) -> bool:
        """Too large to call the rows harmless, even if it proves no harm."""
        return self.control - self.strict >= SMALL_DROP and self.z >= _POSSIBLE_Z

    @property
    def is_large_and_clear(self) -> bool:
        return self.control - self.strict >= _MATERIAL_DROP and self.z >= CLEAR_Z

    @property
    def is_clear(self) -> bool:
        """Perhaps small, but no noise."""
        return self.multiplies_errors(_SMALL_ERROR_RATIO) and self.z >= CLEAR_Z


class Relatives(Value):
    """Rows that may belong together, and that are on both sides of one fold."""

    kind: RelativesKind
    column: str
    differing: tuple[str, ...] = ()
    """For near repeats: the columns in which they differ, if `column` lists several."""
    agreeing: tuple[str, ...] = ()
    """For twins: the other measurements in which rows with the same value of `column` agree. None for a text."""
    prediction: int
    groups: Array
    """For the fitted rows and then the scored ones; -1 for a row that is left out."""
    kept_apart: Array | None = None
    """For entities: smaller groups within them, which the code's own split keeps on one side."""
    count: int
    """The scored rows with a relative in the fit."""
    share: float = 0.0
    """The same, as a share of the scored rows."""
    by_trees: Drop
    is_start_of_an_id: bool = False
    """For entities: the column names each row, as `P07_take3` does, and the group is that less its ending."""
    id_ending: int = 0
    """Which of `table_storage.ID_ENDINGS` that is."""
    are_scored_later: bool = False
    """For entities and twins: each group's test rows come after its training rows."""
    persistence: float = 0.0
    """For time: how much each label resembles the one before it."""
    is_within_classes: bool = False
    """For time: the file has one class after another, so the persistence is that of the inputs within a class."""
    can_be_forecast: bool = False
    """For time: the labels are quantities, and the order is that of dates or at least of no input."""

    @property
    def differing_columns(self) -> list[str]:
        return list(self.differing or filter(None, [self.column]))

    @property
    def is_suspected(self) -> bool:
        """Whether the user's own model is to be tried. It may profit more than ten trees do."""
        trees = self.by_trees
        if self.kind == "twins":
            return self.matters(trees)
        is_open = (self.are_mostly_copies or self.is_series) and trees.is_possible
        return self.matters(trees) or trees.is_clear or is_open or self.is_tried_on_later_rows

    @property
    def is_tried_on_later_rows(self) -> bool:
        """A price comes back to old levels, so held-out stretches do not show that a model cannot go beyond them."""
        return self.can_be_forecast and self.is_series

    @property
    def are_most_rows(self) -> bool:
        return self.share >= _MOSTLY_COPIES

    @property
    def are_mostly_copies(self) -> bool:
        return self.kind in ("repeats", "texts") and self.are_most_rows

    @property
    def are_nearly_all_rows(self) -> bool:
        """Then the run's own score says next to nothing about new rows."""
        return self.kind in ("repeats", "texts") and self.share >= _NEARLY_ALL_COPIES

    @property
    def carry_the_trees(self) -> bool:
        """Most rows are copies, or of known people, and the trees clearly owe their skill to that."""
        lost, is_clear = self.by_trees.control - self.by_trees.strict, self.by_trees.z >= CLEAR_Z
        if self.kind == "entities":
            return self.are_most_rows and lost >= _LARGE_DROP and is_clear
        return self.are_mostly_copies and lost >= _MATERIAL_DROP and is_clear

    @property
    def is_series(self) -> bool:
        return self.persistence >= (_DATED_SERIES if self.column else _SERIES)

    def matters(self, drop: Drop) -> bool:
        lost, errors_double = drop.control - drop.strict, drop.doubles_errors
        if self.kind == "entities":
            is_far_off = errors_double and lost >= NOTICEABLE_LOSS and drop.z >= CLEAR_Z  # an R² of 0.96 that is 0.90
            return is_far_off or (lost >= _MATERIAL_DROP and drop.z >= _LIKELY_Z)
        if self.kind == "twins":  # cars of one model agree in their engine's figures too, and cost little skill
            return lost >= _LARGE_DROP and drop.z >= CLEAR_Z
        if self.kind == "noisy copies":  # any model loses a little without each row's nearest neighbour
            return drop.is_large_and_clear
        if self.kind == "time":
            if drop.control < _LEAST_SKILL:
                return False
            is_large = (lost >= _MATERIAL_DROP or errors_double) and drop.z >= _LIKELY_Z
            return is_large or (bool(self.column) and self.is_series and drop.is_clear)
        if self.are_most_rows and drop.multiplies_errors(_SMALL_ERROR_RATIO):
            return drop.z >= _LIKELY_Z
        return lost >= SMALL_DROP and drop.z >= (_LIKELY_Z if errors_double else CLEAR_Z)


class Interpolated(Value):
    """Rows of the data that lie between two others, as SMOTE makes them."""

    prediction: int
    rows: Array
    """A mask over one fold's fitted rows and then its scored ones."""


class GuessedMoment(Value):
    """A date of each row to which another table's events are tied. Nobody named it as the moment of prediction."""

    column: str
    has_earlier_events: bool
    """Without those it is the start of a case, such as an admission, and the prediction may well be made later."""
    is_of_the_outcome: bool = False
    """Only one class has that date, so the prediction must come before it."""
    is_followed_by_one_class: bool = False
    """The class follows from whether a row has later events, as a readmission does from a later bill."""
    is_followed_up: bool = False
    """Each row's events end about as long after its date. Those of a snapshot end on one day, whatever the row."""


class DataScreen(Value):
    """What the Explorer's checks found in one origin's rows and columns that reached the models of one target."""

    origin: int
    target: str | None
    target_table: str = ""
    """The table that holds the target, if that is another than the origin."""
    label_period_start: float | None = None
    """Where the labels say who has events in that table from some time on: that time, in seconds."""
    label_entity: str | None = None
    """The column that says whose label a row has, where each patient has one for all her visits."""
    fits: tuple[str, ...] | None = None
    """The keys of those models' fits. None if no model of this origin had another target."""
    target_is_raw: bool = False
    target_used_at: Site | None = None
    """A line that seems to compute something from the target."""
    named: bool
    columns: tuple[str, ...]
    """All of the origin's, by name."""
    prose: tuple[str, ...] = ()
    """The columns and the computed inputs that hold free text."""
    features: tuple[str, ...]
    doubtful_features: tuple[str, ...] = ()
    """Those of which an input is a function, as it may be of other columns too."""
    untraced_inputs: tuple[str, ...] = ()
    """The model's inputs whose values were not recorded."""
    engineered: tuple[str, ...] = ()
    """The model's inputs that are a function of no single column, such as a joined column or a ratio."""
    weaker_dropped_leaks: tuple[str, ...] = ()
    """Those of the `dropped_leaks` that give the class only in most rows."""
    is_a_stack: bool = False
    """The last model has out-of-fold predictions as inputs, at least as many as engineered ones."""
    relatives: tuple[Relatives, ...] | None = None
    """None where they were not looked for."""
    on_later_rows: Drop | None = None
    """For shuffled dated rows that are no series: trees that are trained on the earlier ones, against random folds."""
    has_unmatched_labels: bool = False
    """The test labels could not be put in the fit's terms, so no other split could be tried."""
    windows_continued: float = 0.0
    """For sliding windows: the share of the last test rows whose next window is a training row."""
    interpolated: Interpolated | None = None
    time_column: str | None = None
    """The one that says when each row is predicted."""
    is_time_unreadable: bool = False
    """The declared time column holds text that is no date. We have only its hashes, which are in no order."""
    guessed_moment: GuessedMoment | None = None
    may_look_ahead: bool = False
    """Its rows have an order in time, and some input may be made from other rows."""
    is_only_split_in_time: bool = False
    """The rows are no series, and nothing but the split says that later ones are to be predicted."""
    is_only_dated: bool = False
    """Some input may be made from later rows, but nothing says that each row is predicted at its date."""
    undated_inputs: tuple[str, ...] = ()
    """Computed inputs that carry the model, beside a table of dated events and with no known moment of prediction."""
    suspects: tuple[Suspect, ...] = ()
    dropped_leaks: tuple[str, ...] = ()
    """Columns that the model is not given, and that would be leaks if it were."""
    skills: dict[str, float] = Field(default_factory=dict)
    """What each input predicts alone: 0 is chance, and 1 is perfect."""
    without_target: Array | None = None
    """The rows that reached a model although their target is empty in the data."""
    target_filled_at: Site | None = None
    uncapped_target: Array | None = None
    """Each row's target in the data, where the labels are those values in most rows but not in all."""
    label_rule: tuple[str, ...] = ()
    """The inputs of a short rule that gives every row's class."""
    screened: bool = False
    not_screened: str = ""
    """Why the rows, although they are known, could not show whether an input is a leak."""
    first_copy: Array | None = None
    """For each row, the first one that equals it. Only where repeats go beyond chance."""
    repeat_share: float = 0.0
    repeat_chance: float = 0.0
    ranks: dict[str, Array] = Field(default_factory=dict)
    """For group and time columns, each row's rank among the column's distinct values."""
    likely_groups: tuple[str, ...] = ()
    likely_times: tuple[str, ...] = ()
    is_time_from_the_split: bool = False
    """The likely time is only a number by which the split goes. A patient's number may be that too."""
    shifts: tuple[Shift, ...] = ()
    mentions: dict[str, Site] = Field(default_factory=dict)
    """The line by which each column of interest became a feature."""

    def covers(self, rows: Rows, fit: Fit) -> bool:
        return rows.origin == self.origin and (self.fits is None or fit.key in self.fits)
