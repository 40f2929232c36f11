"""The README's table, to which several benchmarks each give a few rows."""

from bench.measuring import times
from bench.results import Record

COLUMNS = ["work", "centroda", "peer", "peer's time / ours"]


def add_headline(work: str, ours: str, peer: str, ratio: float, record: bool) -> None:
    Record("headline", record, columns=COLUMNS)[work] = [ours, peer, times(ratio)]
