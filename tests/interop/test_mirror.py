"""`tarn ingest postgres` against a real PostgreSQL: rows, types and schema changes."""

import json

import pyarrow as pa
import pytest
from mirrors import copies, eventually
from postgres_server import Connection

# Random enough that PostgreSQL stores it out of line.
LARGE = "(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 300))"

VALUES = {
    "bool": ["t", "f"],
    "int2": ["-32768", "32767"],
    "int4": ["-2147483648"],
    "int8": ["-9223372036854775808", "9223372036854775807"],
    "oid": ["4294967295"],
    "float4": ["NaN", "Infinity", "-Infinity", "-0", "1.4e-45", "3.4028235e38", "0.1"],
    "float8": ["NaN", "-Infinity", "-0", "5e-324", "1.7976931348623157e308", "0.30000000000000004"],
    "numeric(9,2)": ["-0.01", "9999999.99"],
    "numeric(38,0)": ["9" * 38],
    "numeric(3,-2)": ["12300"],
    "numeric(2,5)": ["0.00012"],
    "numeric(60,2)": ["1" * 58 + ".50"],
    "numeric": ["NaN", "Infinity", "1.500", "1e-50", "1e100"],
    "text": ["", " ", "NULL", "\\N", "\\.", 'a"b\\c,{d}', "\t\n\r\b\f\v\x01", "é😀", "null"],
    "varchar(5)": ["ab "],
    "char(4)": ["ab"],
    "bytea": ["\\x", "\\x00ff5c"],
    "uuid": ["f79c3e09-677c-4bbd-a479-3f349cb785e7"],
    "json": ['{"a":  1.10, "a": "\\u0000"}', "null", '"x"', "1e999"],
    "jsonb": ['{"b": [1.10, null]}', "null"],
    "date": ["2027-01-02", "0001-01-01 BC", "4713-02-28 BC", "5874897-12-31"],
    "time": ["00:00:00", "23:59:59.999999", "24:00:00"],
    "timestamp": ["1969-12-31 23:59:59.999999", "0044-03-15 12:00:00 BC", "12345-01-01 01:02:03"],
    "timestamptz": ["2027-03-28 02:30:00+05:45", "1800-01-01 00:00:00+00", "0005-02-29 00:00Z BC"],
    "timetz": ["01:02:03+04"],
    "interval": ["1 year -2 days 00:00:03.5"],
    "inet": ["10.0.0.1/8"],
    "int4range": ["[1,5)", "empty"],
    "box": ["(1,1),(0,0)"],
    "bit(3)": ["101"],
    "mood": ["sad"],
    "price": ["12.30"],
    "pair": ['(1,"a b")', "(,)"],
}
IN_LAKE = {
    "int2": pa.int16(),
    "float4": pa.float32(),
    "numeric(9,2)": pa.decimal128(9, 2),
    "numeric(3,-2)": pa.decimal128(5, 0),
    "numeric": pa.string(),
    "bytea": pa.binary(),
    "uuid": pa.uuid(),
    "jsonb": pa.json_(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "mood": pa.string(),
    "price": pa.decimal128(6, 2),
}


def test_values_are_exact_whatever_the_sources_settings(mirror):
    for setting in [
        "TimeZone = 'Asia/Kathmandu'",
        "DateStyle = 'SQL, DMY'",
        "IntervalStyle = sql_standard",
        "extra_float_digits = -3",
        "bytea_output = escape",
    ]:
        mirror.sql(f"ALTER DATABASE {mirror.name} SET {setting}")
    mirror.sql(
        "CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE pair AS (a int, b text);"
        "CREATE DOMAIN amount AS numeric(6,2); CREATE DOMAIN price AS amount;"
        "CREATE DOMAIN prices AS price[]"
    )
    columns = ", ".join(f'"{t}" {t}, "{t}s" {t}[]' for t in VALUES)
    mirror.sql(f"CREATE TABLE t ({columns}, prices2 prices, grid int[][])")
    mirror.sql("ALTER TABLE t REPLICA IDENTITY FULL")

    def insert():
        mirror.sql("INSERT INTO t (prices2, grid) VALUES ('{1.5}', '{{1},{2}}')")
        for kind, values in VALUES.items():
            for value in values:
                cell = f"$${value}$$::{kind}"
                rows = f"({cell}, ARRAY[{cell}, NULL, {cell}]), (NULL, '{{}}')"
                mirror.sql(f'INSERT INTO t ("{kind}", "{kind}s") VALUES {rows}')

    insert()
    mirror.catch_up()
    insert()
    assert not copies(mirror.catch_up())
    # With no key, each of these rows is found by its values.
    mirror.sql("DELETE FROM t WHERE ctid IN (SELECT min(ctid) FROM t GROUP BY t::text)")
    assert not copies(mirror.catch_up())

    schema = mirror.table("t").scan().to_arrow().schema
    assert {kind: schema.field(kind).type for kind in IN_LAKE} == IN_LAKE
    assert schema.field("prices2").type.value_type == pa.decimal128(6, 2)
    assert schema.field("timestamps").type.value_type == pa.timestamp("us")


@pytest.mark.parametrize(
    "kind, good, bad",
    [
        ("numeric(9,2)", "1.5", "NaN"),
        ("timestamptz", "2027-01-01", "infinity"),
        ("date", "2027-01-01", "-infinity"),
        ("timestamp", "2027-01-01", "294276-01-01 00:00:00"),
        ("int[]", "{1}", "{{1},{2}}"),
        ("int[]", "{1}", "[0:0]={1}"),
    ],
)
def test_a_value_that_the_lake_cannot_hold_stops_the_mirror(mirror, kind, good, bad):
    mirror.sql(f"CREATE TABLE t (id int PRIMARY KEY, v {kind}); INSERT INTO t VALUES (1, '{good}')")
    mirror.catch_up()
    xid = mirror.sql.value(
        f"INSERT INTO t VALUES (2, '{good}'), (3, '{bad}'); SELECT txid_current()"
    )
    said = mirror.once(status=1)
    assert bad in said and f"transaction {xid}" in said and "--as-text 'public.t.v'" in said
    assert mirror.table("t").scan().to_arrow()["id"].to_pylist() == [1]
    mirror.catch_up("--as-text", "public.t.v")


def test_such_rows_can_be_quarantined(mirror):
    mirror.flags += ["--quarantine", f"bad.{mirror.name}"]
    mirror.sql("CREATE TABLE t (id int, v date); ALTER TABLE t REPLICA IDENTITY FULL")
    mirror.sql("INSERT INTO t VALUES (1, 'infinity'), (2, '2027-01-01')")
    mirror.once()
    mirror.sql("INSERT INTO t VALUES (3, '-infinity'); UPDATE t SET v = '2000-01-01' WHERE id <> 2")
    mirror.catch_up()
    records = mirror.lake.table(f"bad.{mirror.name}").scan().to_arrow()["record"].to_pylist()
    assert sorted(tuple(json.loads(record).values()) for record in records) == (
        2 * [("1", "infinity")] + 2 * [("3", "-infinity")]
    )


IDENTITIES = {
    "default": "ALTER TABLE t ADD PRIMARY KEY (id)",
    "full": "ALTER TABLE t ADD PRIMARY KEY (id), REPLICA IDENTITY FULL",
    "index": "CREATE UNIQUE INDEX i ON t (id) INCLUDE (n);"
    " ALTER TABLE t ADD PRIMARY KEY (id, n), REPLICA IDENTITY USING INDEX i",
    "keyless": "ALTER TABLE t REPLICA IDENTITY FULL",
    "float key": "ALTER TABLE t ALTER id TYPE float8, ADD PRIMARY KEY (id)",
}


@pytest.mark.parametrize("identity", IDENTITIES)
def test_changes_keep_the_large_values_that_they_leave_out(mirror, identity):
    mirror.sql(f"CREATE TABLE t (id int NOT NULL, n int, large text); {IDENTITIES[identity]}")
    mirror.sql(f"INSERT INTO t SELECT i, 0, i || {LARGE} FROM generate_series(1, 6) i")
    mirror.catch_up()
    for changes in [
        f"INSERT INTO t VALUES (7, 0, {LARGE}); UPDATE t SET n = n + 1",
        "UPDATE t SET id = -id; UPDATE t SET id = 8 + id; UPDATE t SET large = NULL WHERE id = 2",
        f"DELETE FROM t WHERE id < 3; INSERT INTO t VALUES (1, 0, {LARGE});"
        " UPDATE t SET id = 2 WHERE id = 1; UPDATE t SET id = 1, n = 9 WHERE id = 3",
        f"INSERT INTO t VALUES (20, 0, 'a'); TRUNCATE t; INSERT INTO t VALUES (4, 0, {LARGE});"
        " UPDATE t SET id = 5",
        "TRUNCATE t",
    ]:
        mirror.sql(changes)
        assert not copies(mirror.catch_up())


def test_a_key_can_be_stored_out_of_line(mirror):
    mirror.sql(
        "CREATE TABLE t (id text PRIMARY KEY, n int); ALTER TABLE t ALTER id SET STORAGE EXTERNAL"
    )
    mirror.catch_up()
    mirror.sql(f"INSERT INTO t VALUES (left({LARGE}, 2400), 1); UPDATE t SET n = 2")
    mirror.catch_up()


def test_rows_without_a_key_are_counted(mirror):
    mirror.sql(
        "CREATE TABLE twins (a int, b text); CREATE TABLE shifted (id int PRIMARY KEY DEFERRABLE);"
        "INSERT INTO twins SELECT i % 2 FROM generate_series(1, 8) i;"
        "INSERT INTO shifted SELECT generate_series(1, 5)"
    )
    assert "Gave public.twins REPLICA IDENTITY FULL" in mirror.catch_up("--full-identity")
    mirror.sql(
        "DELETE FROM twins WHERE ctid = '(0,1)'; UPDATE twins SET b = '' WHERE ctid = '(0,2)';"
        "INSERT INTO twins VALUES (1), (1); UPDATE shifted SET id = id + 1"
    )
    assert not copies(mirror.catch_up())


def test_tables_with_no_identity_stay_writable_and_are_copied_when_they_change(mirror):
    mirror.sql(
        "CREATE TABLE bare (id int); CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE);"
        "CREATE TABLE nothing (id int PRIMARY KEY); ALTER TABLE nothing REPLICA IDENTITY NOTHING;"
        "CREATE TABLE derived (id int, twice int GENERATED ALWAYS AS (id * 2) STORED PRIMARY KEY);"
        "CREATE TABLE parted (id int) PARTITION BY LIST (id);"
        "CREATE TABLE leaf PARTITION OF parted DEFAULT"
    )
    tables = ["bare", "deferred", "nothing", "derived", "parted"]
    said = mirror.catch_up()
    assert "public.bare has no replica identity" in said and "generated columns: twice" in said
    mirror.sql(";".join(f"INSERT INTO {t} VALUES (1), (2), (3)" for t in tables))
    assert not copies(mirror.catch_up())
    mirror.start()
    mirror.sql(";".join(f"DELETE FROM {t} WHERE id = 1; UPDATE {t} SET id = -id" for t in tables))
    mirror.sql("SELECT pg_stat_force_next_flush()")
    mirror.catch_up()
    assert mirror.sql("SELECT relname FROM pg_class WHERE relreplident = 'f'") == []


# The statement, whether the table must be copied, and whether the lake's table must be replaced.
SCHEMA_CHANGES = [
    ("ALTER TABLE t ADD e int", False, False),
    (
        "ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b",
        False,
        False,
    ),
    ("ALTER TABLE t DROP e", False, False),
    ("ALTER TABLE t ALTER d TYPE numeric(12,2), ALTER c TYPE text", False, False),
    ("ALTER TYPE mood ADD VALUE 'glad' BEFORE 'sad'", False, False),
    ("VACUUM FULL t", False, False),
    ("ALTER TABLE t REPLICA IDENTITY FULL", False, False),
    ("ALTER TABLE t ADD f text DEFAULT 'old'; ALTER TABLE t ALTER f DROP DEFAULT", True, False),
    ("ALTER TABLE t ADD g serial", True, False),
    ("ALTER TABLE t ALTER id TYPE int8", True, False),
    ("ALTER TABLE t ALTER b TYPE int USING b * 100", True, False),
    ("ALTER TABLE t ALTER b TYPE text", True, False),
    ("ALTER TABLE t DROP f; ALTER TABLE t ADD f text", True, False),
    ("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", True, False),
    ("ALTER TABLE t ALTER twice DROP EXPRESSION", True, False),
    ("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (g)", True, True),
    ("ALTER TABLE t DROP CONSTRAINT t_pkey", True, True),
    ("ALTER TABLE t REPLICA IDENTITY DEFAULT, ADD PRIMARY KEY (id)", True, True),
]


@pytest.mark.parametrize("live", [False, True])
def test_schema_changes_follow_by_the_cheapest_way_that_is_right(mirror, live):
    mirror.sql(
        "CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE t (id serial PRIMARY KEY, a int DEFAULT 1,"
        " b int DEFAULT 2, c varchar(3) DEFAULT 'c', d numeric(9,2) DEFAULT 0,"
        " m mood[] DEFAULT '{sad}', twice int GENERATED ALWAYS AS (2) STORED)"
    )
    mirror.catch_up()
    if live:
        mirror.start()
    for change, is_copied, is_replaced in SCHEMA_CHANGES:
        table_id, known = mirror.table("t").id, len(mirror.log())
        mirror.sql("INSERT INTO t DEFAULT VALUES")
        mirror.sql(change)
        mirror.sql("INSERT INTO t DEFAULT VALUES; UPDATE t SET d = d + 1 WHERE id % 2 = 0")
        said = mirror.catch_up()[known:]
        assert (bool(copies(said)), mirror.table("t").id != table_id) == (is_copied, is_replaced), (
            change
        )


def test_a_column_never_shows_without_its_values(mirror):
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY, a int); INSERT INTO t VALUES (1, 2)")
    mirror.catch_up()
    table = mirror.table("t")
    version = table.version
    mirror.sql("ALTER TABLE t ADD b int DEFAULT 3, ALTER a TYPE text")
    mirror.catch_up()
    assert table.version == version + 1


def test_changes_under_a_shape_that_has_come_and_gone_are_not_trusted(mirror):
    mirror.sql(
        "CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL); INSERT INTO t VALUES (1, 1), (2, 2)"
    )
    mirror.catch_up()
    mirror.sql(
        "CREATE UNIQUE INDEX i ON t (a); ALTER TABLE t REPLICA IDENTITY USING INDEX i;"
        "UPDATE t SET id = 3 WHERE id = 1; ALTER TABLE t REPLICA IDENTITY DEFAULT"
    )
    assert copies(mirror.catch_up()) == ["public.t"]


def test_tables_come_go_and_change_names(mirror):
    mirror.start()
    mirror.sql("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b AS SELECT 1 AS n")
    mirror.catch_up()
    ids = mirror.table("a").id, mirror.table("b").id
    mirror.sql("ALTER TABLE a RENAME TO x; ALTER TABLE b RENAME TO a; ALTER TABLE x RENAME TO b")
    mirror.catch_up()
    assert (mirror.table("b").id, mirror.table("a").id) == ids
    mirror.sql(
        "DROP TABLE a; CREATE TABLE a AS SELECT 'new' AS s; CREATE TABLE heir () INHERITS (b)"
    )
    mirror.sql("INSERT INTO heir VALUES (1); INSERT INTO b VALUES (2)")
    mirror.catch_up()
    mirror.sql("DROP TABLE a; ALTER TABLE b ADD idle int")
    mirror.catch_up()
    mirror.stop()
    assert not [space for space in mirror.lake.namespaces() if mirror.name in space["name"][1:]]


def test_a_new_table_has_the_rows_of_a_transaction_that_was_open_when_it_was_found(mirror):
    mirror.sql("CREATE TABLE other (id int PRIMARY KEY)")
    mirror.catch_up()
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY)")
    writer = Connection(mirror.url)
    writer("BEGIN; INSERT INTO t VALUES (1)")
    mirror.start()
    eventually(lambda: "Waiting for the source's open transactions" in mirror.log())
    writer("INSERT INTO t VALUES (2); COMMIT")
    mirror.catch_up()

    # Once it is running, such a transaction holds up only the new table.
    writer("BEGIN; INSERT INTO t VALUES (3)")
    mirror.sql("CREATE TABLE later (id int PRIMARY KEY); INSERT INTO other VALUES (1)")
    eventually(lambda: len(mirror.table("other").scan().to_arrow()) == 1)
    writer("COMMIT")
    mirror.catch_up()


def test_a_partitioned_table_is_one_table(mirror):
    mirror.sql(
        "CREATE TABLE t (id int PRIMARY KEY, large text) PARTITION BY RANGE (id);"
        "CREATE TABLE low (large text, id int PRIMARY KEY); ALTER TABLE low REPLICA IDENTITY FULL;"
        "ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10);"
        "CREATE TABLE mid PARTITION OF t FOR VALUES FROM (10) TO (20) PARTITION BY HASH (id);"
        "CREATE TABLE deep PARTITION OF mid FOR VALUES WITH (MODULUS 1, REMAINDER 0);"
        f"INSERT INTO t SELECT i, i || {LARGE} FROM generate_series(5, 14) i"
    )
    brief = "CREATE TABLE brief PARTITION OF t FOR VALUES FROM (90) TO (99)"
    mirror.catch_up()
    for change, is_copied in [
        (
            "UPDATE t SET id = id + 10 WHERE id < 10 AND id > 6; UPDATE t SET id = 1 WHERE id = 5",
            False,
        ),
        ("CREATE TABLE high PARTITION OF t FOR VALUES FROM (20) TO (30)", False),
        ("INSERT INTO t VALUES (21, 'a'); DELETE FROM t WHERE id = 10", False),
        ("ALTER TABLE t ADD n int DEFAULT 1", True),
        ("TRUNCATE high", True),
        ("ALTER TABLE t DETACH PARTITION low", True),
        ("ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10)", True),
        (f"{brief}; INSERT INTO t VALUES (90); DROP TABLE brief", True),
    ]:
        mirror.sql(change)
        assert ("public.t" in copies(mirror.catch_up())) == is_copied, change


def test_an_update_moves_a_row_between_the_lakes_partitions(mirror):
    mirror.flags += ["--partition-by", "t=region"]
    mirror.sql(
        "CREATE TABLE t (id int PRIMARY KEY, region text); ALTER TABLE t REPLICA IDENTITY FULL;"
        "INSERT INTO t VALUES (1, 'north'), (2, 'north')"
    )
    mirror.catch_up()
    version = mirror.table("t").version
    mirror.sql("UPDATE t SET region = 'south' WHERE id = 1")
    mirror.catch_up()
    assert mirror.table("t").version == version + 1
    assert len({file["partition"] for file in mirror.table("t").files()}) == 2


def test_a_table_that_loses_its_key_can_be_updated_again(mirror):
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    mirror.catch_up()
    mirror.sql("ALTER TABLE t DROP CONSTRAINT t_pkey")
    mirror.catch_up()
    mirror.sql("UPDATE t SET id = 2; SELECT pg_stat_force_next_flush()")
    mirror.catch_up()


def test_odd_names_are_only_names(mirror):
    mirror.flags = []
    mirror.sql(
        'CREATE SCHEMA "s.1"; CREATE TABLE "s.1"."a\'; ""b"" %s\n" ("x y" int PRIMARY KEY,'
        ' "A" int, "a" int, _change text, "é""\t" int, "p.q" int)'
    )
    mirror.once()
    table = '"s.1"."a\'; ""b"" %s\n"'
    mirror.sql(f"INSERT INTO {table} VALUES (1, 2, 3, 'delete', 5, 6)")
    mirror.sql(f'ALTER TABLE {table} RENAME "p.q" TO "_version"')
    mirror.once()
    (name,) = [table["name"] for table in mirror.lake.tables() if "%s" in table["name"]]
    (row,) = mirror.lake.table(name).scan().to_arrow().to_pylist()
    assert list(row.values()) == [1, 2, 3, "delete", 5, 6]
    assert list(row)[:3] == ["x y", "A", "a_3"]


def test_patterns_choose_tables(mirror):
    mirror.sql(
        "CREATE SCHEMA audit; CREATE TABLE audit.log (id int); CREATE TABLE a1 (id int);"
        "CREATE TABLE a2 (id int); CREATE TABLE b (id int); CREATE UNLOGGED TABLE a3 (id int)"
    )
    assert "no table of the source" in mirror.once("--include", "c*", status=1)
    said = mirror.once("--include", "a?", "--include", "audit.*", "--exclude", "public.a2")
    assert mirror.names() == ["a1", "log"] and "public.a3 is left out" in said
    assert "no longer mirrored" in mirror.once("--include", "a[12]")
    assert mirror.names() == ["a1", "a2", "log"]
    assert mirror.sql("SELECT tablename FROM pg_publication_tables ORDER BY 1") == [
        ("a1",),
        ("a2",),
    ]


def test_a_table_that_is_damaged_in_the_lake_is_copied_again(mirror):
    mirror.sql(
        "CREATE TABLE a (id int PRIMARY KEY, n int); INSERT INTO a VALUES (1, 2);"
        "CREATE TABLE b AS TABLE a"
    )
    mirror.catch_up()
    mirror.table("a").drop_column("n")
    mirror.lake.drop_table(f"{mirror.name}.b")
    mirror.catch_up()
