"""Free text among a model's inputs: near-identical texts, and words that spell out the label."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from grd_jupyter.critic.context import Fold
from grd_jupyter.critic.screens.inputs import places_in_form
from grd_jupyter.critic.screens.whole_table import NEARLY_THE_CLASS
from grd_jupyter.critic.trace.builder import TraceBuilder
from grd_jupyter.critic.trace.model import Rows
from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.explorer.report import Suspect
from grd_jupyter.instrument.hashing import Array

_NUMBER = re.compile(r"\b\d+\b")
"""Messages from one template differ in a ticket number or an amount."""
_THE_CLASS = 0.99
"""A skill."""
_MOST_COMPARED = 6000
_REFERENCE_NEIGHBOUR = 20
_NEAR = 0.35
"""Two texts are near-identical if their distance is under this share of that to the 20th neighbour."""
_FEWEST_IN_CLASS = 20
_COVERS, _STRAYS = 0.85, 0.02
"""Words spell out a class if this share of its texts have one, and at most this share of the others have each."""
_COVERS_MOST = 0.6
"""Enough where each class has one word of its own, in a fixed place: not every thread has had its reply."""
_WORDS_OF_A_PHRASE = 2
_MOST_SPELLINGS = 4
_LONG_TEXT = 15
"""In words. A short command honestly says what it wants in one of a few ways, such as "add" or "put"."""


@dataclass(frozen=True)
class Spelling:
    words: list[str]
    is_certain: bool
    """If not, they may be the honest words of a narrow topic."""


def texts_of(builder: TraceBuilder, fold: Fold) -> list[str] | None:
    """Of the fitted rows and then the scored ones, as the vectoriser or the pipeline was given them."""
    found: list[str] = []
    for rows in (fold.trained, fold.scored):
        parts = []
        for table in _tables_of_texts(builder, rows):
            texts, places = table.texts() or [], places_in_form(builder, rows, table)
            if places is None:
                return None
            parts.append([texts[at] if at >= 0 else "" for at in places])
        if not parts:
            return None
        found += map(" ".join, zip(*parts, strict=True))
    return found


def _tables_of_texts(builder: TraceBuilder, rows: Rows) -> list[RawTable]:
    """The last form that has texts; of each block, where a title's words were put beside those of its body."""
    branches = [[builder.raw.tables[rows.table]]]
    for step in builder.tables.lineage.inputs.get(rows.table, []):
        if step.is_a_block:
            branches.append([])
        branches[-1].append(step.table)
    firsts = (next((table for table in branch if table.texts()), None) for branch in branches)
    return list({table.key: table for table in firsts if table}.values())


def beside_a_text(skills: Mapping[str, float], texts: Container[str]) -> list[Suspect]:
    """The screen compares a strong column with the other columns, and a text is none that it can measure."""
    others = [name for name in skills if name not in texts]
    if len(others) != 1 or skills[others[0]] < NEARLY_THE_CLASS:
        return []
    name, skill = others[0], skills[others[0]]
    description = f"{name} alone predicts the target with skill {skill:.2f} (0 is chance, 1 is perfect)."
    return [
        Suspect(
            columns=(name,), kind="leak" if skill >= _THE_CLASS else "dominant", skill=skill, description=description
        )
    ]


def tf_idf(texts: list[str]) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    counts = HashingVectorizer(alternate_sign=False, norm=None).transform(texts)
    return TfidfTransformer().fit_transform(counts[:, np.unique(np.append(counts.indices, 0))]).astype(np.float32)


def near_identical(texts: list[str]) -> Array:
    """A group for each text."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    texts = [_NUMBER.sub("0", text) for text in texts]
    distinct = list(dict.fromkeys(texts))
    number = {text: at for at, text in enumerate(distinct)}
    own = np.array([number[text] for text in texts])
    if len(distinct) <= 2 * _REFERENCE_NEIGHBOUR:
        return own
    vectors, pairs = tf_idf(distinct[:_MOST_COMPARED]), []
    has_words = vectors.getnnz(axis=1) > 0
    for start in range(0, vectors.shape[0], 500):
        distances = 1 - (vectors[start : start + 500] @ vectors.T).toarray()
        reference = np.partition(distances, _REFERENCE_NEIGHBOUR, axis=1)[:, [_REFERENCE_NEIGHBOUR]]
        pairs.append(np.argwhere((distances < _NEAR * reference) & has_words) + np.array([start, 0]))
    first, second = np.concatenate(pairs).T
    links = coo_matrix((np.ones(len(first)), (first, second)), shape=(len(distinct),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][own])


def words_that_spell_the_label(texts: list[str], labels: Array, *, are_computed: bool = False) -> Spelling | None:
    """Those of each class that has some, if they settle the class of nearly every text, or of most long ones.

    Labels that the code has computed may come from a search for a few tags, however short the texts are.
    """
    from sklearn.feature_extraction.text import CountVectorizer

    classes, counts = np.unique(labels, return_counts=True)
    if counts.min() < _FEWEST_IN_CLASS:
        return None
    vectoriser = CountVectorizer(binary=True, token_pattern=r"\w+")
    try:
        present = vectoriser.fit_transform(texts)
    except ValueError:  # no text has a word
        return None
    is_long = np.median([len(text.split()) for text in texts]) >= _LONG_TEXT
    most = _MOST_SPELLINGS if is_long or are_computed else 1
    spellings = [_spellings(present, labels == label, most, _COVERS) for label in classes]
    is_complete = sum(map(bool, spellings)) >= len(classes) - 1
    if not is_complete:
        if not is_long:
            return None
        spellings = [_spellings(present, labels == label, 1, _COVERS_MOST) for label in classes]
        if not all(spellings):
            return None
    words = list(map(str, vectoriser.get_feature_names_out()[[at for each in spellings for at in each]]))
    if (is_complete and len(words) <= len(classes)) or _have_a_fixed_place(texts, words):
        return Spelling(words, is_certain=True)
    return Spelling(words, is_certain=False) if is_complete else None


def _have_a_fixed_place(texts: list[str], words: list[str]) -> bool:
    """As a title or a tag has, or the blank in a standard reply at the end. A ticket names its one product anywhere."""
    tokens = (re.findall(r"\w+", text.lower()) for text in texts)
    found = [(at, each) for each in tokens for at, word in enumerate(each) if word in words]
    places = Counter(at for at, _ in found)
    phrases = Counter(tuple(each[max(at - _WORDS_OF_A_PHRASE, 0) : at]) for at, each in found if at >= len(each) / 2)
    return max([*places.values(), *phrases.values()]) >= _COVERS * len(found)


def _spellings(present: Any, is_in_class: Array, most: int, least_share: float) -> list[int]:
    """Words of this class alone, of which nearly each of its texts has just one, as "four" or "five" stars.

    The words of a topic are not like that: a text about a match has both "goal" and "coach".
    """
    inside, outside = present[is_in_class], present[~is_in_class]
    counts = inside.getnnz(axis=0) * (outside.getnnz(axis=0) <= _STRAYS * outside.shape[0])
    chosen: list[int] = []
    covered = np.zeros(inside.shape[0], bool)
    for _ in range(most):
        counts = counts * (inside[covered].getnnz(axis=0) <= _STRAYS * counts)
        if not counts.any():
            break
        chosen.append(int(counts.argmax()))
        covered |= inside[:, chosen[-1]].getnnz(axis=1) > 0
        if covered.mean() >= least_share:
            return chosen
    return []
