"""What a run ran on: packages, commit and hardware."""

from __future__ import annotations

import functools
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import psutil

from grd_jupyter.study.records import Environment, Hardware


def describe(folder: Path) -> Environment:
    commit = _output("git", "-C", str(folder), "rev-parse", "--verify", "--quiet", "HEAD")
    ours = [":/", ":(top,exclude,glob)**/.planning/**", ":(top,exclude,glob)**/experiments/**"]
    changes = commit and _output(
        "git", "--no-optional-locks", "-C", str(folder), "status", "--porcelain", "-uno", *ours
    )
    return Environment(
        python=platform.python_version(),
        packages=_packages(),
        git_commit=commit or None,
        git_dirty=bool(changes) if commit else None,
        hardware=hardware(),
    )


def _packages() -> dict[str, str]:
    """From the names of the metadata folders: reading each one's contents would cost more than a short run."""
    found = {}
    for folder in reversed(sys.path):
        for metadata in Path(folder).glob("*-*.*-info") if folder else ():
            name, version = metadata.stem.split("-")[:2]
            found[re.sub(r"[_.]+", "-", name.lower())] = version
    return dict(sorted(found.items()))


@functools.cache
def hardware() -> Hardware:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text(encoding="utf-8")) if info.exists() else None
    gpus = _output("nvidia-smi", "--query-gpu=name,memory.total,compute_cap,driver_version", "--format=csv,noheader")
    return Hardware(
        system=platform.system(),
        cpu=model[1] if model else platform.processor(),
        architecture=platform.machine(),
        cores=len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1,
        memory_bytes=psutil.virtual_memory().total,
        gpus=tuple(gpus.splitlines()),
    )


def _output(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""
