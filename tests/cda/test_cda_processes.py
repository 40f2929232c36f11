"""Threads, workers, fork, Ctrl-C and PyTorch beside the CDA estimators."""

import _thread
import importlib.util
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from cda_cases import (
    assert_identical,
    blobs,
    each_estimator,
    each_weighting,
    linux_only,
    run_python,
)
from centroda import CDAClassifier, KernelCDAClassifier, _core, fit_many

needs_pytorch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")

MODELS = [
    CDAClassifier(n_folds=3, n_null=10, max_iter=10, n_jobs=2),
    CDAClassifier("margin", alpha="auto", n_jobs=2),
    KernelCDAClassifier(n_landmarks=40, max_iter=10, n_jobs=2),
    KernelCDAClassifier("margin", gamma="median", n_jobs=2),
]


def test_fits_in_python_threads_equal_fits_in_turn():
    X, y = blobs(400, 60, 4)
    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    expected = [clone(model).fit(X, y) for model in MODELS]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda model: clone(model).fit(X, y), MODELS * 2))
        shared = list(pool.map(expected[0].predict_proba, [X] * 8))
    for model, alone in zip(found, expected * 2, strict=True):
        assert_identical(model, alone)
    assert np.all(np.array(shared) == expected[0].predict_proba(X))
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


def test_fits_in_joblib_workers_equal_fits_in_turn():
    X, y = blobs(400, 60, 4)
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        workers = joblib.Parallel(2, max_nbytes=1000)  # X arrives as a read-only map
        found = workers(joblib.delayed(clone(model).fit)(X, y) for model in MODELS)
    with threadpool_limits(1, "blas"):
        for model in found:
            assert_identical(model, clone(model).fit(X, y))


FIT_ALL = """
    from cda_cases import assert_identical, blobs
    from centroda import CDAClassifier, KernelCDAClassifier

    def fit_all():
        return [
            estimator(weighting, n_jobs=2, max_iter=3).fit(*blobs(300, 100))
            for estimator in (CDAClassifier, KernelCDAClassifier)
            for weighting in ("distance", "margin")
        ]

    expected = fit_all()

    def check():
        for model, before in zip(fit_all(), expected, strict=True):
            assert_identical(model, before)
"""


@linux_only
def test_a_forked_child_and_its_parent_fit_again():
    run_python(f"""{FIT_ALL}
    import os, signal

    if os.fork() == 0:
        signal.alarm(120)  # a hang fails
        check()
        os._exit(0)
    assert os.wait()[1] == 0
    check()
    """)


@linux_only
@needs_pytorch
def test_a_child_forked_after_pytorch_has_run_fits_whenever_centroda_was_imported():
    run_python("""
    import os, signal
    import numpy as np
    import sklearn.base
    import torch

    X = np.random.default_rng(0).normal(size=(5000, 64))

    def fit_in_child(generations):
        if os.fork() == 0:
            signal.alarm(120)  # a hang fails
            import centroda

            model = centroda.CDAClassifier(n_jobs=2, max_iter=3).fit(X, X[:, 0] > 0)
            if generations > 1:
                fit_in_child(generations - 1)
            os._exit(int(model.score(X, X[:, 0] > 0) < 0.9))
        assert os.wait()[1] == 0

    torch.set_num_threads(2)
    torch.rand(1000, 1000).exp()
    fit_in_child(2)

    import centroda

    fit_in_child(2)
    assert torch.ones(1000, 1000).sum() == 10**6
    """)


@pytest.mark.slow
@needs_pytorch
@pytest.mark.parametrize("first", ["torch", "centroda"])
def test_pytorch_imported_before_or_after(first):
    run_python(f"""
    import {first}
    {FIT_ALL}
    import torch

    torch.set_num_threads(2)
    assert (torch.ones(500, 500) @ torch.ones(500, 500)).mean() == 500
    check()
    assert torch.get_num_threads() == 2
    """)


@each_estimator
@pytest.mark.parametrize("many", [False, True], ids=["fit", "fit_many"])
@each_weighting
def test_ctrl_c_cuts_a_fit_short_and_leaves_the_old_model(estimator, weighting, many, capsys):
    model = estimator(weighting, tol=0, max_iter=5, n_jobs=2).fit(*blobs())
    model.set_params(max_iter=10**6, coding="ovr", alpha=1e-12, verbose=1)
    before = pickle.dumps(model)
    X, _ = blobs(3000, 300)
    X, y = X * np.logspace(0, -4, 300) @ blobs(300, 300)[0], np.arange(3000) % 200
    # The timer's thread can run only because the fit releases the GIL.
    timer = threading.Timer(0.25, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            fit_many(model, X, np.c_[y, y]) if many else model.fit(X, y)
    finally:
        timer.cancel()
    assert "100%" not in capsys.readouterr().err
    assert pickle.dumps(model) == before
    assert model.set_params(max_iter=5, alpha=0.03).fit(*blobs(gap=40)).score(*blobs(gap=40)) == 1


@linux_only
def test_the_default_thread_count_honours_its_limits():
    code = """
        import importlib.util, os, sys

        if sys.argv[1] == "pinned":
            os.environ.pop("OMP_NUM_THREADS")
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        core = importlib.util.spec_from_file_location("_core", sys.argv[2])  # quick to load
        module = importlib.util.module_from_spec(core)
        core.loader.exec_module(module)
        assert module.default_thread_count() == 1
    """
    run_python(code, "pinned", _core.__file__, OMP_NUM_THREADS="8")
    run_python(code, "free", _core.__file__, OMP_NUM_THREADS="1")
    with threadpool_limits(1, "openmp"):
        assert _core.default_thread_count() == 1
