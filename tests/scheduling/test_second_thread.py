import threading

import pytest

from warmer.scheduling import interpreter, second_thread


def test_outcomes_keep_their_order_and_errors_reach_the_caller():
    assert second_thread.each(lambda n: n * n, range(9)) == [n * n for n in range(9)]
    assert second_thread.each(str, []) == []
    with pytest.raises(ZeroDivisionError):
        second_thread.each(lambda n: 1 / n, [2, 1, 0])


def test_nobody_waits_for_a_thread_that_is_busy():
    started, free = threading.Event(), threading.Event()
    occupied = second_thread.begin(lambda: started.set() or free.wait(60))
    assert started.wait(60)
    threads = second_thread.each(lambda _: threading.current_thread(), range(3))
    free.set()
    assert (threads, occupied()) == ([threading.current_thread()] * 3, True)


def test_a_request_does_its_own_work_while_others_are_under_way(monkeypatch):
    monkeypatch.setattr(interpreter, "is_crowded", lambda: True)
    monkeypatch.delattr(second_thread, "_THREAD")
    assert second_thread.each(lambda n: n * n, range(4)) == [0, 1, 4, 9]
