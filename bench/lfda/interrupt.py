"""How long LFDA takes to answer Ctrl-C, and to refuse a size past its limit. Needs Unix."""

import signal
import time

import numpy as np

from bench.measuring import duration, parser_for
from bench.results import Table
from centroda import LFDA

SHAPES = ((30_000, 784), (60_000, 16), (600, 36_000), (6_000, 2_000))


def longest_wait(X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The fit's seconds, and the longest of them in which Python could not handle a signal."""
    handled = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: handled.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    LFDA(10).fit(X, y)
    signal.setitimer(signal.ITIMER_REAL, 0)
    handled.append(time.perf_counter())
    return handled[-1] - handled[0], np.diff(handled).max()


def main() -> None:
    args = parser_for(__doc__).parse_args()
    table = Table("lfda-interrupt", "X", "fit", "longest wait", record=args.record)
    rng = np.random.default_rng(0)
    for shape in SHAPES:
        total, wait = longest_wait(rng.standard_normal(shape, "f4"), np.arange(shape[0]) % 5)
        table.row(f"{shape[0]:,} x {shape[1]:,}", duration(total), duration(wait))
    X, start = np.zeros((25_000, 25_000), "f4"), time.perf_counter()
    try:
        LFDA().fit(X, np.arange(len(X)) % 5)
    except ValueError as error:
        print(f"Refused in {time.perf_counter() - start:.4f} s: {error}")


if __name__ == "__main__":
    main()
