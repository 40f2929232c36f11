"""A pytest plugin that runs scikit-learn's own tests, where they are installed, on our subclasses.

PYTHONPATH=tests pytest -p in_place_of_scikit_learn \\
        --pyargs sklearn.linear_model.tests.test_logistic
"""

import json
import os
from collections import Counter

from sklearn import linear_model as theirs

from centroda import linear_model as ours
from centroda.linear_model import _solving

counts, failed = Counter(), []


def counted(name):
    function = getattr(_solving, name)

    def call(*arguments, **named):
        counts[name] += 1
        return function(*arguments, **named)

    setattr(_solving, name, call)


def pytest_configure():
    counted("_serve")
    counted("hand_back")
    for name in ours.__all__:
        for module in (theirs, theirs._logistic):  # versions import them from either
            setattr(module, name, getattr(ours, name))


def pytest_runtest_logreport(report):
    counts["passed"] += report.when == "call" and report.passed
    if report.failed:
        failed.append(report.nodeid.partition("::")[2])


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(
        f"{counts['hand_back']} of {counts['_serve']} fits were handed back"
    )
    if path := os.environ.get("CENTRODA_REPORT"):
        with open(path, "w") as file:
            json.dump({**counts, "failed": failed}, file)
