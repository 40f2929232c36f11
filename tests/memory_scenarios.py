"""What test_cda_memory.py runs under a cap on the address space, on Linux."""

import functools
import itertools
import os
import pickle
import re
import tempfile
import traceback
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn import config_context

from cda_cases import assert_identical, blobs
from centroda import CDAClassifier, KernelCDAClassifier, LogisticCDAClassifier, fit_many

WEIGHTINGS = ("distance", "margin")
QUICK, HEAVY = {}, {}


def run(folder, *names):
    """Writes each scenario's outcome to a file of its name."""
    os.chdir(folder)
    KernelCDAClassifier(n_landmarks=200).fit(*blobs(400, 300))  # BLAS takes its buffers
    np.setbufsize(16)  # NumPy crashes if it cannot allocate a ufunc's buffer, so keep those tiny
    for name in names:
        Path(name).write_text("the process died")
        if os.fork() == 0:
            try:
                {**QUICK, **HEAVY}[name]()
                Path(name).write_text("passed")
            except BaseException:
                Path(name).write_text(traceback.format_exc())
            os._exit(0)
        os.wait()


def scenario(table, *choices):
    """Lists a function once for each combination of its arguments."""

    def register(function):
        for arguments in itertools.product(*choices):
            table["-".join([function.__name__, *arguments])] = functools.partial(
                function, *arguments
            )

    return register


@contextmanager
def room_for(megabytes):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_AS)
    used = 1024 * int(re.search(r"VmSize:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    resource.setrlimit(resource.RLIMIT_AS, (used + int(megabytes * 2**20), limits[1]))
    try:
        with pytest.raises(MemoryError):  # the cap holds, beyond what malloc can reuse
            np.empty(int((megabytes + 128) * 2**20), np.uint8)
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def pixels(n_rows, n_features, n_classes):
    """uint8 rows, in shuffled classes that are easy to tell apart."""
    random = np.random.default_rng(0)
    y = random.permutation(np.arange(n_rows) % n_classes)
    centroids = random.integers(0, 100, (n_classes, n_features), dtype=np.uint8)
    return (random.integers(0, 256, (n_rows, n_features), dtype=np.uint8) >> 1) + centroids[y], y


def fit_and_predict(model, X, y):
    assert model.fit(X, y).score(X, y) == 1
    Y = np.column_stack([y, y == 0, y == 1])
    assert fit_many(model, X, Y, sample_weight=Y < 2)[1].score(X, y == 0) == 1


@scenario(QUICK, ["float32", "float64", "uint8"], "CF")
def arrays_and_memory_maps_are_read_in_place(dtype, order):
    X, y = pixels(40_000 // np.dtype(dtype).itemsize, 1000, 3)
    X = X.astype(dtype, order)  # 40 MB
    with tempfile.TemporaryDirectory(dir=".") as folder:
        np.save(f"{folder}/X.npy", X)
        mapped = np.load(f"{folder}/X.npy", "r")
        with room_for(16), config_context(working_memory=8):
            fit_and_predict(CDAClassifier("distance", max_iter=1), X, y)
            fit_and_predict(CDAClassifier("margin", max_iter=1), mapped, y)


@scenario(QUICK, ["int16", "float16", ">f4"])
def other_types_are_converted_once_to_float32(dtype):
    X, y = pixels(10_000, 1000, 3)
    X = X.astype(dtype)
    with room_for(40 + 16):
        assert CDAClassifier().fit(X, y).score(X, y) == 1


@scenario(QUICK, ["int32", "int64"])
def csr_is_read_in_place(index):
    values, y = pixels(10_000, 500, 3)
    X = sparse.csr_array((10_000, 25_000))
    X.data = values.ravel().astype(np.float64)
    X.indices = np.tile(np.arange(500, dtype=index) * 50, 10_000)
    X.indptr = np.arange(10_001, dtype=index) * 500
    with room_for(18), config_context(working_memory=8):
        for weighting in WEIGHTINGS:
            fit_and_predict(CDAClassifier(weighting, max_iter=1), X, y)


@scenario(QUICK, ["rbf", "linear"])
def sparse_rows_stay_sparse_in_a_kernel(kernel):
    X, y = blobs(600, 10, gap=40)
    X = sparse.csr_array(X)
    X.resize(600, 200_000)  # 960 MB if dense
    with room_for(100):
        for n_landmarks in (None, 100):
            model = KernelCDAClassifier(kernel=kernel, n_landmarks=n_landmarks)
            assert model.fit(X, y).score(X, y) == 1


@scenario(QUICK, WEIGHTINGS)
def a_precomputed_kernel_is_read_in_place(weighting):
    X, y = blobs(3000, gap=40)
    K = X @ X.T  # 72 MB
    with room_for(30):
        model = KernelCDAClassifier(weighting, kernel="precomputed", max_iter=1).fit(K, y)
    assert model.score(K, y) == 1


@scenario(QUICK, WEIGHTINGS)
def many_columns_stay_within_the_budget(weighting):
    X, _ = blobs(10_000, 4)
    Y = np.tile(X > 0, 100)
    masks = np.random.default_rng(0).random(Y.shape) < 0.9  # 130 MB of vectors for all at once
    with room_for(20), config_context(working_memory=8):
        models = fit_many(CDAClassifier(weighting, max_iter=1), X, Y, sample_weight=masks)
    assert models[-1].score(X, Y[:, -1]) > 0.8


@scenario(QUICK, WEIGHTINGS)
def many_classes_stay_within_the_budget(weighting):
    X, y = pixels(2000, 300, 100)
    with room_for(6 + 16 + 10), config_context(working_memory=16):  # the model, the budget, slack
        assert CDAClassifier(weighting, max_iter=1).fit(X, y).score(X, y) == 1


@scenario(QUICK, ["float32", "float64"])
def a_softmax_of_many_classes_stays_within_the_budget(dtype):
    X, y = pixels(30_000, 64, 300)  # one score for each row and class would take 36 MB as floats
    X = X.astype(dtype)
    with room_for(16 + 8), config_context(working_memory=16):
        assert LogisticCDAClassifier().fit(X, y).score(X[:500], y[:500]) > 0.9


@scenario(QUICK, WEIGHTINGS)
def sizes_past_the_limits_are_refused_before_any_allocation(weighting):
    wide, tall = sparse.eye(3000, 100_000, format="csr"), np.ones((100_000, 2))
    rows = np.arange(100_000)
    kernel = functools.partial(KernelCDAClassifier, weighting)
    with room_for(16):
        for model, X, y, advice in (
            (CDAClassifier(weighting), wide, rows[:3000] % 1000, 'coding="ovr"'),
            (CDAClassifier(weighting), tall, rows, 'coding="ovr"'),
            (kernel(), tall, rows % 3000, 'coding="ovr"'),
            (kernel(n_landmarks=None), tall, rows % 2, "n_landmarks"),
            (kernel(n_landmarks=50_000), tall, rows % 2, "n_landmarks"),
        ):
            with pytest.raises(ValueError, match=rf"\d GiB.*{advice}"):
                model.fit(X, y)
            with pytest.raises(ValueError, match=rf"\d GiB.*{advice}"):
                fit_many(model, X, y[:, None])


@scenario(QUICK, WEIGHTINGS, ["linear", "kernel", "threads"])
def a_failed_allocation_raises_and_leaves_the_old_model(weighting, kind):
    estimator = KernelCDAClassifier if kind == "kernel" else CDAClassifier
    model = estimator(weighting, max_iter=2, n_jobs=3 if kind == "threads" else 1).fit(*blobs())
    before = pickle.dumps(model)
    X, y = pixels(1500 if kind == "kernel" else 50_000, 20, 10)
    failures = 0
    for megabytes in 0.25 * 1.3 ** np.arange(30):
        try:
            with room_for(megabytes):
                model.fit(X, y)
            break
        except MemoryError:
            failures += 1
            assert pickle.dumps(model) == before
    assert failures >= 3
    assert_identical(model, estimator(weighting, max_iter=2).fit(X, y))


@scenario(HEAVY, WEIGHTINGS)
def uneven_334_classes_of_5000_features(weighting):
    random = np.random.default_rng(0)
    y = random.permutation(np.repeat(np.arange(334), 2 + 2000 // np.arange(1, 335)))
    X = random.standard_normal((len(y), 5000), np.float32)
    X += 0.5 * random.standard_normal((334, 5000), np.float32)[y]
    with room_for(1061 + 256 + 50), config_context(working_memory=256):  # model, budget, slack
        assert CDAClassifier(weighting).fit(X, y).score(X[:500], y[:500]) > 0.99


@scenario(HEAVY, WEIGHTINGS, ["ovo", "ovr"])
def a_thousand_classes_of_768_features(weighting, coding):
    X, y = pixels(10_000, 768, 1000)
    X = X.astype(np.float32)
    with room_for((1464 if coding == "ovo" else 3) + 256 + 200), config_context(working_memory=256):
        model = CDAClassifier(weighting, coding=coding, max_iter=3).fit(X, y)
        assert model.score(X[:500], y[:500]) > 0.99


@scenario(HEAVY, "CF")
def a_memory_map_of_more_than_2_to_the_31_entries(order):
    """All that tells the classes apart lies past entry 2³¹; the rest is a hole in the file."""
    y = np.arange(1_100_000) % 2
    y[:-20_000] = 0
    with tempfile.TemporaryDirectory(dir=".") as folder:
        X = np.memmap(f"{folder}/X", np.uint8, "w+", shape=(len(y), 2000), order=order)
        X[-20_000:, -5:] = pixels(20_000, 5, 1)[0] // 8 + 200 * y[-20_000:, None]
        with room_for(X.size / 4 / 2**20):
            for weighting in WEIGHTINGS:
                # The corner is wide enough for the same preconditioner; tol=0 takes no samples.
                model, corner = (
                    CDAClassifier(weighting, max_iter=2, tol=0).fit(rows, y)
                    for rows in (X, X[:, -100:])
                )
                np.testing.assert_allclose(model.coef_[:, -100:], corner.coef_, rtol=1e-2)
                assert model.score(X, y) == 1
            swept = CDAClassifier("margin").fit(X, y)
            exact = CDAClassifier("margin", tol=1e-6).fit(X[:, -100:], y)
            assert swept.objective_ == pytest.approx(exact.objective_, rel=0.02)


@scenario(HEAVY, WEIGHTINGS)
def landmarks_take_over_from_an_exact_kernel(weighting):
    X, y = pixels(30_000, 10, 3)  # 3.6 GB if exact
    with room_for(600):
        model = KernelCDAClassifier(weighting).fit(X, y)
        assert model.score(X, y) > 0.9
    assert model.dual_coef_.shape == (3, 2000)
