"""The `tarn` command and users' files, with DuckDB as the other reader and writer."""

import json
import os
import subprocess
import tempfile

import pyarrow as pa
import pytest
from minio_server import BUCKET
from tarn_daemon import BUILD, ROOT

OUI = "/usr/share/ieee-data/oui.csv"

SAMPLE = """
    SELECT i AS id, i * 1000003 % 97 = 0 AS flag, (i * 0.37 - 500)::DECIMAL(18, 2) AS price,
        sqrt(i) / 7e9 AS ratio, DATE '1999-12-25' + i::INTEGER AS day,
        TIMESTAMP '2024-02-28 23:00:00' + to_microseconds(i * 123456789) AS moment,
        lpad((i % 1000)::VARCHAR, 5, '0') AS zip,
        [NULL, 'a,b', 'say "hi"', E'two\\nlines', E'tab\\t;|', ' é 日本 ', '\\'][1 + i % 7] AS note
    FROM range(40000) t(i)
"""


def assert_same(duck, got, expected):
    for one, other in ((got, expected), (expected, got)):
        assert duck.sql(f"(FROM ({one}) EXCEPT ALL FROM ({other})) LIMIT 3").fetchall() == []


def test_the_merged_registry_equals_duckdbs(tarn, duck, name, tmp_path):
    duck.sql(f"CREATE TABLE registry AS FROM read_csv('{OUI}', all_varchar = true)")
    duck.sql(f"""
        CREATE TABLE loaded AS FROM registry
        QUALIFY row_number() OVER (PARTITION BY Assignment ORDER BY rowid DESC) = 1;
        COPY (SELECT Assignment, upper("Organization Name") AS "Organization Name" FROM loaded
              WHERE Assignment LIKE '%1') TO '{tmp_path}/names.csv';
        COPY (SELECT Assignment, NULL::VARCHAR AS "Organization Address" FROM loaded
              WHERE Assignment LIKE '0%') TO '{tmp_path}/addresses.jsonl'
    """)
    tarn("create", name, "--like", OUI, "--key", "Assignment")
    for path in (OUI, tmp_path / "names.csv", tmp_path / "addresses.jsonl"):
        tarn("write", name, path)
    tarn("read", name, "--version", 1, "-o", tmp_path / "first.parquet")
    tarn("read", name, "-o", tmp_path / "merged.csv")

    assert duck.sql("SELECT count(*) FROM loaded").fetchone() == (32527,)
    assert_same(duck, f"FROM '{tmp_path}/first.parquet'", "FROM loaded")
    merged = """
        SELECT Registry, Assignment,
            if(Assignment LIKE '%1', upper("Organization Name"), "Organization Name"),
            if(Assignment LIKE '0%', NULL, "Organization Address")
        FROM loaded
    """
    assert_same(duck, f"FROM read_csv('{tmp_path}/merged.csv', all_varchar = true)", merged)


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("a.csv", "FORMAT csv"),
        ("a.csv", "DELIMITER ';', FORCE_QUOTE *, DATEFORMAT '%d.%m.%Y'"),
        ("a.tsv.zst", "FORMAT csv, DELIMITER '\t'"),
        ("a.jsonl.gz", "FORMAT json"),
        ("a.json", "FORMAT json, ARRAY true"),
        ("a.parquet", "FORMAT parquet"),
    ],
)
def test_duckdbs_files_load_with_their_values(tarn, duck, name, tmp_path, file, options):
    duck.sql(f"COPY ({SAMPLE}) TO '{tmp_path / file}' ({options})")
    tarn("create", name, "--like", tmp_path / file)
    tarn("write", name, tmp_path / file)
    tarn("read", name, "-o", tmp_path / "out.parquet")

    got = f"FROM '{tmp_path}/out.parquet'"
    assert duck.sql(got).types == duck.sql(SAMPLE).types
    assert_same(duck, got, SAMPLE)


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "json"])
def test_duckdb_reads_what_tarn_exports(tarn, duck, lake, name, tmp_path, extension):
    is_json = extension.startswith("json")
    rows = f"SELECT *, [{{'n': id, 's': note}}] AS nested FROM ({SAMPLE})" if is_json else SAMPLE
    table = duck.sql(rows).to_arrow_table()
    lake.create_table(name, table.schema).write(table)
    path = tmp_path / f"out.{extension}"
    tarn("read", name, "-o", path)

    columns = dict(zip(table.column_names, map(str, duck.sql(rows).types), strict=True))
    reader = "read_json" if is_json else "read_csv"
    assert_same(duck, f"FROM {reader}('{path}', columns = {columns})", rows)
    if extension == "json":
        assert len(json.loads(path.read_text())) == len(table)


def test_text_files_go_to_and_from_s3(tarn, lake, name, minio, monkeypatch):
    for variable, value in minio.env().items():
        monkeypatch.setenv(variable, value)
    rows = pa.table({"n": range(20_000), "text": [f"{n:x>1000}" for n in range(20_000)]})
    table = lake.create_table(name, rows.schema)
    table.write(rows)
    folder = f"s3://{BUCKET}/{name} exports"
    for file in ("a.csv", "b/c.jsonl", "a.csv"):
        tarn("read", name, "-o", f"{folder}/{file}")
    tarn("write", name, folder, f"{folder}/a.csv", "--overwrite")
    tarn("write", name, f"{folder}/missing.csv", status=1)

    assert table.scan().to_arrow().sort_by("n") == pa.concat_tables([rows] * 3).sort_by("n")


def test_the_demo_shows_merged_rows_and_leaves_nothing():
    scratch = tempfile.mkdtemp()
    os.chmod(scratch, 0o711)
    env = os.environ | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}", "TMPDIR": scratch}
    output = subprocess.check_output([ROOT / "deploy/demo.sh"], env=env, text=True)

    assert any("Game Technology" in row and "Las Vegas" in row for row in output.splitlines())
    assert "32528 oui.jsonl" in output
    os.rmdir(scratch)
