"""Mirroring PostgreSQL: a backlog beside its own subscriber, latency, and memory."""

import re
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from harness import timed
from mirrors import Mirror, eventually
from postgres_server import Connection, Postgres

ACCOUNTS = 1_000_000
BACKLOG_CHANGES = 2_000_000
LATENCY_SECONDS = 30
HUGE_ROWS = 10_000_000
FLAT = 0.8  # peak memory over a tenth of the rows, over that for them all
# Both servers hold every table in memory, and a subscription starts as soon as it is enabled.
SETTINGS = {"shared_buffers": "512MB", "max_wal_size": "8GB", "wal_retrieve_retry_interval": "10ms"}

SCHEMA = """
    CREATE TABLE accounts (id int PRIMARY KEY, branch int, balance int8, owner text);
    CREATE TABLE history (id int8 PRIMARY KEY, account int, delta int, at timestamptz, note text)
"""
# Each payment is two changes. With a rate, the transactions are spaced to keep to it.
PAY = """
    CREATE SEQUENCE ids CACHE 1000;
    CREATE PROCEDURE pay(payments int, size int, rate float8) LANGUAGE plpgsql AS $$
    DECLARE
        start timestamptz := clock_timestamp();
        first int;
    BEGIN
        SET synchronous_commit = off;
        FOR n IN 1 .. payments / size LOOP
            first := random() * ({accounts} - size);
            UPDATE accounts SET balance = balance + n WHERE id > first AND id <= first + size;
            INSERT INTO history
            SELECT nextval('ids'), first + i, n, clock_timestamp(), 'payment ' || n
            FROM generate_series(1, size) i;
            IF rate > 0 THEN SET LOCAL synchronous_commit = on; END IF;
            COMMIT;
            IF rate > 0 THEN
                PERFORM pg_sleep_until(start + n * size / rate * interval '1s');
            END IF;
        END LOOP;
    END $$
"""
TOTALS = "SELECT (SELECT sum(balance) FROM accounts), sum(delta), count(*) FROM history"


def check(mirror):
    balances = mirror.table("accounts").scan(columns=["balance"]).to_arrow()["balance"]
    deltas = mirror.table("history").scan(columns=["delta"]).to_arrow()["delta"]
    ours = pc.sum(balances).as_py(), pc.sum(deltas).as_py(), len(deltas)
    assert [tuple(map(str, ours))] == mirror.sql(TOTALS)


@contextmanager
def bank(bench, server):
    """A new database of accounts, which has been copied to the lake."""
    accounts = max(1000, bench.scaled(ACCOUNTS))
    with Mirror(server, bench.daemon) as mirror:
        mirror.flags = ["--namespace", mirror.name]
        mirror.sql(f"{SCHEMA}; {PAY.format(accounts=accounts)}")
        mirror.sql(
            "INSERT INTO accounts SELECT i, i % 100, 0, md5(i::text)"
            f" FROM generate_series(1, {accounts}) i; ANALYZE"
        )
        mirror.once()
        yield mirror
        check(mirror)


def drain_by_subscriber(source, replica):
    """Timed from when its worker has connected, though the mirror's time includes its start."""
    last = source.value("SELECT max(id) FROM history")
    replica("ALTER SUBSCRIPTION replica ENABLE")
    while not source("SELECT FROM pg_replication_slots WHERE slot_name = 'replica' AND active"):
        time.sleep(0.002)
    start = time.perf_counter()
    while not replica(f"SELECT FROM history WHERE id = {last}"):
        time.sleep(0.02)
    return time.perf_counter() - start


def backlog(bench, server, subscriber, size):
    """Gives the changes a second that the subscriber applied."""
    changes = max(2 * size, bench.scaled(BACKLOG_CHANGES))
    url = subscriber.url(subscriber.create_database())
    with bank(bench, server) as mirror, Connection(url) as replica:
        mirror.sql("CREATE PUBLICATION replica FOR TABLE accounts, history")
        replica(SCHEMA)
        replica(f"CREATE SUBSCRIPTION replica CONNECTION '{mirror.url}' PUBLICATION replica")
        eventually(lambda: not replica("SELECT FROM pg_subscription_rel WHERE srsubstate <> 'r'"))
        replica("ALTER SUBSCRIPTION replica DISABLE")

        mirror.sql(f"CALL pay({changes // 2}, {size}, 0)")
        mirror.sql("VACUUM ANALYZE")
        mirror.sql("CHECKPOINT")
        ours, _ = timed(mirror.once)
        theirs = drain_by_subscriber(mirror.sql, replica)
        assert replica(TOTALS) == mirror.sql(TOTALS)
        replica("DROP SUBSCRIPTION replica")
    work = f"drain {changes:,} changes, {2 * size} to a transaction"
    bench.compare(work, ours.seconds, "logical subscriber", theirs, 2)
    return changes / theirs


def stamps_of(scan):
    return scan.to_arrow()["at"].cast("int64").to_numpy()


def latency(bench, server, size, changes_a_second):
    """A row is stamped before its commit, so this counts that too."""
    rate = changes_a_second / 2
    payments = int(rate * max(3, LATENCY_SECONDS * bench.scale)) // size * size
    with bank(bench, server) as mirror:
        history = mirror.table("history")
        mirror.start("--interval", "100ms")
        eventually(lambda: mirror.sql("SELECT FROM pg_stat_replication WHERE state = 'streaming'"))
        load = threading.Thread(target=mirror.sql, args=[f"CALL pay({payments}, {size}, {rate})"])
        follower = history.follow(since=history.version, wait_seconds=60)
        stamps_of(history.scan())  # the first call imports modules for half a second
        delays, seen, start = [], 0, time.perf_counter()
        load.start()
        for changes in follower:
            stamps = stamps_of(changes)
            delays.append(time.time() * 1000 - stamps / 1000)
            if (seen := seen + len(stamps)) >= payments:
                break
        reached = 2 * payments / (time.perf_counter() - start)
        load.join()
        assert seen == payments
    work = f"commit to follower, p99, at {reached:,.0f} changes/s"
    bench.limit(work, np.percentile(np.concatenate(delays), 99), 250, "ms")


def peak_memory_mb(bench, server, rows):
    with Mirror(server, bench.daemon) as mirror:
        mirror.sql(SCHEMA)
        mirror.once()
        history = mirror.table("history")
        version = history.version
        mirror.sql(
            "INSERT INTO history SELECT i, i, i, now(), md5(i::text)"
            f" FROM generate_series(1, {rows}) i"
        )
        mirror.start()
        while history.version == version:
            assert mirror.process.poll() is None, mirror.log()
            time.sleep(0.1)
        status = Path(f"/proc/{mirror.process.pid}/status").read_text()
        assert history.scan(version=version + 1).count() == rows
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def run(bench):
    with Postgres(**SETTINGS) as server, Postgres(**SETTINGS) as subscriber:
        backlog(bench, server, subscriber, size=2)
        load = backlog(bench, server, subscriber, size=100)
        latency(bench, server, 100, load / 2)

        rows = bench.scaled(HUGE_ROWS)
        small, large = (peak_memory_mb(bench, server, count) for count in (rows // 10, rows))
        work = f"memory over one transaction of {rows:,} rows"
        bench.compare(work, large, f"{rows // 10:,} rows", small, FLAT, "MB")
