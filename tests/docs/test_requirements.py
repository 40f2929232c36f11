"""The README's command for the tests installs what the `test` extra does."""

from pathlib import Path

import pytest

tomllib = pytest.importorskip("tomllib")

ROOT = Path(__file__).resolve().parents[2]


def test_the_requirements_file_is_the_test_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    own, *wanted = extras["test"]
    for extra in own.removeprefix("centroda[").removesuffix("]").split(","):
        wanted += extras[extra]
    lines = (ROOT / "tests" / "requirements.txt").read_text(encoding="utf-8").splitlines()
    assert {line for line in lines if not line.startswith("#")} == set(wanted)
