"""A mirror under load, schema changes and kills. TARN_TEST_SEED gives other runs."""

import os
import random
import threading
import time

import pyarrow.compute as pc
import pytest
import tarnlake
from mirrors import Mirror, eventually
from postgres_server import SqlError
from tarn_daemon import Daemon

SEED = int(os.environ.get("TARN_TEST_SEED", 0))
LARGE = "(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 150))"
BALANCES = {
    "accounts": "abalance",
    "tellers": "tbalance",
    "branches": "bbalance",
    "history": "delta",
}
PGBENCH_CHANGES = [
    "ALTER TABLE pgbench_tellers ADD note text",
    "ALTER TABLE pgbench_branches ADD region text DEFAULT 'north'",
    "ALTER TABLE pgbench_accounts ALTER abalance TYPE int8",
    "ALTER TABLE pgbench_history DROP filler",
    "CREATE TABLE copied AS TABLE pgbench_tellers",
    "ALTER TABLE pgbench_tellers ALTER tbalance TYPE numeric(15,0)",
    "ALTER TABLE pgbench_branches RENAME filler TO padding",
    "ALTER TABLE pgbench_history ADD id serial PRIMARY KEY",
    "DROP TABLE copied",
    "ALTER TABLE pgbench_branches ALTER bid TYPE int8",
]


class Auditor(threading.Thread):
    """Sums pgbench's four balances at one snapshot after another."""

    def __init__(self, mirror):
        super().__init__()
        self.mirror, self.totals, self.is_done, self.failure = mirror, {}, False, None

    def audit(self):
        tables = [self.mirror.table(f"pgbench_{name}") for name in BALANCES]
        versions = tuple(self.mirror.lake.snapshot(tables))
        if versions not in self.totals:
            scans = zip(tables, BALANCES.values(), versions)
            columns = [t.scan(columns=[c], version=v).to_arrow()[c] for t, c, v in scans]
            sums = [int(pc.sum(column).as_py() or 0) for column in columns]
            self.totals[versions] = sums, len(columns[0])

    def run(self):
        while not self.is_done:
            try:
                self.audit()
            except tarnlake.NotFoundError:
                pass  # before the first tables, and while one is replaced
            except Exception as error:
                self.failure = error
            time.sleep(0.02)


def test_balances_agree_at_every_snapshot_through_kills_and_schema_changes(source):
    rng = random.Random(SEED)
    with Daemon("--workers", "1") as daemon, Mirror(source, daemon) as mirror:
        assert mirror.pgbench("--initialize", "--quiet").wait() == 0
        mirror.sql("DELETE FROM pgbench_accounts WHERE aid > 20000")
        script = daemon.directory / "transfer.sql"
        builtin = mirror.pgbench("--show-script", "tpcb-like").communicate()[0].decode()
        script.write_text(builtin.replace("100000", "20000"))
        load = mirror.pgbench("-n", "-f", script, "--client", 3, "--rate", 300, "--time", 3600)
        auditor = Auditor(mirror)
        auditor.start()
        try:
            for round, change in enumerate(PGBENCH_CHANGES):
                # The first kills land in the first copy, and later ones anywhere.
                mirror.start()
                time.sleep(rng.uniform(0.05, 0.5))
                mirror.kill()
                mirror.start()
                seen = len(auditor.totals)
                eventually(lambda: len(auditor.totals) > seen + 3, mirror.log)  # noqa: B023
                mirror.sql(change)
                time.sleep(rng.uniform(0, 0.5))
                if round % 3 == 1:
                    daemon.kill()
                    daemon.start()
                    time.sleep(rng.uniform(0, 0.5))
                mirror.kill()
            mirror.start()
            assert load.poll() is None, load.communicate()[0]
            load.terminate()
            load.communicate()
            mirror.catch_up()
        finally:
            load.kill()
            auditor.is_done = True
            auditor.join()
        assert auditor.failure is None
        assert [sums for sums, _ in auditor.totals.values() if len(set(sums)) > 1] == []
        assert {accounts for _, accounts in auditor.totals.values()} <= {0, 20000}
        assert len({sums[0] for sums, _ in auditor.totals.values()}) > 20


class Script:
    """Random statements on a few names, which therefore keep coming back. Many are refused."""

    TABLES, COLUMNS = ["t", "u", "v"], ["a", "b", "c", "d"]
    TYPES = ["int", "int8", "text", "numeric(12,2)", "numeric(15,2)", "numeric", "float8"]

    def __init__(self, sql, rng):
        self.sql, self.rng = sql, rng
        sql(f"SELECT setseed({rng.random()}); CREATE SEQUENCE ids")
        for table in self.TABLES:
            sql(self.create(table))

    def create(self, table):
        key = self.rng.choice(["PRIMARY KEY", "PRIMARY KEY", "NOT NULL"])
        return (
            f"CREATE TABLE {table} (id int {key} DEFAULT nextval('ids'),"
            " a int, b text, large text);"
            f" ALTER TABLE {table} REPLICA IDENTITY {'FULL' if key == 'NOT NULL' else 'DEFAULT'};"
            f" INSERT INTO {table} (a, large) SELECT i, {LARGE} FROM generate_series(1, 3) i"
        )

    def rows(self):
        pick, number = self.rng.choice, self.rng.randrange(100)
        table, column, some = pick(self.TABLES), pick(self.COLUMNS), f"id % 3 = {number % 3}"
        return pick(
            [
                f"INSERT INTO {table} ({column}) VALUES ({number}), (NULL)",
                f"INSERT INTO {table} ({column}, large) VALUES ({number}, {LARGE})",
                f"INSERT INTO {table} SELECT * FROM {table} WHERE {some} LIMIT 2",
                f"UPDATE {table} SET {column} = {number} WHERE {some}",
                f"UPDATE {table} SET id = nextval('ids') WHERE {some}",
                f"UPDATE {table} SET id = -id, {column} = NULL",
                f"DELETE FROM {table} WHERE ctid = (SELECT min(ctid) FROM {table} WHERE {some})",
                f"SAVEPOINT s; DELETE FROM {table}; ROLLBACK TO s",
            ]
        )

    def schema(self):
        pick, kind = self.rng.choice, self.rng.choice(self.TYPES)
        (table, other), (column, second) = (
            self.rng.sample(n, 2) for n in (self.TABLES, self.COLUMNS)
        )
        alter = f"ALTER TABLE {table}"
        return pick(
            [
                f"{alter} ADD {column} {kind}",
                f"{alter} ADD {column} {kind} DEFAULT 7",
                f"{alter} DROP {column}",
                f"{alter} RENAME {column} TO {second}",
                f"{alter} RENAME {column} TO x; {alter} RENAME {second} TO {column};"
                f" {alter} RENAME x TO {second}",
                f"{alter} ALTER {column} TYPE {kind} USING {column}::{kind}",
                f"{alter} ALTER {column} TYPE {kind} USING id % 50",
                f"{alter} ALTER id TYPE {pick(['int', 'int8'])}",
                f"{alter} REPLICA IDENTITY {pick(['FULL', 'DEFAULT', 'NOTHING'])}",
                f"{alter} ADD CONSTRAINT {table}_pkey PRIMARY KEY (id)",
                f"{alter} DROP CONSTRAINT {table}_pkey",
                f"{alter} RENAME TO x; ALTER TABLE {other} RENAME TO {table};"
                f" ALTER TABLE x RENAME TO {other}",
                f"DROP TABLE {table}; {self.create(table)}",
                f"TRUNCATE {table}",
            ]
        )

    def run_transaction(self, schema_share):
        self.sql("BEGIN")
        for _ in range(self.rng.randint(1, 5)):
            statement = self.schema() if self.rng.random() < schema_share else self.rows()
            try:
                self.sql(f"SAVEPOINT statement; {statement}")
            except SqlError:
                self.sql("ROLLBACK TO statement")
        self.sql(
            "SELECT pg_stat_force_next_flush(); "
            + ("ROLLBACK" if self.rng.random() < 0.1 else "COMMIT")
        )


@pytest.mark.parametrize("live", [False, True])
def test_the_lake_equals_the_source_after_any_statements(mirror, live):
    rng = random.Random(f"{SEED} {live}")
    script = Script(mirror.sql, rng)
    mirror.flags += ["--batch", "16KiB"]  # so that transactions are written in pieces
    if live:
        mirror.start()
    for _ in range(12):
        schema_share = rng.choice([0, 0.1, 0.3])
        for _ in range(8):
            script.run_transaction(schema_share)
            time.sleep(live * rng.choice([0, 0, 0.05]))
        if live and rng.random() < 0.3:
            mirror.kill()
            mirror.start()
        mirror.catch_up()
