import threading

import pytest

from warmer.scheduling import spare_core


def test_outcomes_keep_their_order_and_errors_reach_the_caller():
    assert spare_core.each(lambda n: n * n, range(9)) == [n * n for n in range(9)]
    assert spare_core.each(str, []) == []
    with pytest.raises(ZeroDivisionError):
        spare_core.each(lambda n: 1 / n, [2, 1, 0])


def test_nobody_waits_for_a_thread_that_is_busy():
    started, free = threading.Event(), threading.Event()
    occupied = spare_core.begin(lambda: started.set() or free.wait(60))
    assert started.wait(60)
    threads = spare_core.each(lambda _: threading.current_thread(), range(3))
    free.set()
    assert (threads, occupied()) == ([threading.current_thread()] * 3, True)


def test_a_process_can_do_without_the_other_thread(monkeypatch):
    monkeypatch.setattr(spare_core, "_UNWANTED", threading.Event())
    monkeypatch.delattr(spare_core, "_THREAD")
    spare_core.do_without()
    assert spare_core.each(lambda n: n * n, range(4)) == [0, 1, 4, 9]
