"""Every route through the core gives one model: layouts, threads, budgets, instruction sets."""

import os
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context

from cda_cases import (
    assert_identical,
    assert_same_decisions,
    blobs,
    each_weighting,
    run_python,
)
from centroda import CDAClassifier, KernelCDAClassifier, fit_many

SHAPES = {
    "small": (90, 7, 3),
    "stripes": (9000, 61, 2),
    "waves of stripes": (70_000, 5, 2),
    "bundles": (1300, 37, 13),
    "slabs": (700, 333, 3),
    "span": (60, 2100, 2),
    "span in bundles": (140, 900, 7),
}


@pytest.fixture(scope="module", params=SHAPES)
def data(request):
    return blobs(*SHAPES[request.param], density=0.6)


def quick(weighting, **arguments):
    return CDAClassifier(weighting, max_iter=4, **arguments)


@each_weighting
def test_layouts_and_budgets_agree(data, weighting):
    X, y = data
    expected = quick(weighting).fit(X, y)
    for form in (np.asarray, np.asfortranarray, sparse.csr_array):
        for megabytes in (1024, 0.2, 1e-6):
            with config_context(working_memory=megabytes):
                model = quick(weighting).fit(form(X), y)
                assert_array_equal(model.n_iter_, expected.n_iter_)
                assert_same_decisions(model, expected, form(X), X)


@each_weighting
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_float32_and_uint8_are_as_accurate_as_float64(data, weighting, form):
    X, y = np.clip(np.round(20 * data[0] + 100), 0, 255) * (data[0] != 0), data[1]
    expected = quick(weighting).fit(X, y).score(X, y)
    for dtype in (np.float32, np.uint8):
        given = form(X.astype(dtype))
        assert quick(weighting).fit(given, y).score(given, y) == pytest.approx(expected, abs=0.02)


@each_weighting
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_the_thread_count_changes_no_bit(data, weighting, form):
    X, y = form(data[0].astype(np.float32)), data[1]
    expected = quick(weighting, n_jobs=1).fit(X, y)
    for n_jobs in (2, 3, 7):
        model = quick(weighting, n_jobs=n_jobs).fit(X, y)
        assert_identical(model, expected)
        assert_array_equal(model.decision_function(X), expected.decision_function(X))


@pytest.mark.parametrize(
    "model",
    [
        quick("distance", search="bayes", n_folds=3, n_null=10),
        quick("margin", alpha="auto", coding="ovr"),
        KernelCDAClassifier(max_iter=4),
        KernelCDAClassifier("margin", max_iter=4, n_landmarks=50),
    ],
    ids=["searches", "auto", "exact kernel", "landmarks"],
)
@pytest.mark.parametrize("megabytes", [1024, 0.1])
def test_the_thread_count_changes_no_bit_of_many_weighted_models(model, megabytes):
    X, y = blobs(600, 40, 4)
    X = X.astype(np.float32)
    Y = np.column_stack([y, y % 2, y > 0, y > 1, y > 2])
    weights = np.random.default_rng(0).poisson(2, Y.shape)
    with config_context(working_memory=megabytes):
        fits = [
            fit_many(model.set_params(n_jobs=n_jobs), X, Y, sample_weight=weights)
            for n_jobs in (1, 3)
        ]
    for first, second in zip(*fits, strict=True):
        assert_identical(first, second)


@each_weighting
def test_rows_with_more_problems_than_a_tile_holds(weighting):
    X, y = blobs(800, 9, 80)
    dense, csr = (quick(weighting, coding="ovr").fit(x, y) for x in (X, sparse.csr_array(X)))
    assert_same_decisions(dense, csr, X)
    assert_allclose(dense.coef_[79], quick(weighting).fit(X, y == 79).coef_[0], atol=1e-8)


@each_weighting
@pytest.mark.parametrize("n_features", [5000, 1_100_000])
def test_empty_columns_change_nothing(weighting, n_features):
    X, y = blobs(200, 12, 4, density=0.5)
    narrow = sparse.csr_array(X)
    step = n_features // 12
    wide = sparse.csr_array((narrow.data, narrow.indices * step, narrow.indptr), (200, n_features))
    assert_same_decisions(quick(weighting).fit(wide, y), quick(weighting).fit(X, y), wide, X)


# The loops are chosen at the first fit, so each forked child chooses anew.
FIT_UNDER_EACH_SET = """
    import os, pickle, sys
    from pathlib import Path

    os.chdir(sys.argv[1])
    cases = pickle.loads(Path("cases").read_bytes())
    for name in sys.argv[2:]:
        if os.fork():
            assert os.wait()[1] == 0
            continue
        os.environ["CENTRODA_SIMD"] = name
        try:
            decisions = [model.fit(X, y).decision_function(X) for model, X, y in cases]
        except ValueError as error:
            decisions = str(error)
        Path(name).write_bytes(pickle.dumps(decisions))
        os._exit(0)
"""


@pytest.fixture(scope="module")
def by_instruction_set(tmp_path_factory):
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    cases = []
    for shape in ((900, 37, 7), (50, 301, 3)):
        X, y = blobs(*shape, density=0.6)
        counts = np.round(20 * np.abs(X))
        for form in (np.asarray, np.asfortranarray, sparse.csr_array):
            cases += [(quick(weighting), form(X), y) for weighting in ("distance", "margin")]
            cases += [(quick("margin"), form(counts.astype(t)), y) for t in ("float32", "uint8")]
    folder, names = tmp_path_factory.mktemp("simd"), ("baseline", "avx2", "avx512", "mmx")
    (folder / "cases").write_bytes(pickle.dumps(cases))
    run_python(FIT_UNDER_EACH_SET, folder, *names)
    return cases, {name: pickle.loads((folder / name).read_bytes()) for name in names}


@pytest.mark.parametrize("name", ["avx2", "avx512"])
def test_each_instruction_set_agrees_with_the_baseline(by_instruction_set, name):
    cases, results = by_instruction_set
    decisions, baseline = results[name], results["baseline"]
    if isinstance(decisions, str):
        assert f"CENTRODA_SIMD={name} is not an instruction set" in decisions
        pytest.skip(f"this processor lacks {name}")
    for (_, X, _), found, expected in zip(cases, decisions, baseline, strict=True):
        tolerance = 1e-7 if X.dtype == np.float64 else 1e-2
        assert_allclose(found, expected, atol=tolerance * np.abs(expected).max())
    assert not all(map(np.array_equal, decisions, baseline)), "the variable chose no other loops"


def test_an_unknown_instruction_set_is_refused(by_instruction_set):
    assert "CENTRODA_SIMD=mmx is not an instruction set" in by_instruction_set[1]["mmx"]
