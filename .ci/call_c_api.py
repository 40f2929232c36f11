"""Use the C API from another language, Python's ctypes: python .ci/call_c_api.py LIBRARY

It needs only the standard library, and shares no code with the centroda package.
"""

import ctypes as c
import math
import random
import sys
import tempfile
from pathlib import Path

FLOAT64, INVALID_ARGUMENT, FILE_ERROR, CANCELLED = 2, 1, 2, 3
N_ROWS, N_CLASSES, STRIDE = 90, 3, 4


class Matrix(c.Structure):
    _fields_ = (
        ("values", c.c_void_p),
        *((name, c.c_int32) for name in ("scalar", "layout")),
        *((name, c.c_int64) for name in ("n_rows", "n_features", "stride")),
        *((name, c.c_void_p) for name in ("indices", "offsets")),
        ("n_values", c.c_int64),
    )


def main(library: c.CDLL, file: bytes) -> None:
    library.centroda_error_message.restype = c.c_char_p

    def call(name: str, *arguments: object, status: int = 0) -> bytes:
        found = getattr(library, f"centroda_{name}")(*arguments)
        assert found == status, (name, found, library.centroda_error_message())
        return library.centroda_error_message()

    # Class k is large in feature k. The gap at the end of each row must not be read.
    random.seed(0)
    labels = (c.c_int32 * N_ROWS)(*(row % N_CLASSES for row in range(N_ROWS)))
    rows = [[*(random.gauss(j == k, 0.1) for j in range(N_CLASSES)), math.nan] for k in labels]
    values = (c.c_double * (N_ROWS * STRIDE))(*(value for row in rows for value in row))
    x = c.byref(Matrix(c.addressof(values), FLOAT64, 0, N_ROWS, N_CLASSES, STRIDE))

    model, options = c.c_void_p(), c.c_void_p()
    for fit in ("fit_cda", "fit_logistic"):
        call(fit, x, labels, N_CLASSES, None, None, c.byref(model))
        call("save", model, file)
        library.centroda_model_free(model)
        call("load", file, c.byref(model))
        predicted, shares = (c.c_int32 * N_ROWS)(), (c.c_double * (N_ROWS * N_CLASSES))()
        call("predict", model, x, predicted, c.c_size_t(len(predicted)))
        call("predict_proba", model, x, shares, c.c_size_t(len(shares)))
        assert list(predicted) == list(labels)
        assert all(shares[row * N_CLASSES + label] > 0.5 for row, label in enumerate(labels))
        call("predict", model, x, predicted, c.c_size_t(1), status=INVALID_ARGUMENT)
        library.centroda_model_free(model)

    assert b"gone" in call("load", file + b".gone", c.byref(model), status=FILE_ERROR)
    cancel = c.CFUNCTYPE(c.c_int, c.c_double, c.c_void_p)(lambda share, context: 0)
    call("options_new", c.byref(options))
    call("options_set_progress", options, cancel, None)
    call("fit_cda", x, labels, N_CLASSES, None, options, c.byref(model), status=CANCELLED)
    library.centroda_options_free(options)
    print("The C API works through ctypes.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(c.CDLL(sys.argv[1]), str(Path(folder, "modèle.cda")).encode())
