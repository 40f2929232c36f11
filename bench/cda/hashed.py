"""Text hashed into 2^20 columns, of which few are used, beside the used columns alone."""

import numpy as np
from scipy import sparse

from bench.builds import Build
from bench.data.synthetic import words
from bench.measuring import parser_for, start, times
from bench.peers import centroda_setting, linear_svc
from bench.racing import fastest
from bench.results import Table

WIDTH, N_USED = 2**20, 40_000


def hashed(X: sparse.csr_matrix) -> sparse.csr_matrix:
    places = np.sort(np.random.default_rng(0).choice(WIDTH, N_USED, replace=False))
    indices = places[X.indices].astype(X.indices.dtype)
    return sparse.csr_matrix((X.data, indices, X.indptr), (X.shape[0], WIDTH))


def main() -> None:
    args = parser_for(__doc__).parse_args()
    start(args)
    narrow = X, y, X_test, y_test = words(n_words=N_USED, n_classes=20)
    wide = hashed(X), y, hashed(X_test), y_test
    ours = {
        "logistic": centroda_setting(Build(), "LogisticCDAClassifier", args.threads),
        "margin": centroda_setting(Build(), "CDAClassifier", args.threads, weighting="margin"),
        "distance": centroda_setting(Build(), "CDAClassifier", args.threads),
    }
    models = {name: [setting] for name, setting in ours.items()} | {"LinearSVC": linear_svc(None)}
    columns = "10,000 rows, 20 classes", "40,000 columns", "spread over 2²⁰", "slower by"
    table = Table("hashed", *columns, record=args.record)
    for name, settings in models.items():
        alone, spread = (fastest(settings, data, patience=5) for data in (narrow, wide))
        table.row(name, str(alone), str(spread), times(spread.seconds / alone.seconds))


if __name__ == "__main__":
    main()
