"""A memory-mapped matrix of more than 2^31 entries, and a model of 1,000 classes.

Needs 2.2 GB in the temporary folder.
"""

import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from bench.measuring import duration, megabytes, parser_for, peak_megabytes, start
from bench.peers import WEIGHTINGS
from bench.results import Table
from centroda import CDAClassifier

COPIES = 46  # of Fashion-MNIST


def timed_fit(model: CDAClassifier, X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Seconds, and the rise in private memory, which leaves out the file's own pages."""
    readings, done = [megabytes("RssAnon")], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            readings.append(megabytes("RssAnon"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    begin = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - begin
    done.set()
    watcher.join()
    return seconds, max(readings) - readings[0]


def mapped_file(data: tuple, record: bool) -> None:
    """Fashion-MNIST many times over, which must give the model of one copy with large weights."""
    X, y, X_test, y_test = data
    pixels, X_test = (X * 255).round().astype(np.uint8), (X_test * 255).round()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "rows.bin"
        with file.open("wb") as stream:
            for _ in range(COPIES):
                pixels.tofile(stream)
        rows = np.memmap(file, np.uint8, "r", shape=(COPIES * len(X), X.shape[1]))
        labels = np.tile(y, COPIES)
        table = Table(
            "mapped-file",
            f"uint8 file, {rows.size:,} entries",
            "fit",
            "private MB",
            "share of the file",
            "accuracy",
            "agrees with the same model from memory",
            record=record,
        )
        for weighting in WEIGHTINGS:
            model = CDAClassifier(weighting)
            seconds, memory = timed_fit(model, rows, labels)
            weighted = CDAClassifier(weighting).fit(pixels, y, np.full(len(y), COPIES))
            table.row(
                weighting,
                duration(seconds),
                round(memory),
                f"{memory * 1e6 / rows.nbytes:.0%}",
                model.score(X_test, y_test),
                f"{np.mean(model.predict(X_test) == weighted.predict(X_test)):.1%}",
            )


def many_classes(record: bool) -> None:
    random = np.random.default_rng(0)
    centres = 0.2 * random.standard_normal((1000, 768), np.float32)
    y, y_test = random.permutation(np.repeat(np.arange(1000), 50)), np.arange(1000)
    X, X_test = (
        centres[c] + random.standard_normal((len(c), 768), np.float32) for c in (y, y_test)
    )
    table = Table(
        "many-classes",
        "1,000 classes x 768 x 50 rows",
        "fit",
        "peak MB",
        "of which the model",
        "predict 1,000 rows",
        "accuracy",
        record=record,
    )
    for coding in ("ovo", "ovr"):
        for weighting in WEIGHTINGS:
            model = CDAClassifier(weighting, coding=coding)
            begin = time.perf_counter()
            memory = peak_megabytes(lambda model=model: model.fit(X, y))
            fitted = time.perf_counter()
            accuracy = model.score(X_test, y_test)
            table.row(
                f"{coding}, {weighting}",
                duration(fitted - begin),
                round(memory),
                round(model.coef_.nbytes / 1e6),
                duration(time.perf_counter() - fitted),
                accuracy,
            )


def main() -> None:
    args = parser_for(__doc__).parse_args()
    mapped_file(start(args).load("fashion_mnist"), args.record)
    many_classes(args.record)


if __name__ == "__main__":
    main()
