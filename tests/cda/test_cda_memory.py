"""No copies, budgets, stated limits and failed allocations, under a cap on memory.

Each scenario runs in a process of its own, forked from a fresh interpreter, where a copy of X
or any allocation past the cap would fail.
"""

import pytest

from cda_cases import linux_only, run_python
from memory_scenarios import HEAVY, QUICK

pytestmark = linux_only


def outcomes(names, folder):
    code = "import sys, memory_scenarios; memory_scenarios.run(*sys.argv[1:])"
    # Threads' stacks would count as memory, and what malloc holds in reserve would not.
    settings = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX")
    run_python(code, folder, *names, **dict.fromkeys(settings, "1"), MALLOC_MMAP_THRESHOLD_="65536")
    return {name: (folder / name).read_text() for name in names}


@pytest.fixture(scope="module")
def quick_outcomes(tmp_path_factory):
    return outcomes(QUICK, tmp_path_factory.mktemp("memory"))


@pytest.mark.parametrize("name", QUICK)
def test_under_a_cap(quick_outcomes, name):
    if quick_outcomes[name] != "passed":
        pytest.fail(quick_outcomes[name])


@pytest.mark.slow
@pytest.mark.parametrize("name", HEAVY)
def test_heavy_under_a_cap(name, tmp_path):
    outcome = outcomes([name], tmp_path)[name]
    assert outcome == "passed", outcome
