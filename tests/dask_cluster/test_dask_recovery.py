"""A fit goes on to the same model when workers are killed, retired or added."""

import os
import threading
import time
from multiprocessing import forkserver

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import config_context

from cda_cases import blobs
from dask_cases import assert_same_model, distributed, local_cluster

psutil = pytest.importorskip("psutil")

import dask  # noqa: E402
import dask.array as da  # noqa: E402

from centroda.dask import CDAClassifier, LogisticCDAClassifier  # noqa: E402
from centroda.dask._cluster import Cluster  # noqa: E402
from swept_cases import tall  # noqa: E402

X, y = blobs(900, 12, 4)
WEIGHTS = np.arange(900) % 4
EXCHANGE = Cluster.exchange


@pytest.fixture(scope="module")
def processes():
    """Where there is a fork server, a killed worker's successor has nothing to import."""
    method = "spawn" if os.name == "nt" else "forkserver"
    if method == "forkserver":
        forkserver.set_forkserver_preload(["centroda.dask", "dask.dataframe"])
        forkserver.ensure_running()
    setting = {"distributed.worker.multiprocessing-method": method}
    with dask.config.set(setting), local_cluster() as cluster:
        yield cluster


@pytest.fixture
def client(processes):
    with distributed.Client(processes) as client:
        yield client


@pytest.fixture
def threads():
    """Workers in this process, which start at once."""
    with local_cluster(processes=False) as cluster, distributed.Client(cluster) as client:
        yield client


def in_blocks(rows):
    return da.from_array(rows, chunks=(150, *rows.shape[1:]), asarray=False)


def fit_with_events(model, data, events):
    """Fit, and call `events[n](cluster)` before request n. Returns the number of requests."""
    requests = []

    def exchange(cluster, *request):
        events.pop(len(requests), lambda cluster: None)(cluster)
        requests.append(request)
        return EXCHANGE(cluster, *request)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Cluster, "exchange", exchange)
        model.fit(*data)
    assert not events
    return len(requests)


def hosting(cluster):
    return sorted(cluster._hosts)


def drop(client, address):
    """End a worker of this process without moving its data."""
    client.sync(client.cluster.scheduler.remove_worker, address, stimulus_id="test")


def merged_frame():
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    rows = pd.DataFrame(X).add_prefix("x")
    left = dd.from_pandas(rows.assign(key=range(900)), npartitions=4)
    right = dd.from_pandas(pd.DataFrame({"key": range(900), "y": y}), npartitions=3)
    frame = left.merge(right, on="key")
    return frame[list(rows)], frame["y"]


FITS = [
    ({"weighting": "margin"}, lambda: (in_blocks(X), in_blocks(y), in_blocks(WEIGHTS))),
    ({"weighting": "distance", "n_folds": 2, "max_iter": 8}, merged_frame),
    ({"weighting": "margin", "alpha": "auto"}, lambda: (in_blocks(sparse.csr_matrix(X)), y)),
    ({"weighting": "distance", "max_iter": 8}, lambda: (in_blocks(X).persist(), y, WEIGHTS)),
    ({"weighting": "margin", "coding": "ovr"}, merged_frame),
]


def check_fit_with_killed_workers(client, seed):
    """Kill workers at up to three moments: between requests, within one, or during a recovery."""
    random = np.random.default_rng(seed)
    options, data = FITS[seed % len(FITS)]
    expected, model = CDAClassifier(**options), CDAClassifier(**options)
    timers, killed = [], []

    def kill(cluster):
        addresses = hosting(cluster)
        pids = client.run(os.getpid, workers=addresses, on_error="ignore")
        for address in random.permutation(sorted(pids))[: random.integers(1, 3)]:
            killed.append(psutil.Process(pids[address]))
            delay = random.uniform(0, 0.01) if len(killed) == 1 else random.uniform(0, 0.4)
            timers.append(threading.Timer(delay, killed[-1].kill))
            timers[-1].start()

    def kill_afresh(cluster):
        for timer in timers:
            timer.join()
        kill(cluster)

    client.wait_for_workers(2, timeout=120)
    # A small budget cuts the problems into batches, of which only the last is served again.
    with config_context(working_memory=0.03 if seed % 2 else 1024):
        n_requests = fit_with_events(expected, data(), {})
        moments = random.choice(range(1, n_requests - 5), 1 + seed % 3, replace=False)
        fit_with_events(model, data(), dict.fromkeys(moments.tolist(), kill_afresh))
    for timer in timers:
        timer.join()
    assert killed
    assert not psutil.wait_procs(killed, timeout=60)[1]
    assert_same_model(model, expected)


@pytest.mark.parametrize("seed", [0, 3])
def test_a_fit_with_killed_workers_ends_with_the_right_model(client, seed):
    check_fit_with_killed_workers(client, seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 120))
def test_twenty_fits_with_killed_workers_end_with_the_right_model(client, seed):
    check_fit_with_killed_workers(client, seed)


@pytest.mark.parametrize("from_the_end", [1, 2, 3, 4])
def test_a_new_worker_recovers_the_doubts_that_samples_are_drawn_by(threads, from_the_end):
    rows, labels = tall(6)
    data = da.from_array(rows, chunks=(10_000, 64)), labels
    expected, model = LogisticCDAClassifier(), LogisticCDAClassifier()
    moment = fit_with_events(expected, data, {}) - 2 - from_the_end
    fit_with_events(model, data, {moment: lambda cluster: drop(threads, hosting(cluster)[0])})
    assert_allclose(model.coef_, expected.coef_, atol=1e-4)


@pytest.mark.parametrize(("options", "data"), FITS[:2])
def test_a_fit_moves_from_retired_workers_to_added_ones(threads, options, data):
    def replace_all(cluster):
        old = set(threads.nthreads())
        spec = threads.cluster.new_worker_spec()
        threads.cluster.worker_spec.update(spec)
        threads.sync(threads.cluster._correct_state)
        threads.wait_for_workers(len(old) + 1, timeout=60)
        threads.retire_workers(list(old))
        assert old.isdisjoint(threads.nthreads())

    model = CDAClassifier(**options)
    fit_with_events(model, data(), {7: replace_all})
    assert_same_model(model, CDAClassifier(**options).fit(*data()))


@pytest.mark.parametrize("share", [0.02, 0.5, 0.95])
def test_a_search_for_alpha_survives_the_loss_of_a_worker(threads, share):
    data = in_blocks(X), y, WEIGHTS
    expected, model = (LogisticCDAClassifier(alpha=[30, 3], cv=2) for _ in range(2))
    moment = 1 + int(share * fit_with_events(expected, data, {}))
    fit_with_events(model, data, {moment: lambda cluster: drop(threads, hosting(cluster)[0])})
    assert_allclose(model.cv_scores_, expected.cv_scores_, rtol=1e-6)
    assert_allclose(model.coef_, expected.coef_, rtol=1e-6, atol=1e-8)


def test_an_adaptive_cluster_keeps_the_workers_of_a_fit_and_then_closes_them(threads):
    def idle(cluster):
        threads.cluster.adapt(minimum=0, maximum=2, interval="20ms", wait_count=1)
        time.sleep(0.5)
        assert set(hosting(cluster)) <= set(threads.nthreads())

    data = in_blocks(X), y
    expected, model = CDAClassifier("margin").fit(*data), CDAClassifier("margin")
    fit_with_events(model, data, {7: idle})
    assert_same_model(model, expected)
    deadline = time.monotonic() + 30
    while threads.nthreads():
        assert time.monotonic() < deadline, threads.cluster.scheduler.tasks
        time.sleep(0.05)
    assert_same_model(model.fit(*data), expected)  # from no workers at all


def shuffled(block):
    return np.random.default_rng().permutation(block)


def scattered(client, path):
    return da.from_delayed(client.scatter(X), X.shape, X.dtype), y


def deleted(client, path):
    np.save(path, X)
    return da.from_delayed(dask.delayed(np.load)(path), X.shape, X.dtype), y


def shuffling(client, path):
    table = in_blocks(np.c_[X, y]).map_blocks(shuffled, dtype=float)
    return table[:, :-1], table[:, -1]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (scattered, "cannot be computed again"),
        (deleted, "cannot be computed again.*FileNotFoundError"),
        (shuffling, "came back different"),
    ],
)
def test_data_that_does_not_come_back_is_named(threads, tmp_path, source, message):
    path = tmp_path / "rows.npy"

    def lose(cluster):
        path.unlink(missing_ok=True)
        drop(threads, hosting(cluster)[0])

    model = CDAClassifier("margin")
    with pytest.raises(RuntimeError, match=message):
        fit_with_events(model, source(threads, path), {5: lose})
    assert not hasattr(model, "n_features_in_")


def test_rows_lost_before_they_meet_their_labels_are_not_mismatched(threads, monkeypatch):
    """X is on one worker and y on the other when the first is lost."""
    table = in_blocks(np.c_[X, y]).map_blocks(shuffled, dtype=float)
    first, second = threads.nthreads()
    with dask.annotate(workers=first, allow_other_workers=True):
        rows = table[:, :-1] * 1
    with dask.annotate(workers=second):
        labels = table[:, -1] * 1
    who_has = threads.who_has

    def losing(futures):
        if first in threads.nthreads():
            drop(threads, first)
        return who_has(futures)

    monkeypatch.setattr(threads, "who_has", losing)
    model = CDAClassifier("margin").fit(rows, labels)
    assert_same_model(model, model.to_local().fit(X, y))


def test_an_interrupted_fit_leaves_nothing_on_the_cluster(threads):
    def interrupt(cluster):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_with_events(CDAClassifier(), (in_blocks(X), y), {5: interrupt})
    workers, deadline = threads.cluster.workers.values(), time.monotonic() + 60
    while threads.cluster.scheduler.tasks or any("centroda" in str(w.extensions) for w in workers):
        assert time.monotonic() < deadline
        time.sleep(0.05)
