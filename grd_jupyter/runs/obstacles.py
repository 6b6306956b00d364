"""What an audit does about code that does not run as it is, and what its card says of that."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from grd_jupyter.execution.runner import Execution, Job, Leniency
from grd_jupyter.study.files import relative
from grd_jupyter.study.records import Run
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.store import Store

_DISTRIBUTIONS = {
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "dotenv": "python-dotenv",
    "imblearn": "imbalanced-learn",
    "mpl_toolkits": "matplotlib",
    "pandas_profiling": "ydata-profiling",
    "PIL": "pillow",
    "pylab": "matplotlib",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "skopt": "scikit-optimize",
    "umap": "umap-learn",
    "yaml": "pyyaml",
}
"""Packages that are installed under another name than they are imported by."""
_NOT_INSTALLABLE = ("google", "kaggle_secrets")
"""They exist only on Colab and Kaggle."""
_MOST_LISTED = 5


def lenient(job: Job, store: Store, run: Run) -> Job:
    """The job, going on after errors and looking for missing data files."""
    folder = job.source.folder
    projects = [store.root if folder.is_relative_to(store.root) else folder]
    below_home = (each for each in projects[0].parents if not Path.home().is_relative_to(each))
    if not (projects[0] / ".git").exists():
        projects += [each for each in below_home if (each / ".git").exists()][:1]
    data = store.root / run.columns.path if run.columns.path else None
    return replace(job, leniency=Leniency(tuple(projects), data))


def as_it_ran(job: Job, execution: Execution) -> Job:
    """The job for a probe, in which an error that is new and may touch a score is a failure."""
    if job.leniency is None:
        return job
    return replace(job, leniency=replace(job.leniency, known=frozenset(each.site for each in execution.passed_over)))


def notes(store: Store, execution: Execution) -> Iterator[str]:
    redact = Redactor()
    found = {
        written: relative(paths[0], store.root) for written, paths in execution.relocated.items() if len(paths) == 1
    }
    if len(found) > _MOST_LISTED:
        yield redact(f"{len(found)} files are not at their paths, so these were read: {', '.join(found.values())}.")
    else:
        yield from (redact(f"{old} is not there, so {new} was read in its place.") for old, new in found.items())
    for written, candidates in execution.relocated.items():
        names = [relative(path, store.root) for path in candidates]
        if len(names) > 1:
            listed = ", ".join(names[:_MOST_LISTED])
            yield redact(f"{written} is not there, and {len(names)} files have its name: {listed}. Choose with --data.")
    # With a dot, it is a part that an installed package no longer has.
    packages = [name for name in execution.missing_packages if "." not in name and name not in _NOT_INSTALLABLE]
    if packages:
        command = " ".join(dict.fromkeys(_DISTRIBUTIONS.get(name, name) for name in packages))
        yield f"Not installed: {', '.join(packages)}. If these are published packages, run `pip install {command}`."
