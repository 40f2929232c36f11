"""The data sets of the benchmarks, by name: those of any clone, and those of a --data folder."""

import runpy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench.data import public, synthetic

LOADERS: dict[str, Callable[[], tuple]] = {
    "digits": partial(public.bundled, "digits"),
    "wine": partial(public.bundled, "wine"),
    "breast_cancer": partial(public.bundled, "breast_cancer"),
    "fashion_mnist": public.fashion_mnist,
    "newsgroups20": public.newsgroups20,
    "banking77": public.banking77,
    "clinc150": public.clinc150,
    "synthetic_dense": synthetic.dense,
    "synthetic_sparse": synthetic.words,
    "synthetic_tiny": synthetic.tiny,
}


class Suite:
    """`load(name)` gives X, y, X_test, y_test, where X is float32, dense or CSR.

    `NAMES` lists the sets over which means are taken. A folder's suite.py replaces these lists with
    its own, and its `load` serves the names in them. For the large fits it may also give
    `load_tall(copies)` and `make_many_classes(n_classes, rows_a_class)`, which return the same.
    """

    NAMES = ("fashion_mnist", "digits", "wine", "breast_cancer", "newsgroups20")
    EMBEDDINGS = ("banking77", "clinc150")
    IMAGES = ("fashion_mnist", "digits")
    TEXT = ("newsgroups20",)
    MOLECULES = CELLS = ()
    load_unknown = staticmethod(public.clinc150_unknown)
    make_shops = staticmethod(synthetic.shops)
    load_tall: Callable[..., tuple] | None = None
    make_many_classes: Callable[..., tuple] | None = None

    def __init__(self, folder: str | Path | None = None) -> None:
        self.loaders = dict(LOADERS)
        if folder is None:
            return
        file = Path(folder) / "suite.py"
        if not file.is_file():
            raise SystemExit(f"{file} does not exist. --data takes a folder that holds suite.py.")
        given: dict[str, Any] = runpy.run_path(str(file))
        makers = ("load_unknown", "load_tall", "make_many_classes", "make_shops")
        vars(self).update((k, v) for k, v in given.items() if k.isupper() or k in makers)
        for name in (*given["NAMES"], *given.get("EMBEDDINGS", ())):
            self.loaders[name] = partial(given["load"], name)

    def load(self, name: str) -> tuple:
        if name not in self.loaders:
            raise SystemExit(f"No set is named {name}. Pass --data, or one of {[*self.loaders]}.")
        return self.loaders[name]()

    def present(self, names: tuple[str, ...]) -> list[str]:
        """Those of a benchmark's default sets that need no absent folder."""
        return [name for name in names if name in self.loaders]
