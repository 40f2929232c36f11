"""Which centroda a forked process measures: this one or an earlier commit, with which vectors."""

import argparse
import ctypes
import importlib
import os
import subprocess
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from bench.isolation import in_child

ROOT = Path(__file__).resolve().parents[1]


class Build(NamedTuple):
    folder: Path | None = None  # that holds the package; None is the installed one
    simd: str | None = None

    def label(self, text: str) -> str:
        return f"{text}, `CENTRODA_SIMD={self.simd}`" if self.simd else text

    def load(self) -> ModuleType:
        """Import it, in a process that has imported no centroda yet."""
        if self.simd:
            os.environ["CENTRODA_SIMD"] = self.simd
        if self.folder:
            sys.path.insert(0, str(self.folder))
            sys.meta_path.insert(0, PathFinder)  # ahead of an editable install's finder
        package = importlib.import_module("centroda")
        if self.folder and not Path(package._core.__file__).is_relative_to(self.folder):
            raise RuntimeError(f"{self.folder} holds no built centroda.")
        return package

    def open_before_forks(self) -> None:
        """Load only its core. One that is first loaded after a fork has to do without OpenMP."""
        ctypes.CDLL(in_child(lambda: self.load()._core.__file__))


def current_builds() -> list[Build]:
    """The installed centroda, and the same held to AVX2 where it would use AVX-512."""
    is_wider = "CENTRODA_SIMD" not in os.environ and "avx512f" in Path("/proc/cpuinfo").read_text()
    return [Build(), Build(simd="avx2")] if is_wider else [Build()]


def built_commit(commit: str) -> Path:
    """The folder of a commit's package, which is compiled on first use."""
    git = ["git", "-C", ROOT, "rev-parse", "--verify", f"{commit}^{{commit}}"]
    full_name = subprocess.check_output(git, text=True).strip()
    folder = ROOT / "build" / "commits" / full_name
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder]
        subprocess.run([*pip, f"git+{ROOT.as_uri()}@{full_name}"], check=True)
    Build(folder).open_before_forks()
    return folder


def add_commit_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--commit", default="635905f", help="an earlier one (default %(default)s)")


def paired_builds(commit: str) -> list[Build]:
    """The commit and then the installed centroda, for each of `current_builds`."""
    folder = built_commit(commit)
    return [each for build in current_builds() for each in (build._replace(folder=folder), build)]
