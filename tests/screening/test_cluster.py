"""Screening on a real Dask cluster, bound to loopback, and jobs that cannot fit."""

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import xysieve as xs
from xysieve.screening.engine import sweep


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 30_000))
    return X, X[:, :3] + rng.normal(size=(60, 3))


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(sweep, "CLUSTER_BLOCK_CELLS", 1)


def test_a_dask_array_needs_no_cluster(study):
    X, Y = study
    assert_allclose(
        xs.screen(da.from_array(X, chunks=(25, 7000)), Y).scores, xs.screen(X, Y).scores
    )


def test_arrays_and_files_give_the_local_results(study, client, tmp_path):
    X, Y = study
    np.save(tmp_path / "X.npy", X)
    local = xs.screen(X, Y, pvalues=True)
    for source, scheduler in [
        (da.from_array(X, chunks=(25, 7000)), client),
        (tmp_path / "X.npy", client.scheduler.address),
    ]:
        remote = xs.screen(source, Y, pvalues=True, scheduler=scheduler)
        assert_allclose(remote.scores, local.scores, rtol=1e-12)
        assert_allclose(remote.pvalues, local.pvalues, rtol=1e-6)


def test_the_loss_of_a_worker(study, client, tmp_path):
    X, Y = study
    np.save(tmp_path / "X.npy", X)
    victims = [next(iter(client.cluster.workers.values()))]

    def kill_one(*_):
        if victims:
            victims.pop().process.process.kill()

    remote = xs.screen(tmp_path / "X.npy", Y, scheduler=client, progress=kill_one)
    assert not victims
    assert_allclose(remote.scores, xs.screen(X, Y).scores, rtol=1e-12)


def test_a_job_that_cannot_fit_is_refused_at_once():
    X = np.broadcast_to(np.arange(10.0)[:, None], (10, 10**11))
    with pytest.raises(xs.InputError, match=r"needs about [\d,.]+ GB of memory"):
        xs.screen(X, np.arange(10.0))


def test_the_cluster_itself_serves_as_scheduler(study, client):
    assert_allclose(xs.screen(*study, scheduler=client.cluster).scores, xs.screen(*study).scores)
    for wrong in (LocalCluster, 8786):
        with pytest.raises(xs.InputError, match="running Dask client or cluster"):
            xs.screen(*study, scheduler=wrong)
