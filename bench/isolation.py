"""Measure in a forked process, so that libraries share no thread pools and can be stopped.

The parent must not have run OpenMP threads, which do not survive a fork.
"""

import math
import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol


class ChildError(RuntimeError):
    """The child raised an exception, or died."""


class Report(Protocol):
    def __call__(self, result: Any = None, within: float = math.inf) -> None:
        """Hand the parent a result, if any, and have it wait `within` seconds for the next call."""


def isolated(work: Callable[[Report], Any]) -> list[Any]:
    """The results that `work` reported before it ended or missed a deadline."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)

    def run() -> None:
        os.setpgid(0, 0)  # so that its own workers are stopped with it
        try:
            work(lambda result=None, within=math.inf: writer.send(("result", result, within)))
            writer.send(("end", None, 0))
        except Exception:
            writer.send(("error", traceback.format_exc(), 0))

    child = context.Process(target=run)
    child.start()
    writer.close()
    results, within = [], math.inf
    try:
        while reader.poll(None if math.isinf(within) else within):
            kind, result, within = reader.recv()
            if kind == "error":
                raise ChildError(result)
            if kind == "end":
                break
            if result is not None:
                results.append(result)
    except EOFError:
        raise ChildError("The process died, perhaps for want of memory.") from None
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGTERM)
        child.kill()
        child.join()
    return results


def in_child(work: Callable[[], Any]) -> Any:
    return isolated(lambda report: report([work()]))[0][0]
