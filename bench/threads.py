"""The thread settings among which a peer gets its best.

NumPy's and SciPy's wheels each bring a BLAS with its own pool. A solver that alternates between
them leaves one pool spinning while the other works, so holding SciPy's to one thread often helps.
"""

from typing import NamedTuple

from threadpoolctl import ThreadpoolController


class Threads(NamedTuple):
    count: int
    holds_scipy: bool = False

    def __str__(self) -> str:
        text = f"{self.count} thread{'s' * (self.count > 1)}"
        return f"{text}, SciPy's BLAS on one" if self.holds_scipy else text

    def apply(self) -> None:
        """To the libraries that are loaded."""
        for pool in ThreadpoolController().lib_controllers:
            is_held = self.holds_scipy and "scipy.libs" in pool.filepath
            pool.set_num_threads(1 if is_held else self.count)


def own_pool(most: int) -> list[Threads]:
    return [Threads(count) for count in dict.fromkeys((most, 1))]


def blas_pools(most: int) -> list[Threads]:
    return [Threads(most, holds_scipy=True)] * (most > 1) + own_pool(most)
