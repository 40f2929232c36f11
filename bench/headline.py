"""The README's table, to which several benchmarks each give a few rows."""

from bench.measuring import duration, times
from bench.racing import Fit
from bench.results import Record

COLUMNS = ["work", "peer", "its time / ours", "accuracy: ours, its"]


def add_headline(work: str, own: Fit, peer: str, theirs: Fit, record: bool) -> None:
    """A peer with no score was timed until it came within 1% of the objective's least value."""
    accuracy = "same objective" if theirs.score is None else f"{own.score:.3f}, {theirs.score:.3f}"
    cells = [f"{peer}, {duration(theirs.seconds)}", times(theirs.seconds / own.seconds), accuracy]
    Record("headline", record, columns=COLUMNS)[work] = cells
