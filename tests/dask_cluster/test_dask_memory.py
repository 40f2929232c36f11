"""A fit on workers that have paused for memory finishes, or says what is short."""

import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose

import centroda
from cda_cases import blobs
from dask_cases import assert_same_model, distributed, local_cluster

dask = pytest.importorskip("dask")

import dask.array as da  # noqa: E402

from centroda.dask import CDAClassifier, LogisticCDAClassifier, _waiting  # noqa: E402
from centroda.dask._cluster import Cluster  # noqa: E402
from centroda.dask._host import Host, WorkerLostError  # noqa: E402

X, y = blobs(600, 8, 3)
LOCAL = centroda.CDAClassifier("margin").fit(X, y)
MIB = 2**20


class Workers:
    """Workers in this process whose limit is 100 MiB, and whose memory is what a test says."""

    def __init__(self, client):
        self.client, self.all = client, list(client.cluster.workers.values())
        for worker in self.all:
            worker.memory_manager.memory_limit = 100 * MIB
            client.cluster.scheduler.workers[worker.address].memory_limit = 100 * MIB

    def hold(self, mib, workers=None):
        """Return once the scheduler knows. Dask spills from 70 MiB, and pauses from 80."""
        for worker in workers or self.all:
            worker.monitor.get_process_memory = lambda: mib * MIB
        for worker in workers or self.all:
            state = self.client.cluster.scheduler.workers[worker.address]
            wait_until(lambda state=state: (state.status.name == "paused") == (mib > 80))

    def fill_before(self, monkeypatch, step, mib):
        """Before the first call of this method of `Cluster`. All blocks are then on disk."""
        method, calls = getattr(Cluster, step), []

        def filled(*arguments):
            if not calls:
                calls.append(step)
                self.hold(mib)
                wait_until(lambda: not any(worker.data.fast for worker in self.all))
            return method(*arguments)

        monkeypatch.setattr(Cluster, step, filled)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def cluster():
    setting = {"distributed.worker.memory.monitor-interval": "20ms"}
    with dask.config.set(setting), local_cluster(processes=False) as cluster:
        yield cluster


@pytest.fixture
def workers(cluster, monkeypatch):
    monkeypatch.setattr(_waiting, "_SURVEY_SECONDS", 0)
    with distributed.Client(cluster) as client:
        workers = Workers(client)
        workers.hold(10)
        yield workers
        workers.hold(10)


@pytest.fixture
def _impatient(monkeypatch):
    monkeypatch.setattr(_waiting, "_PATIENCE_SECONDS", 1)


def in_blocks(rows):
    return da.from_array(rows, chunks=(150, *rows.shape[1:]))


def test_a_fit_finishes_on_workers_that_its_rows_have_paused(workers, monkeypatch):
    workers.fill_before(monkeypatch, "_add_shards", 85)
    assert_same_model(CDAClassifier("margin").fit(in_blocks(X), y), LOCAL)


@pytest.mark.parametrize("scoring", ["neg_log_loss", lambda model, X, y: model.score(X, y)])
def test_so_does_a_search_with_a_scorer(workers, monkeypatch, scoring):
    arguments = {"alpha": [30, 3], "cv": 2, "scoring": scoring}
    workers.fill_before(monkeypatch, "_add_shards", 85)
    model = LogisticCDAClassifier(**arguments).fit(in_blocks(X), y)
    local = centroda.LogisticCDAClassifier(**arguments).fit(X, y)
    assert_allclose(model.cv_scores_, local.cv_scores_, rtol=1e-6)


def test_a_scorer_can_still_compute_its_rows(workers):
    arguments = {"alpha": [30, 3], "cv": 2, "scoring": lambda model, X, y: float((X**2).sum())}
    model = LogisticCDAClassifier(**arguments).fit(in_blocks(X), y)
    local = centroda.LogisticCDAClassifier(**arguments).fit(X, y)
    assert_allclose(model.cv_scores_, local.cv_scores_)


@pytest.mark.usefixtures("_impatient")
@pytest.mark.parametrize(
    ("step", "finding"),
    [
        ("__init__", "has paused"),
        ("gather", "has paused"),
        ("get", "has paused"),
        ("_rebuild", "has paused"),
        ("_add_shards", r"has no room for another .* of the rows of X"),
    ],
    ids=["blocks", "labels", "groups", "host", "shards"],
)
def test_a_worker_that_stays_short_is_named(workers, monkeypatch, step, finding):
    workers.fill_before(monkeypatch, step, 100)
    model = LogisticCDAClassifier(alpha=[30, 3], cv=2)
    message = rf"tcp://127\.0\.0\.1:\d+ {finding}.* limit of 100\.00 MiB.* Add workers"
    with pytest.raises(MemoryError, match=message):
        model.fit(in_blocks(X), y, groups=in_blocks(np.arange(len(y)) % 4))
    assert not hasattr(model, "n_features_in_")
    wait_until(lambda: not any("centroda" in str(worker.extensions) for worker in workers.all))


@pytest.mark.usefixtures("_impatient")
def test_a_score_says_so_too(workers):
    model = CDAClassifier("margin").fit(X, y)
    workers.hold(90)
    with pytest.raises(MemoryError, match="and 1 more"):
        model.score(in_blocks(X), y)


@pytest.mark.parametrize("step", ["__init__", "_rebuild", "_add_shards"])
def test_a_pause_that_ends_fails_no_fit(workers, monkeypatch, step):
    check = _waiting.MemoryWatch.check

    def check_and_resume(*arguments):
        check(*arguments)
        workers.hold(10)

    monkeypatch.setattr(_waiting.MemoryWatch, "check", check_and_resume)
    workers.fill_before(monkeypatch, step, 100)
    assert_same_model(CDAClassifier("margin").fit(in_blocks(X), y), LOCAL)


def test_a_fit_that_keeps_losing_workers_gives_their_rows_and_limit(workers, monkeypatch):
    def lost(host, call):
        raise WorkerLostError

    monkeypatch.setattr(Host, "await_result", lost)
    with pytest.raises(RuntimeError, match=r"had .* kiB of the rows and a limit of 100\.00 MiB"):
        CDAClassifier("margin").fit(in_blocks(X), y)


def slowly(block):
    distributed.Event("computed").wait(60)
    return block


@pytest.mark.usefixtures("_impatient")
def test_a_paused_worker_that_holds_nothing_up_fails_no_fit(workers):
    workers.hold(90, workers.all[:1])
    rows = in_blocks(X).map_blocks(slowly, meta=X[:0])
    threading.Timer(2.5, distributed.Event("computed", workers.client).set).start()
    assert_same_model(CDAClassifier("margin").fit(rows, y), LOCAL)
