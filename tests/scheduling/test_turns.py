"""Who goes next, and who is refused."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.watching import eventually
from warmer.scheduling.accounts import Account, Quota, working_for
from warmer.scheduling.turns import Capacity, RecentAccounts, Turns
from warmer.storage.catalog.database import Catalog

A1, A2, A3, B1, C1 = (Account(*name) for name in ("a1", "a2", "a3", "b1", "c1"))


class Line:
    """`running` lists the accounts whose turns have come, oldest first."""

    def __init__(self, capacity):
        self.recent, self.running = RecentAccounts(), []
        self.turns = Turns(capacity, self.recent)

    def ask(self, account, times=1):
        self.recent.note(account)
        for _ in range(times):
            self.turns.request(account, lambda: self.running.append(account))

    def finish(self, seconds=lambda account: 1):
        account = self.running.pop(0)
        self.turns.release(account, seconds(account))
        return account


def test_time_is_split_between_tenants_and_then_between_their_keys():
    line, cost = Line(Capacity(1)), {A1: 4, A2: 1, B1: 2}
    for account in cost:
        line.ask(account, 1000)
    served = Counter(line.finish(cost.get) for _ in range(450))
    seconds = [served[account] * cost[account] for account in cost]
    assert seconds == pytest.approx([200, 200, 400], abs=8)


def test_a_key_gives_way_once_another_is_present():
    line = Line(Capacity(3, spare=3, contended=1))
    line.ask(A1, 10)
    assert line.running == [A1] * 3
    line.ask(B1)
    assert line.running == [A1, A1, A1, B1]
    for _ in range(4):
        line.finish()
    assert line.running == [A1]


def test_many_keys_of_one_tenant_leave_spare_capacity():
    line = Line(Capacity(2, spare=3))
    for number in range(50):
        line.ask(Account("a", str(number)), 2)
    assert len(line.running) == 3
    for account in (B1, C1, Account("d", "")):
        line.ask(account, 2)
    assert line.running[3:] == [B1, C1]


def test_every_request_gets_its_turn_in_its_accounts_order():
    rng, capacity = random.Random(0), Capacity(3, spare=2, contended=2)
    line, granted = Line(capacity), []
    for number in range(2000):
        account = rng.choice([A1, A1, A1, A2, A3, B1, C1])
        line.recent.note(account)
        entry = account, number
        line.turns.request(account, lambda e=entry: (granted.append(e), line.running.append(e[0])))
        assert 0 < len(line.running) <= capacity.total
        while line.running and rng.random() < 0.45:
            line.finish(lambda _: rng.random())
    while line.running:
        line.finish()
    assert len(granted) == 2000
    assert sorted(granted, key=lambda entry: entry[0]) == sorted(granted)


def test_the_catalogs_writer_serves_another_key_before_a_backlog(tmp_path):
    catalog, order = Catalog.in_folder(tmp_path), []

    def write(account):
        with working_for(account), catalog.write():
            order.append(account)

    with ThreadPoolExecutor(4) as threads, working_for(A1), catalog.write():
        waiting = catalog._turn_to_write.__self__._waiting
        for number, account in enumerate([A1, A1, A1, B1], 1):
            threads.submit(write, account)
            eventually(lambda n=number: sum(map(len, list(waiting.values()))) == n)
    assert order == [B1, A1, A1, A1]


def test_a_quota_refuses_only_those_who_hold_their_share():
    quota = Quota(12)

    def take_all(account):
        taken = 0
        while not quota.excess(account):
            quota.add(account, 1)
            taken += 1
        return taken

    assert [take_all(account) for account in (A1, A2, B1, C1)] == [12, 6, 6, 4]
    assert sum(take_all(Account("a", f"key {n}")) for n in range(99)) == 24 - 18
    assert (quota.excess(A1), quota.excess(A3)) == ("member", "tenant")
    quota.add(A1, -12)
    assert quota.excess(A1) is None
