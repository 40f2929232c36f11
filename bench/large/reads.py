"""How often a logistic fit reads a mapped file that does not stay in memory.

The file's pages are dropped whenever a quarter of it has been read, and the kernel counts the bytes
that come from the disk. Needs --data, and 2.4 GB in a temporary folder that is on a disk.
"""

import mmap
import os
import re
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.builds import Build
from bench.isolation import in_child
from bench.measuring import duration, parser_for, start, timed
from bench.results import Table


def bytes_read() -> int:
    return int(re.findall(r"read_bytes: (\d+)", Path("/proc/self/io").read_text())[0])


def on_cold_file(file: Path, width: int, work: Callable[[np.ndarray], Any]) -> tuple:
    """The reads of the file that work(X) makes, its seconds and its result."""
    with file.open("rb") as stream:
        pages, done = mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ), threading.Event()

        def drop() -> int:
            pages.madvise(mmap.MADV_DONTNEED)
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            return bytes_read()

        def watch(last: int) -> None:
            while not done.wait(0.01):
                if bytes_read() - last > len(pages) / 4:
                    last = drop()

        first = drop()
        watcher = threading.Thread(target=watch, args=(first,))
        watcher.start()
        try:
            seconds, result = timed(lambda: work(np.frombuffer(pages, np.uint8).reshape(-1, width)))
        finally:
            done.set()
            watcher.join()
        return (bytes_read() - first) / len(pages), seconds, result


def fit_cells(file: Path, y: np.ndarray, test: tuple) -> tuple:
    model = Build().load().LogisticCDAClassifier()
    reads, seconds, _ = on_cold_file(file, test[0].shape[1], lambda X: model.fit(X, y))
    return f"{reads:.1f}", duration(seconds), model.score(*test)


def main() -> None:
    args = parser_for(__doc__).parse_args()
    suite = start(args)
    if not suite.load_tall:
        raise SystemExit("Pass --data with a suite.py that has load_tall.")
    X, y, *test = suite.load_tall(50)
    with tempfile.TemporaryDirectory() as folder:
        file, (n_rows, width) = Path(folder) / "rows.bin", X.shape
        with file.open("wb") as stream:
            X.tofile(stream)
            os.fsync(stream.fileno())
        del X
        reads, seconds, _ = on_cold_file(file, width, np.max)
        if reads < 0.9:
            raise SystemExit(f"{folder} stays in memory. Set TMPDIR to a folder on a disk.")
        title = f"{n_rows:,} x {width} bytes"
        table = Table("file-reads", title, "reads", "time", "accuracy", record=args.record)
        table.row("one plain read", f"{reads:.1f}", duration(seconds), "")
        table.row("a logistic fit", *in_child(partial(fit_cells, file, y, test)))


if __name__ == "__main__":
    main()
