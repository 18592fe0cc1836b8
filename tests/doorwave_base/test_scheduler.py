import threading
from functools import partial

from doorwave_base.scheduler import use_scheduler


def test_results_keep_their_order_and_progress_counts_only_them():
    graph = {"base": (int, "10")} | {f"n{n}": (partial(pow, exp=n), "base") for n in range(4)}
    seen = []
    with use_scheduler(workers=2) as run:
        assert run(graph, ["n2", "n0", "n3"], lambda *step: seen.append(step)) == [100, 1, 1000]
    assert seen == [(1, 3), (2, 3), (3, 3)]


def test_one_worker_is_one_thread():
    graph = {f"n{n}": (threading.get_ident,) for n in range(50)}
    with use_scheduler(workers=1) as run:
        assert len(set(run(graph, list(graph)))) == 1
