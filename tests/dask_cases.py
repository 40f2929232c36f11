"""The cluster and the comparison that the tests of Dask share."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal

distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")


def local_cluster(processes=True):
    return distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=processes,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def assert_same_model(model, local):
    assert_array_equal(model.classes_, local.classes_)
    assert_array_equal(model.n_iter_, local.n_iter_)
    assert_allclose(model.coef_, local.coef_, rtol=1e-6, atol=1e-8)
    assert_allclose(model.intercept_, local.intercept_, rtol=1e-6, atol=1e-8)
    assert model.temperature_ == pytest.approx(local.temperature_)
