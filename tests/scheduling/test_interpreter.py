"""Short work takes turns. A turn's length is set here, so that no test depends on a clock."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from warmer.scheduling import interpreter
from warmer.scheduling.interpreter import aside, in_turn, is_crowded
from warmer.scheduling.turns import Capacity, Turns
from warmer.storage.catalog.database import Catalog

LONG = 60


@pytest.fixture
def others(monkeypatch):
    """Threads, and a turn that no server of another test shares."""
    monkeypatch.setattr(interpreter, "_TURN", interpreter._Turn())
    monkeypatch.setattr(interpreter, "TURN_SECONDS", 10 * LONG)
    with ThreadPoolExecutor(4) as pool:
        yield pool


def test_one_works_at_a_time_and_an_error_ends_its_turn(others):
    working, most = set(), []

    @in_turn()
    def work(number):
        working.add(number)
        threading.Event().wait(0.005)  # which gives the interpreter to the others
        most.append(len(working))
        working.remove(number)
        return 1 / (number % 2)

    done = [others.submit(work, number) for number in range(12)]
    assert [each.exception(LONG) is None for each in done] == [False, True] * 6
    assert most == [1] * 12


def test_a_thread_that_asks_again_comes_after_those_that_wait(others):
    order = []
    with in_turn():
        waiter = others.submit(in_turn()(order.append), "waiter")
        while not interpreter._TURN._waiting:
            threading.Event().wait(0.001)
    with in_turn():
        order.append("again")
    waiter.result(LONG)
    assert order == ["waiter", "again"]


def test_long_work_holds_nobody_up(others, monkeypatch):
    monkeypatch.setattr(interpreter, "TURN_SECONDS", 0.01)
    with in_turn():
        assert others.submit(in_turn()(is_crowded)).result(LONG)
    assert not others.submit(in_turn()(is_crowded)).result(LONG)


def test_others_work_while_one_steps_aside(others):
    with in_turn():
        with aside():
            assert others.submit(in_turn()(is_crowded)).result(LONG)
        assert interpreter._TURN.give_up()  # it has its turn back
    with aside():
        pass
    assert not interpreter._TURN.give_up()


def test_whoever_waits_for_a_lock_leaves_the_turn_to_its_holder(others):
    lock, has_turn = Turns(Capacity(1)), threading.Event()

    @in_turn()
    def wait_for_the_lock():
        has_turn.set()
        with lock.hold():
            return True

    with lock.hold():
        waiter = others.submit(wait_for_the_lock)
        assert has_turn.wait(LONG)
        assert others.submit(in_turn()(is_crowded)).result(LONG)
    assert waiter.result(LONG)


def test_writers_in_turn_do_not_block_each_other(others, tmp_path):
    catalog = Catalog.in_folder(tmp_path)
    with catalog.write() as tx:
        tx.exec_driver_sql("CREATE TABLE numbers (n)")

    @in_turn()
    def write(number):
        with catalog.write() as tx:
            tx.exec_driver_sql(f"INSERT INTO numbers VALUES ({number})")

    list(others.map(write, range(40), timeout=LONG))
    with catalog.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM numbers").scalar() == 40
    catalog.close()
