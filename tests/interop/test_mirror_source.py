"""What `tarn ingest postgres` asks of its source, and what it does when that goes wrong."""

import os
import signal
from pathlib import Path

import pytest
from mirrors import Mirror, copies, eventually
from postgres_server import Connection, Postgres
from tarn_daemon import Daemon

TABLE = "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)"
LEFT_IN_SOURCE = """
    SELECT slot_name FROM pg_replication_slots WHERE database = current_database()
    UNION ALL SELECT pubname FROM pg_publication
"""


def slot(mirror, column):
    return mirror.sql.value(
        f"SELECT max(({column})::text) FROM pg_replication_slots"
        f" WHERE slot_name = 'tarn_{mirror.name}'"
    )


def test_it_says_what_the_server_lacks_and_knows_one_from_another(daemon, source):
    with Postgres(wal_level="replica", max_replication_slots=1) as server:
        with Mirror(server, daemon) as mirror:
            mirror.sql(TABLE)
            assert "ALTER SYSTEM SET wal_level = logical" in mirror.once(status=1)
            server.restart(wal_level="logical")
            assert "max_replication_slots by 1" in mirror.once(status=1)
            server.restart(max_replication_slots=2)
            mirror.catch_up()

            elsewhere = source.url(source.create_database())
            assert "another cluster" in mirror.once("--name", mirror.name, url=elsewhere, status=1)
            assert "another database" in mirror.once(
                "--name", mirror.name, url=server.url(), status=1
            )

            server.restart(max_slot_wal_keep_size=0)
            with Connection(mirror.url) as sql:
                for id in range(2, 5):
                    sql(f"INSERT INTO t VALUES ({id})")
                    sql("SELECT pg_switch_wal(); CHECKPOINT")
            assert "has invalidated the slot" in mirror.once(status=1)
            mirror.catch_up("--recopy")


def test_it_says_which_right_it_lacks_and_needs_no_superuser(mirror):
    role = f"owner_{mirror.name}"
    url = mirror.server.url(mirror.name, role)
    mirror.sql(f"{TABLE}; CREATE ROLE {role} LOGIN")
    for lack, remedy in [
        ("a role with REPLICATION", f"ALTER ROLE {role} REPLICATION"),
        ("needs CREATE on the database", f"GRANT CREATE ON DATABASE {mirror.name} TO {role}"),
        (
            "only its owner can publish public.t",
            f"ALTER TABLE t OWNER TO {role}, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
        ),
        ("row-level security", f"ALTER ROLE {role} BYPASSRLS"),
    ]:
        assert lack in mirror.once(url=url, status=1)
        assert slot(mirror, "slot_name") is None
        mirror.sql(remedy)
    mirror.once(url=url)
    assert mirror.difference() is None


@pytest.mark.parametrize(
    "damage, message",
    [
        ("SELECT pg_drop_replication_slot('{}')", "no longer has the slot"),
        ("SELECT pg_replication_slot_advance('{}', pg_current_wal_lsn())", "has been advanced"),
        ("DROP PUBLICATION {}", "no longer has the publication"),
    ],
)
def test_changes_that_are_gone_are_an_error_and_not_a_gap(mirror, damage, message):
    mirror.sql(TABLE)
    mirror.catch_up()
    eventually(lambda: slot(mirror, "active") == "false")
    mirror.sql("INSERT INTO t VALUES (2)")
    mirror.sql(damage.format(f"tarn_{mirror.name}"))
    said = mirror.once(status=1)
    assert message in said and "--recopy" in said
    table_id = mirror.table("t").id
    mirror.catch_up("--recopy")
    assert mirror.table("t").id == table_id


@pytest.mark.parametrize(
    "change, back",
    [
        ("DROP TABLE t", "ADD TABLE t"),
        ("SET (publish = 'update')", "SET (publish = 'insert, update, delete, truncate')"),
    ],
)
def test_rows_that_went_unpublished_are_copied(mirror, change, back):
    mirror.sql(TABLE)
    mirror.catch_up()
    mirror.sql(f"ALTER PUBLICATION tarn_{mirror.name} {change}")
    mirror.sql("INSERT INTO t VALUES (2)")
    mirror.sql(f"ALTER PUBLICATION tarn_{mirror.name} {back}")
    mirror.catch_up()


def test_it_takes_nothing_that_is_anothers(mirror):
    mirror.sql(TABLE)
    mirror.lake.create_table(f"{mirror.name}.t", "id int32")
    assert "is not this mirror's" in mirror.once(status=1)
    mirror.lake.drop_table(f"{mirror.name}.t")
    assert mirror.sql(LEFT_IN_SOURCE) == []

    mirror.sql(f"SELECT pg_create_logical_replication_slot('tarn_{mirror.name}', 'pgoutput')")
    assert "that this lake did not make" in mirror.once(status=1)
    mirror.once("--remove")
    mirror.start()
    mirror.catch_up()
    assert "already running" in mirror.once("--remove", status=1)
    mirror.stop()
    mirror.once("--remove")
    assert mirror.sql(LEFT_IN_SOURCE) == [] and mirror.difference() is None


def test_a_password_is_never_shown(mirror):
    address = f"127.0.0.1:{mirror.server.port}"
    for url, status in [
        (f"postgresql://nobody:hunter2@{address}/postgres", 1),
        (f"postgresql://postgres:a@hunter2@{address}/postgres", 2),
        (f"postgresql://postgres:hunter2/a@{address}/postgres", 2),
        (f"postgresql://postgres:hunter2%@{address}/postgres", 2),
        (f"postgresql://postgres:hunter2@{address}/postgres?nonsense", 2),
        (f"mysql://postgres:hunter2@{address}/postgres", 2),
    ]:
        assert "hunter2" not in mirror.once(url=url, status=status)
    mirror.sql(TABLE)
    mirror.start(url=mirror.server.url(mirror.name, "postgres:hunter2"))
    assert "hunter2" not in mirror.catch_up()
    assert "hunter2" not in Path(f"/proc/{mirror.process.pid}/cmdline").read_text()


def test_a_table_that_is_rewritten_as_its_copy_begins_is_not_copied_empty(mirror):
    mirror.sql(TABLE)
    with Connection(mirror.url) as writer:
        writer("BEGIN; SELECT pg_current_xact_id()")
        mirror.start()
        eventually(lambda: mirror.sql("SELECT FROM pg_locks WHERE NOT granted"))
        mirror.process.send_signal(signal.SIGSTOP)
    eventually(
        lambda: mirror.sql(
            "SELECT FROM pg_replication_slots WHERE confirmed_flush_lsn IS NOT NULL AND temporary"
        )
    )
    mirror.sql("ALTER TABLE t ALTER id TYPE int USING id + 1")
    mirror.process.send_signal(signal.SIGCONT)
    assert "public.t was altered as its copy began" in mirror.catch_up()
    assert copies(mirror.log()) == ["public.t"]


def test_a_source_in_another_encoding(source, daemon):
    with Mirror(source, daemon, "ENCODING LATIN1 TEMPLATE template0") as mirror:
        mirror.sql("CREATE TABLE é (ü text PRIMARY KEY); INSERT INTO é VALUES ('ß')")
        mirror.catch_up()
        mirror.sql("INSERT INTO é VALUES ('ñ')")
        mirror.catch_up()


def test_the_slot_follows_a_source_whose_mirrored_tables_are_idle(mirror):
    mirror.sql(TABLE)
    mirror.start("--exclude", "noise")
    mirror.catch_up()
    version = mirror.table("t").version
    mirror.sql("CREATE TABLE noise AS SELECT generate_series(1, 1000)")
    now = mirror.sql.value("SELECT pg_current_wal_lsn()")
    eventually(lambda: slot(mirror, f"confirmed_flush_lsn >= '{now}'") == "true")
    assert mirror.table("t").version == version


def test_it_waits_for_a_stalled_lake_and_a_source_that_restarts():
    with (
        Postgres(wal_sender_timeout="1s") as server,
        Daemon() as daemon,
        Mirror(server, daemon) as mirror,
    ):
        mirror.sql(TABLE)
        mirror.start()
        mirror.catch_up()
        eventually(lambda: slot(mirror, "active") == "true")
        sender = slot(mirror, "active_pid")
        os.kill(daemon.pid, signal.SIGSTOP)
        try:
            before = mirror.sql.value(
                "INSERT INTO t VALUES (2) RETURNING pg_current_wal_insert_lsn()"
            )
            for id in range(3, 9):
                mirror.sql(f"INSERT INTO t VALUES ({id}); SELECT pg_sleep(0.4)")
            assert slot(mirror, "active_pid") == sender
            assert slot(mirror, f"confirmed_flush_lsn <= '{before}'") == "true"
            server.restart()  # It does not wait for the lake.
        finally:
            os.kill(daemon.pid, signal.SIGCONT)
        mirror.catch_up()
        server.restart(crash=True)
        with Connection(mirror.url) as sql:
            sql("DELETE FROM t WHERE id < 4")
        mirror.catch_up()
