"""Large sets, made from small ones or from a seed. Each gives X, y, X_test, y_test."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize


def thinned_cells(cells: tuple, n_rows: int = 1_000_000, n_test_rows: int = 20_000) -> tuple:
    """Cells drawn with replacement, each keeping a random tenth of its counts.

    `cells` holds log(1 + 10⁴ · share), and a cell's rarest gene is taken to have one count.
    """
    random = np.random.default_rng(0)

    def draw(X: sparse.csr_matrix, y: np.ndarray, n: int) -> tuple:
        counts = X.expm1()
        least = np.minimum.reduceat(counts.data, counts.indptr[:-1])
        counts.data = np.round(counts.data / least.repeat(np.diff(counts.indptr)))
        drawn, parts = random.integers(len(y), size=n), []
        for rows in np.array_split(drawn, -(-n // 50_000)):
            part = counts[rows]
            part.data = random.binomial(part.data.astype(int), 0.1).astype(np.float32)
            part.eliminate_zeros()
            parts.append((normalize(part, "l1") * 1e4).log1p())
        return sparse.vstack(parts, format="csr"), y[drawn]

    return *draw(*cells[:2], n_rows), *draw(*cells[2:], n_test_rows)
