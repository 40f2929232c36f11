"""LFDA and LFDProtoClassifier among threads and processes, and under a cap on memory."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.utils.parallel import Parallel, delayed

from centroda import LFDA, LFDProtoClassifier
from lfda_oracle import blobs

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, rlimits and /proc")

PREAMBLE = """
import os, resource, signal, threading
import numpy as np
from centroda import LFDA, LFDProtoClassifier

rng = np.random.default_rng(0)

def rows(n_rows, n_features, n_classes=2):
    y = np.arange(n_rows) % n_classes
    X = rng.standard_normal((n_rows, n_features), np.float32)
    X[:, 0] += 20 * y
    return X, y

def allow_only(megabytes):
    '''Cap the heap. BLAS ends the process if it cannot get its buffers, so it gets them first.'''
    LFDA(n_jobs=2).fit(*rows(3000, 300))
    used = next(int(line.split()[1]) for line in open("/proc/self/status") if "VmData" in line)
    resource.setrlimit(resource.RLIMIT_DATA, (1024 * (used + 1024 * megabytes), -1))
"""


def run(script, timeout=300):
    finished = subprocess.run(
        [sys.executable, "-c", PREAMBLE + textwrap.dedent(script)],
        capture_output=True,
        text=True,
        timeout=timeout,
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        check=False,
    )
    assert finished.returncode == 0, finished.stderr


def outputs(X, y, n_jobs=2):
    models = [LFDProtoClassifier(prototypes=name, n_jobs=n_jobs) for name in ("mean", "local")]
    embedded = LFDA(3, n_jobs=n_jobs).fit_transform(X, y)
    return np.hstack([embedded, *(model.fit(X, y).decision_function(X) for model in models)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("sizes", "n_features"), [((4300, 300, 1), 60), ((300, 200, 100), 2100)], ids=["tall", "wide"]
)
def test_results_are_bit_identical_for_any_n_jobs(sizes, n_features, dtype):
    X, y = blobs(sizes, n_features)
    X = X.astype(dtype)
    assert_array_equal(outputs(X, y, n_jobs=3), outputs(X, y, n_jobs=1))


def test_fits_in_threads_equal_fits_in_turn():
    cases = [blobs((600, 300, 200), 20, seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(outputs, *zip(*cases, strict=True)))
    assert_array_equal(together, [outputs(*case) for case in cases])


def test_fits_in_joblib_workers_equal_fits_in_turn():
    X, y = blobs((600, 300, 200), 20)
    models = [LFDA(), LFDProtoClassifier()]
    embedder, classifier = Parallel(2)(delayed(model.fit)(X, y) for model in models)
    # joblib gives its workers fewer BLAS threads, which may round differently.
    np.testing.assert_allclose(embedder.components_, LFDA().fit(X, y).components_, atol=1e-10)
    assert_array_equal(classifier.predict(X), LFDProtoClassifier().fit(X, y).predict(X))


@on_linux
def test_a_forked_child_fits_the_same_model():
    run("""
        from threadpoolctl import threadpool_limits
        threadpool_limits(2)
        X, y = rows(1500, 30)
        fit = lambda: (
            LFDA(n_jobs=2).fit_transform(X, y).tobytes(),
            LFDProtoClassifier(n_jobs=2).fit(X, y).decision_function(X).tobytes(),
        )
        expected = fit()
        if (child := os.fork()) == 0:
            signal.alarm(100)
            os._exit(int(fit() != expected))
        assert os.waitpid(child, 0)[1] == 0
    """)


@on_linux
def test_ctrl_c_ends_a_fit_that_would_take_hours():
    run(
        """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X, y = rows(4_000_000, 2)
        for model in LFDA(n_jobs=2), LFDProtoClassifier(n_jobs=2):
            threading.Timer(0.4, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                model.fit(X, y)
            except KeyboardInterrupt:
                assert vars(model) == model.get_params()
            else:
                raise AssertionError("the fit ended")
        """,
        timeout=60,
    )


@pytest.mark.slow
@on_linux
@pytest.mark.parametrize("torch_first", [True, False])
def test_pytorch_may_be_imported_before_or_after(torch_first):
    pytest.importorskip("torch")
    steps = [
        "import torch; assert (torch.ones(500, 500) @ torch.ones(500, 500)).mean() == 500",
        "from sklearn.datasets import load_digits; import centroda as c; "
        "X, y = load_digits(return_X_y=True); assert c.LFDA(2).fit_transform(X, y).any(); "
        "assert c.LFDProtoClassifier().fit(X, y).score(X, y) > 0.9",
    ]
    script = "\n".join((steps if torch_first else steps[::-1]) * 2)
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)


@on_linux
def test_a_failed_allocation_is_a_memory_error_and_the_process_lives_on():
    run("""
        X, y = rows(5000, 5000)
        allow_only(100)
        for model in LFDA(2), LFDProtoClassifier():
            try:
                model.fit(X, y)
            except MemoryError:
                assert vars(model) == model.get_params()
            else:
                raise AssertionError("200 MB matrices fitted in 100 MB")
            model.fit(X[:100, :10], y[:100])
    """)


@on_linux
def test_wide_and_tall_data_need_no_square_matrix():
    run("""
        wide, tall = rows(100, 36_000), rows(65_000, 3, n_classes=10)
        allow_only(200)
        for X, y in wide, tall:
            assert np.isfinite(LFDA().fit_transform(X, y)).all()
            assert LFDProtoClassifier().fit(X, y).score(X, y) == 1
    """)


@on_linux
def test_x_is_not_copied():
    run("""
        X, y = rows(400_000, 40, n_classes=4000)
        forms = X, X.astype(np.float64, order="F")
        allow_only(50)
        for X in forms:
            assert np.isfinite(LFDA(1).fit_transform(X, y)).all()
    """)


@pytest.mark.slow
@on_linux
def test_hundreds_of_uneven_classes_with_thousands_of_features():
    run("""
        y = np.repeat(np.arange(334), np.maximum(1, 1000 // np.arange(1, 335)))
        X = rng.standard_normal((len(y), 5000), np.float32)
        X += rng.standard_normal((334, 5000), np.float32)[y]
        allow_only(1024)
        assert LFDProtoClassifier().fit(X, y).score(X, y) == 1
        assert np.isfinite(LFDA(30).fit_transform(X, y)).all()
    """)


@pytest.mark.slow
@on_linux
def test_more_than_two_billion_entries():
    run("""
        X, y = np.zeros((34_000_000, 64), np.uint8), np.zeros(34_000_000, np.uint8)
        X[-1000:, -1], y[-1000:], X[:1000, 0] = 9, 1, 1
        assert X[:-1000].size > 2**31
        allow_only(1024)
        model = LFDA(1, affinity="uniform", standardize=False).fit(X, y)
        assert model.components_.argmax() == 63
        assert np.array_equal(model.transform(X)[:, 0] > 4, y)
        assert LFDProtoClassifier(affinity="uniform").fit(X, y).score(X[-2000:], y[-2000:]) == 1
    """)
