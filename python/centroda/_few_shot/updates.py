"""Updating an estimator that other threads are using."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from centroda._inputs import unchanged_on_failure

# Outside the estimators, which are copied and pickled.
_locks: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
if hasattr(os, "register_at_fork"):  # a child lacks the threads that hold them
    os.register_at_fork(after_in_child=_locks.clear)


def turn_of(owner: Any) -> Any:
    """Its lock."""
    return _locks.setdefault(owner, threading.RLock())


@contextmanager
def updating(estimator: Any) -> Iterator[None]:
    """One update at a time. It replaces one attribute, so those who predict need no lock."""
    with turn_of(estimator), unchanged_on_failure(estimator):
        yield
