"""Where the classes in older pickles live now. A pickle names a class by its module."""

from __future__ import annotations

import sys
from importlib import import_module

MOVED = {
    "_cda": "_linear.cda",
    "_cda_base": "_linear.cda_base",
    "_class_centres": "_few_shot.class_centres",
    "_cross_validation": "_validation",
    "_cross_validation.result": "_validation.result",
    "_fit_many": "_linear.fit_many",
    "_history": "_linear.history",
    "_incremental": "_few_shot.incremental",
    "_kernel_cda": "_kernel.cda",
    "_kernels": "_kernel.functions",
    "_lfd_proto": "_few_shot.proto",
    "_lfda": "_few_shot.lfda",
    "_logistic": "_linear.logistic",
    "_open_set": "_few_shot.open_set",
}


def register() -> None:
    """Unpickling imports `centroda` first, and then finds the old name among the loaded modules."""
    for old, new in MOVED.items():
        sys.modules[f"centroda.{old}"] = import_module(f"centroda.{new}")
