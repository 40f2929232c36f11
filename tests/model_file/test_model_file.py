import json
import os
import pickle
import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from centroda import (
    LFDA,
    CDAClassifier,
    IncrementalProtoClassifier,
    KernelCDAClassifier,
    LFDProtoClassifier,
    LogisticCDAClassifier,
    fit_many,
    load,
    save,
)

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
y = np.arange(45) % 3
X = np.random.default_rng(0).normal(size=(45, 5)) + 2 * np.eye(5)[y]
CODE = [[1, 0], [-1, 1], [-1, -1]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "modèle.cda"


def reloaded(model, path):
    save(model, path)
    return load(path)


def assert_same(found, expected):
    if sparse.issparse(expected):
        assert sparse.issparse(found)
        assert_same(found.toarray(), expected.toarray())
    elif isinstance(expected, np.ndarray):
        assert_array_equal(found, expected, strict=True)
    elif hasattr(expected, "__dict__"):
        assert type(found) is type(expected)
        assert vars(found).keys() == vars(expected).keys()
        for name, value in vars(expected).items():
            assert_same(getattr(found, name), value)
    else:
        assert found == expected
        assert isinstance(expected, type(found))


def output(model, rows):
    return model.transform(rows) if isinstance(model, LFDA) else model.predict_proba(rows)


def sealed(body):
    """A file around these entries, written from the specification alone."""
    data = b"\x89CDA\r\n\x1a\n" + struct.pack("<QQ", 1, len(body) + 28) + body
    return data + struct.pack("<I", zlib.crc32(data))


def entry(name, kind, shape, values):
    head = struct.pack(f"<2sHIQ{len(shape)}Q", kind, len(shape), len(name), len(values), *shape)
    return head + name + bytes(-len(name) % 8) + values + bytes(-len(values) % 8)


def entries_of(name):
    return (FIXTURES / name).read_bytes()[24:-4]


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (CDAClassifier(n_null=5, standardize=True, random_state=3), X),
        (CDAClassifier("margin", alpha="auto", priors="empirical"), X.astype(np.float32)),
        (CDAClassifier(coding=CODE, priors=(1, 2, 3)), pd.DataFrame(X, columns=list("abcdé"))),
        (CDAClassifier(coding=np.array(CODE), priors=np.array([0.2, 0.3, 0.5])), X),
        (CDAClassifier(coding=sparse.csc_array(CODE)), sparse.csr_array(X)),
        (KernelCDAClassifier(), X),
        (KernelCDAClassifier(kernel="poly", degree=2, n_landmarks=9), X.astype(np.float32)),
        (KernelCDAClassifier(gamma="median", n_landmarks=None), sparse.csr_array(X * (X > 0))),
        (KernelCDAClassifier(kernel="precomputed"), X @ X.T),
        (LFDA(2, affinity=0.5), pd.DataFrame(X, columns=list("abcde"))),
        (LFDProtoClassifier(), X),
        (LFDProtoClassifier(3, prototypes="local"), X),
    ],
)
def test_every_argument_and_attribute_comes_back(model, rows, path):
    model = clone(model).fit(rows, y)
    back = reloaded(model, path)
    assert_same(back, model)
    assert_array_equal(output(back, rows), output(model, rows))
    first = path.read_bytes()
    save(back, path)
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-3, 100], np.int8),
        np.array([1, 2**64 - 1], np.uint64),
        np.array([-1, 4], np.float16),
        np.array([0.0, 1e300]),
        np.array(["", "007", "=é\n😀"]),
        np.array(["NA", "nan"], object),
        np.array([3, 2**40], object),
        np.array([False, True], object),
        np.array([b"a", b"\xff\xfe"]),
        np.array(["2020-01-01", "2021-06-01"], "datetime64[ns]"),
        np.array([1, 5], "timedelta64[D]"),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_keep_their_values_and_type(classes, path):
    model = CDAClassifier(max_iter=0).fit(X, classes[y % len(classes)])
    back = reloaded(model, path)
    assert_array_equal(back.predict(X), model.predict(X), strict=True)
    assert repr(back.classes_) == repr(classes)


def test_byte_swapped_labels_keep_their_values(path):
    model = CDAClassifier(max_iter=0).fit(X, (y * 70000).astype(">i4"))
    assert reloaded(model, path).classes_.tolist() == [0, 70000, 140000]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output_comes_back(library, path):
    frame = pytest.importorskip(library).DataFrame
    model = LFDA(2).set_output(transform=library).fit(X, y)
    assert isinstance(reloaded(model, path).transform(X), frame)


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_a_generator_becomes_the_seed_of_the_next_fit(generator, path):
    model = CDAClassifier(n_folds=3, random_state=generator(1)).fit(X, y)
    back = reloaded(model, path)
    assert_array_equal(back.fit(X, y).intercept_, model.fit(X, y).intercept_)


@pytest.mark.parametrize("n_models", [1, 12])
def test_a_list_comes_back_as_a_list(n_models, path):
    models = fit_many(CDAClassifier(), X, np.column_stack([y + k for k in range(n_models)]))
    for back, model in zip(reloaded(models, path), models, strict=True):
        assert_same(back, model)


def test_a_dask_model_comes_back_as_an_ordinary_one(path):
    pytest.importorskip("distributed")
    from centroda.dask import CDAClassifier as DaskClassifier

    assert_same(reloaded(DaskClassifier().fit(X, y), path), CDAClassifier().fit(X, y))


def test_what_cannot_be_stored_is_refused_by_name(path):
    class Mine(CDAClassifier):
        pass

    with pytest.raises(TypeError, match=r"kernel=.*callable"):
        save(KernelCDAClassifier(kernel=lambda a, b: a @ b.T).fit(X, y), path)
    with pytest.raises(TypeError, match="Pipeline"):
        save(make_pipeline(LFDA()).fit(X, y), path)
    with pytest.raises(TypeError, match="Mine"):
        save(Mine().fit(X, y), path)
    with pytest.raises(TypeError, match="verbose="):
        save(CDAClassifier(verbose={1}).fit(X, y), path)
    with pytest.raises(NotFittedError):
        save(LFDA(), path)
    with pytest.raises(ValueError, match="empty"):
        save([], path)
    assert not list(path.parent.iterdir())


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("name", EXPECTED["files"])
def test_format_1_still_loads(name):
    loaded = load(FIXTURES / name)
    models = loaded if isinstance(loaded, list) else [loaded]
    for model, expected in zip(models, EXPECTED["files"][name], strict=True):
        assert type(model).__name__ == expected["estimator"]
        assert_allclose(output(model, EXPECTED["rows"]), expected["values"], atol=1e-5)
        if "labels" in expected:
            assert list(map(str, model.predict(EXPECTED["rows"]))) == expected["labels"]
        if "stop_reasons" in expected:
            assert [problem.stop_reason for problem in model.history_] == expected["stop_reasons"]


def test_a_file_written_from_the_specification_loads(path):
    path.write_bytes(
        sealed(
            entry(b"estimator", b"tx", (), struct.pack("<Q", 4) + b"LFDA")
            + entry(b"n_features", b"i8", (), struct.pack("<q", 2))
            + entry(b"mean", b"f8", (2,), struct.pack("<2d", 1, 2))
            + entry(b"components", b"f8", (1, 2), struct.pack("<2d", 10, 100))
            + entry(b"eigenvalues", b"f8", (1,), struct.pack("<d", 1))
            + entry(b"added later", b"zz", (5,), b"abc")
            + entry(b"parameters.added_later", b"b1", (), b"\1")
        )
    )
    assert load(path).transform([[2.0, 4.0]]).tolist() == [[210]]


def test_truncations_and_changed_bytes_are_refused(path):
    whole = (FIXTURES / "lfda.cda").read_bytes()
    for at in [*range(32), *range(32, len(whole), 7), len(whole) - 1]:
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match="truncated" if at else "not a centroda model"):
            load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(ValueError, match=r"damaged|truncated|newer|not a centroda model"):
            load(path)


def test_a_newer_format_says_to_upgrade(path):
    whole = (FIXTURES / "cda.cda").read_bytes()
    path.write_bytes(whole[:8] + struct.pack("<Q", 3) + whole[16:])
    with pytest.raises(ValueError, match=r"modèle.cda.*format 3.*Upgrade"):
        load(path)


def test_a_pickle_is_refused(path):
    path.write_bytes(pickle.dumps(CDAClassifier().fit(X, y)))
    with pytest.raises(ValueError, match="not a centroda model file"):
        load(path)


@pytest.mark.parametrize(
    "lie",
    [
        entry(b"big", b"f8", (2**28,), bytes(8)),
        entry(b"big", b"f8", (2**61, 8), b""),
        entry(b"big", b"tx", (2**28,), bytes(8)),
        entry(b"n_models", b"i8", (), struct.pack("<q", 2**28)),
        struct.pack("<2sHIQQ", b"f8", 1, 0, 2**31, 2**28),
        entry(b"mean", b"f8", (4,), bytes(32)),
    ],
)
def test_false_sizes_under_a_good_checksum_allocate_nothing(lie, path):
    path.write_bytes(sealed(entries_of("lfda.cda") + lie))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="Cannot load"):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", EXPECTED["files"])
def test_changes_under_a_good_checksum_give_a_model_or_a_refusal(name, path):
    random = np.random.default_rng(0)
    refused = 0
    for _ in range(100):
        body = bytearray(entries_of(name))
        body[8 * random.integers(len(body) // 8) + random.choice([0, 0, 3, 7])] ^= random.choice(
            [1, 2, 128, 255]
        )
        path.write_bytes(sealed(bytes(body)))
        try:
            loaded = load(path)
        except ValueError:
            refused += 1
            continue
        for model in loaded if isinstance(loaded, list) else [loaded]:
            try:
                assert len(output(model, EXPECTED["rows"])) == len(EXPECTED["rows"])
            except (ValueError, TypeError):
                refused += 1
    assert 0 < refused < 100


def test_a_save_that_fails_half_way_leaves_the_old_file(path):
    resource = pytest.importorskip("resource")
    save(LFDA(1).fit(X, y), path)
    old = path.read_bytes()
    model = load(FIXTURES / "kernel.cda")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"File too large.*modèle"):
            save(model, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == old
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")
def test_saving_keeps_links_and_modes_and_replaces_only_files(path):
    model = LFDA(1).fit(X, y)
    path.touch(mode=0o600)
    link, pipe = path.with_name("link"), path.with_name("pipe")
    link.symlink_to(path)
    save(model, link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert_same(load(path), model)
    os.mkfifo(pipe)
    for target in (pipe, path.parent):
        with pytest.raises(ValueError, match="folder or a device"):
            save(model, target)
    with pytest.raises(FileNotFoundError, match="absent"):
        save(model, path.parent / "absent" / "model.cda")


def test_saving_copies_nothing_and_loading_allocates_once(path):
    model = CDAClassifier(max_iter=0).fit(X, y)
    model.coef_ = np.ones((3, 2**20))
    model.n_features_in_ = 2**20
    model.feature_scales_ = np.ones(2**20)
    tracemalloc.start()
    try:
        save(model, path)
        assert tracemalloc.get_traced_memory()[1] < 0.1 * model.coef_.nbytes
        load(path)
        assert tracemalloc.get_traced_memory()[1] < 1.1 * model.coef_.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (CDAClassifier, "intercept_"),
        (CDAClassifier, "classes_"),
        (LogisticCDAClassifier, "feature_scales_"),
        (LFDA, "eigenvalues_"),
        (LFDProtoClassifier, "classes_"),
        (IncrementalProtoClassifier, "classes_"),
    ],
)
def test_a_model_that_could_not_be_loaded_is_not_saved(make, name, tmp_path):
    model = make().fit(np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 4)
    save(model, path := tmp_path / "model.cda")
    before, sound = path.read_bytes(), load(path)
    setattr(model, name, getattr(model, name)[:-1])
    for saved in model, [sound, model]:
        with pytest.raises(ValueError, match="Nothing was saved"):
            save(saved, path)
    assert path.read_bytes() == before
