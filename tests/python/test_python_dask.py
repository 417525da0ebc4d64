"""Tests vkmill.dask against NumPy: in this process, and then on a cluster with two daemons."""

import os
import signal
import time

import dask
import dask.array as da
import distributed
import numpy as np
import pytest
import scipy.special
import vkmill
import vkmill.dask
from daemons import PATIENCE_SECONDS
from dask.callbacks import Callback
from hypothesis import given
from hypothesis import strategies as st
from strategies import arrays, assert_same, axes, one_axis, shapes
from wire import eventually

pytestmark = [
    pytest.mark.usefixtures("default_daemon"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
TYPES = [np.dtype(name) for name in ("f4", "i4", "f8", "u1", "?")]
RANDOM = np.random.default_rng(1)


@st.composite
def chunked(draw, x):
    """Draws a Dask array of x with uneven chunks, some of them empty."""
    cuts = [sorted(draw(st.lists(st.integers(0, n), max_size=3))) for n in x.shape]
    chunks = [tuple(np.diff([0, *each, n]).tolist()) for each, n in zip(cuts, x.shape, strict=True)]
    return da.from_array(x, chunks=tuple(chunks))


def check(result, expected, scale=1.0, scheduler="sync"):
    assert (result.shape, result.dtype) == (np.shape(expected), expected.dtype)
    assert_same(result.compute(scheduler=scheduler), expected, scale)


@given(
    st.sampled_from(["sum", "prod", "mean", "min", "max", "argmin", "argmax"]),
    arrays(TYPES, shapes(0, 1), small=True),
    st.booleans(),
    st.data(),
)
def test_reductions(name, x, keepdims, data):
    options = {"axis": data.draw(one_axis(x) if "arg" in name else axes(x)), "keepdims": keepdims}
    result = getattr(vkmill.dask, name)(data.draw(chunked(x)), **options)
    check(result, getattr(np, name)(x, **options), x.size)


@given(
    st.sampled_from(["sum", "prod", "min", "max"]),
    arrays(TYPES, shapes(1)),
    st.booleans(),
    st.booleans(),
    st.data(),
)
def test_scans(op, x, exclusive, reverse, data):
    options = {"axis": data.draw(one_axis(x)), "exclusive": exclusive, "reverse": reverse}
    check(
        vkmill.dask.scan(data.draw(chunked(x)), op, **options),
        vkmill.scan(x, op, **options),
        x.size,
    )


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("dtype", "shape", "chunks"),
    [("f4", (3000,), 100), ("f8", (600, 3), (20, 3)), ("f2", (2, 600), (2, 20))],
)
def test_running_sums_keep_their_order_across_chunks(dtype, shape, chunks, reverse, exclusive):
    random = np.random.default_rng(5)
    axis = int(np.argmax(shape))
    sizes = random.choice([0, np.finfo(dtype).eps, 1], shape, p=[0.5, 0.25, 0.25])
    x = (random.uniform(-0.3, 1, shape) * sizes).astype(dtype)
    np.moveaxis(x, axis, 0)[190:420] = 0
    options = {"axis": axis, "reverse": reverse, "exclusive": exclusive}
    result = vkmill.dask.scan(da.from_array(x, chunks), **options).compute(scheduler="sync")
    assert_same(result, vkmill.scan(x, **options), 100)
    sums, terms = (np.moveaxis(each, axis, 0)[:: -1 if reverse else 1] for each in (result, x))
    steps, terms = np.diff(sums, axis=0), terms[:-1] if exclusive else terms[1:]
    assert (steps[terms >= 0] >= 0).all()
    assert (steps[terms <= 0] <= 0).all()


@given(
    st.sampled_from(["softmax", "log_softmax", "logsumexp"]),
    arrays(TYPES[:3], shapes(1, 1), small=True),
    st.data(),
)
def test_softmaxes(name, x, data):
    axis = data.draw(axes(x))
    check(getattr(vkmill.dask, name)(data.draw(chunked(x)), axis), getattr(vkmill, name)(x, axis))


@given(
    arrays(TYPES[:2], st.tuples(st.sampled_from([3000, 700, 9, 1, 0]))), st.booleans(), st.data()
)
def test_sorts_are_stable_and_even(x, descending, data):
    result = vkmill.dask.sort(data.draw(chunked(x)), descending=descending)
    blocks = dask.compute(*result.to_delayed(), scheduler="sync")
    assert tuple(map(len, blocks)) == result.chunks[0]
    assert np.ptp(result.chunks[0]) <= 1
    expected = np.sort(x[::-1], stable=True)[::-1] if descending else np.sort(x, stable=True)
    assert np.concatenate(blocks).tobytes() == expected.tobytes()


def test_totals_survive_extremes():
    def pairs(*values):
        return da.from_array(np.array(values, "f4"), chunks=2)

    check(
        vkmill.dask.softmax(pairs(-np.inf, -np.inf, 1e30, 1e30, 1e30, 1e30)),
        np.array([0, 0, *[0.25] * 4], "f4"),
    )
    check(vkmill.dask.prod(pairs(1e-30, 1, 1e30, 1e30)), np.float32(1e30))
    check(
        vkmill.dask.softmax(pairs(1, 2, 3, 3), temperature=1e-50), np.array([0, 0, 0.5, 0.5], "f4")
    )
    for values in (
        [0, 1, 1e200, 1e200, 1],
        [1e-300, 1, -1e200, 1e200, 1, 1],
        [1e300, 1, 1e-200, 1e-200, 1],
    ):
        x = da.from_array(np.array(values), chunks=2)
        check(vkmill.dask.prod(x), np.prod(values), 0)
        check(vkmill.dask.cumprod(x), np.cumprod(values), 0)
    check(vkmill.dask.sum(pairs()), np.float32(0))
    # Dask's own arithmetic goes wrong on an axis of one element that has an empty chunk too.
    column = da.from_array(np.ones((2, 1), "f4"), chunks=((1, 1), (0, 1)))
    check(vkmill.dask.mean(column, 0), np.ones(1, "f4"))
    ties = np.array([[1, 1, 0, 1], [0, 1, 1, 1]], "f4")
    check(vkmill.dask.argmin(da.from_array(ties, chunks=2)), np.int64(2))
    check(vkmill.dask.argmax(da.arange(40, dtype="f4", chunks=1)), np.int64(39))


@pytest.mark.parametrize("name", ["cumsum", "sum", "argmax", "softmax"])
def test_only_totals_cross_between_chunks(name):
    """No task reads two large values, so each large value derives from just one block."""
    x = da.arange(5000, dtype="f4", chunks=1000)
    origins = {}

    def record(key, result, graph, state, worker):
        read = [origins[each] for each in state["dependencies"][key] if each in origins]
        assert len(read) <= 1
        if getattr(result, "nbytes", 0) >= 4000:
            origins[key] = read[0] if read else key

    with Callback(posttask=record):
        getattr(vkmill.dask, name)(x).persist(scheduler="sync", optimize_graph=False)
    assert len(set(origins.values())) == 5


@pytest.mark.parametrize("name", ["cumsum", "sum", "softmax"])
def test_thin_chunks_are_never_gathered(name):
    x = np.arange(40 * 50, dtype="f4").reshape(40, 50) % 3
    sizes = []
    with Callback(posttask=lambda key, result, *_: sizes.append(np.size(result))):
        blocks = getattr(vkmill.dask, name)(da.from_array(x, chunks=(1, 50)), 0).persist(
            scheduler="sync"
        )
    assert max(sizes) <= 3 * 50
    check(blocks, getattr(vkmill, name)(x, 0))


def test_workers_that_share_a_process_have_a_daemon_each(own_daemon, short_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(short_path))
    daemons = [own_daemon(), own_daemon()]
    plugin = vkmill.dask.Daemons(addresses=[each.dir for each in daemons])
    with distributed.Client(
        n_workers=2,
        processes=False,
        protocol="tcp",
        plugins=[plugin],
        host="127.0.0.1",
        dashboard_address=None,
    ):
        assert vkmill.dask.sum(da.ones(40, chunks=2, dtype="f4")).compute() == 40
    assert all(map(jobs_done, daemons))
    with pytest.raises(ValueError, match="-1"):
        vkmill.dask.Daemons(devices=[-1])


def test_building_a_graph_needs_no_daemon(short_path):
    x = da.ones((4, 4), chunks=2)
    with vkmill.using(short_path / "absent"):
        assert vkmill.dask.softmax(vkmill.dask.cumsum(x, 0)).shape == (4, 4)
        with pytest.raises(ValueError, match="compute_chunk_sizes"):
            vkmill.dask.sum(x[x > 0])
        with pytest.raises(ValueError, match="vector"):
            vkmill.dask.sort(x)
        with pytest.raises(ValueError, match="empty"):
            vkmill.dask.min(x[:0])


def jobs_done(daemon):
    with vkmill.using(daemon.dir):
        return vkmill.status()["jobs"]


@pytest.mark.slow
def test_a_cluster_is_right_though_a_worker_and_a_daemon_are_killed(
    own_daemon, short_path, monkeypatch
):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(short_path))
    monkeypatch.setenv("VKMILL_ADDRESS", str(short_path / "absent"))
    daemons = [own_daemon(dir=short_path / name) for name in "ab"]
    keys = np.minimum(RANDOM.zipf(1.5, 30_000), 1000).astype("i4")
    chunks = ((0, 12_000, 1, 0, 5_000, 2_999, 4_000, 6_000, 0),)
    x = da.from_array(keys, chunks=chunks)
    results = [
        vkmill.dask.sort(x),
        vkmill.dask.cumsum(x),
        vkmill.dask.argmax(x),
        vkmill.dask.softmax(x, temperature=100),
    ]
    expected = [np.sort(keys), np.cumsum(keys), np.argmax(keys), scipy.special.softmax(keys / 100)]

    def finish(futures):
        for future, right in zip(futures, expected, strict=True):
            assert_same(np.asarray(future.result(2 * PATIENCE_SECONDS))[()], right, 0)
        client.cancel(futures)
        eventually(lambda: not client.who_has())

    def stalled_run():
        """Starts the work with both daemons frozen, so that the kills come in the middle of it."""
        for daemon in daemons:
            daemon.process.send_signal(signal.SIGSTOP)
        futures = client.compute(results)
        eventually(lambda: all(client.run(is_executing).values()))
        time.sleep(0.2)
        return futures

    def is_executing(dask_worker):
        return any("vkmill" in str(task.key) for task in dask_worker.state.executing)

    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.Client(n_workers=2, **settings) as client:
        client.register_plugin(vkmill.dask.Daemons(addresses=[each.dir for each in daemons]))
        finish(client.compute(results))
        assert all(map(jobs_done, daemons))

        victim = min(client.run(os.getpid).values())
        futures = stalled_run()
        os.kill(victim, signal.SIGKILL)
        daemons[0].process.kill()
        daemons[1].process.send_signal(signal.SIGCONT)
        finish(futures)

        # With no daemon left, tasks wait for one to be started again.
        client.wait_for_workers(2)
        daemons[1].process.kill()
        futures = client.compute(results)
        time.sleep(0.5)
        daemons[0].process.wait()
        restarted = own_daemon(dir=daemons[0].dir)
        finish(futures)
        assert jobs_done(restarted)
