"""Threads that learn, predict and save at once. No outcome depends on which of them runs when."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from centroda import IncrementalProtoClassifier, OpenSetClassifier, load, save

CENTRES = 30 * np.eye(60)


@pytest.fixture(params=["alone", "open set"])
def model(request):
    interval, inner = sys.getswitchinterval(), IncrementalProtoClassifier(n_jobs=1)
    sys.setswitchinterval(1e-5)
    yield inner if request.param == "alone" else OpenSetClassifier(inner, cv=2)
    sys.setswitchinterval(interval)


def rows_of(*classes):
    y = np.repeat(classes, 10)
    return CENTRES[y] + np.random.default_rng(classes).normal(size=(len(y), 60)), y


def test_readers_see_whole_models_while_classes_come_and_go(model, tmp_path):
    model.fit(*rows_of(57, 58, 59))

    def update():
        for label in range(40):
            model.partial_fit(*rows_of(label))
            with pytest.raises(ValueError, match="NaN"):
                model.partial_fit(np.full((1, 60), np.nan), [label])
            if label % 2:
                model.drop_class(label - 1)

    def read(way):
        answers = set()
        while not (answers and writer.done()):
            answers.add(tuple(way().predict(CENTRES[57:])))
        return answers

    def through_a_file():
        save(model, tmp_path / "model.cda")
        return load(tmp_path / "model.cda")

    with ThreadPoolExecutor(3) as pool:
        writer = pool.submit(update)
        readers = [pool.submit(read, way) for way in (lambda: model, through_a_file)]
    writer.result()
    assert [reader.result() for reader in readers] == [{(57, 58, 59)}] * 2


def test_updates_at_the_same_time_lose_no_row(model):
    batches = [rows_of(label % 12, 12 + label % 5) for label in range(60)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda batch: model.partial_fit(*batch), batches))
    whole = clone(model).fit(*map(np.concatenate, zip(*batches, strict=True)))
    assert_allclose(model.decision_function(CENTRES), whole.decision_function(CENTRES), atol=1e-6)
