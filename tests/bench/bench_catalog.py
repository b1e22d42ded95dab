"""Commits and plans with no data, beside pgbench and psql on the daemon's own PostgreSQL."""

import json
import os
import re
import statistics
import subprocess
import urllib.request
import uuid
from pathlib import Path
from typing import NamedTuple

from tarn_daemon import BUILD

WRITERS = 32
ROUNDS = 3
FILL_FILES = 10_000

# LakeSoul's protocol: record the commit; then add the partition's next version, which lists the
# commits that make it up, and mark the commit done.
BASELINE_TABLES = """
DROP SCHEMA IF EXISTS direct CASCADE;
CREATE SCHEMA direct;
CREATE TABLE direct.commits (id bigint PRIMARY KEY, file text, size bigint, done boolean);
CREATE TABLE direct.versions (
    partition int, version int, commits bigint[], PRIMARY KEY (partition, version));
INSERT INTO direct.versions VALUES (1, 0, '{}');
"""
BASELINE_SCRIPT = r"""
\if :landed
\set id random(1, 4000000000000000000)
INSERT INTO direct.commits VALUES (:id, '0190a2d9-4e19-7d71-9190-5206522fd312-0.parquet', 1, false);
\endif
BEGIN;
{lock}
SELECT version FROM direct.versions WHERE partition = 1 ORDER BY version DESC LIMIT 1 \gset
WITH next AS (
    INSERT INTO direct.versions
    SELECT 1, version + 1,
        CASE WHEN cardinality(commits) < 100 THEN commits END || CAST(:id AS bigint)
    FROM direct.versions WHERE partition = 1 AND version = :version
    ON CONFLICT DO NOTHING RETURNING 1
) SELECT count(*) AS landed FROM next \gset
\if :landed
UPDATE direct.commits SET done = true WHERE id = :id;
\endif
COMMIT;
"""
BASELINE_LOCKS = {"optimistic": "", "queueing": "SELECT pg_advisory_xact_lock(1);"}


class Speed(NamedTuple):
    per_second: float
    median_seconds: float


def output_of(*command, **options):
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def psql(bench, sql):
    return output_of("psql", "-XAtq", bench.daemon.postgres_url, "-c", sql)


def direct(bench, writers, lock):
    directory = bench.directory()
    (directory / "script").write_text(BASELINE_SCRIPT.format(lock=lock))
    psql(bench, "SET client_min_messages = warning;" + BASELINE_TABLES)
    seconds = bench.scaled(3)
    flags = f"-n -M prepared -f script -D landed=1 -c {writers} -T {seconds} --log".split()
    output_of("pgbench", *flags, bench.daemon.postgres_url, cwd=directory)
    landed = int(psql(bench, "SELECT count(*) FROM direct.commits WHERE done"))
    log = next(directory.glob("pgbench_log.*")).read_text()
    median_us = statistics.median(int(line.split()[2]) for line in log.splitlines())
    return Speed(landed / seconds, median_us / 1e6)


def new_table(bench):
    fields = [{"name": name, "type": "int64"} for name in ("p", "v")]
    body = {"name": uuid.uuid4().hex, "fields": fields, "partitionBy": ["p"]}
    request = urllib.request.Request(
        f"{bench.daemon.url}/tarn.v1.Catalog/CreateTable",
        json.dumps(body).encode(),
        {"Authorization": f"Bearer {bench.daemon.token}", "Content-Type": "application/json"},
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)["table"]["id"]


def load_each(bench, *arguments, token=None):
    env = os.environ | bench.daemon.env | {"TARN_TOKEN": token or bench.daemon.token}
    figures = output_of(BUILD / "bench/catalog_load", *arguments, env=env)
    return [Speed(*map(float, line.split())) for line in figures.splitlines()]


def load(bench, *arguments, token=None):
    return load_each(bench, *arguments, token=token)[0]


def by_turns(best, measure, *ways):
    """The best figure for each way. They take turns, so that they meet the same noise."""
    rounds = [[getattr(way(), measure) for way in ways] for _ in range(ROUNDS)]
    return [best(figures) for figures in zip(*rounds, strict=True)]


def tarn_way(bench, mode, writers, commits, token=None):
    return lambda: load(bench, mode, new_table(bench), writers, bench.scaled(commits), token=token)


def direct_ways(bench, writers):
    return [lambda lock=lock: direct(bench, writers, lock) for lock in BASELINE_LOCKS.values()]


def commit_speed(bench):
    ways = [tarn_way(bench, mode, WRITERS, 50_000) for mode in ("commit", "prepare")]
    one_call, two_calls, *peers = by_turns(max, "per_second", *ways, *direct_ways(bench, WRITERS))
    for work, rate, target in [("one call", one_call, 5), ("Prepare and Commit", two_calls, 3)]:
        work = f"{WRITERS} writers on one partition, {work}"
        bench.compare(work, rate, "pgbench", max(peers), target, "/s", more_is_better=True)

    alone = tarn_way(bench, "commit", 1, 10_000)
    latency, *peers = by_turns(min, "median_seconds", alone, *direct_ways(bench, 1))
    bench.compare("1 writer, median commit", latency, "pgbench", min(peers), 1 / 1.5)


def new_writer(bench):
    """The token of a user who may write through a role."""
    return psql(
        bench,
        """SELECT tarn.add_role('loaders'); SELECT tarn.add_user('loader');
        SELECT tarn.assign_role('loaders', 'loader');
        SELECT tarn.grant_access('write', 'default', 'loaders');
        SELECT tarn.create_token('loader')""",
    ).strip()


def authorized_commits(bench):
    """The administrator's calls are not judged, so they stand for a daemon that checks nothing."""
    token = new_writer(bench)
    for work, mode in [("one call", "commit"), ("Prepare and Commit", "prepare")]:
        ways = [tarn_way(bench, mode, WRITERS, 50_000, who) for who in (token, None)]
        user, admin = by_turns(max, "per_second", *ways)
        work = f"{WRITERS} writers with a grant, {work}"
        bench.compare(work, user, "the administrator", admin, 0.8, "/s", more_is_better=True)

    ways = [tarn_way(bench, "commit", 1, 10_000, who) for who in (token, None)]
    user, admin = by_turns(min, "median_seconds", *ways)
    bench.compare("1 writer with a grant, median commit", user, "the administrator", admin, 0.8)


def memory(bench):
    load(bench, "commit", new_table(bench), 1000, 20_000)
    status = Path(f"/proc/{bench.daemon.pid}/status").read_text()
    peak_kib = int(re.search(r"VmHWM:\s*(\d+)", status)[1])
    bench.limit("daemon's peak memory, 1,000 writers", peak_kib * 1024 / 1e6, 100, "MB")


def long_history(bench):
    table, commits = new_table(bench), bench.scaled(1_000_000)
    load(bench, "commit", table, 128, commits)
    # The tables take one commit each by turns, so both meet the same checkpoints and vacuums.
    speeds = load_each(bench, "pair", table, new_table(bench), 12_000)
    old, new = (speed.median_seconds for speed in speeds)
    bench.compare(f"median commit after {commits:,}", old, "a new table", new, 1 / 1.2)


def filled_table(bench, files):
    """A table with about that many partitions of one file each, and the exact number."""
    table, each = new_table(bench), min(files, FILL_FILES)
    load(bench, "fill", table, each, files // each)
    return table, files // each * each


def plan_one_partition(bench):
    small, _ = filled_table(bench, 100)
    large, count = filled_table(bench, bench.scaled(1_000_000))
    among_many, among_few = by_turns(
        min,
        "median_seconds",
        lambda: load(bench, "plan", large, 1, 500, f"p = {count // 2}"),
        lambda: load(bench, "plan", small, 1, 500, "p = 50"),
    )
    bench.compare(f"plan one partition of {count:,}", among_many, "of 100", among_few, 1 / 2)


def plan_everything(bench):
    table, count = filled_table(bench, bench.scaled(200_000))
    copy = f"""COPY (
        SELECT partition, bucket, position, membership_id, added_version, row_count, size_bytes,
            bucket_count, key, key_lower, key_upper
        FROM tarn.membership WHERE table_id = {table} AND removed_version IS NULL) TO STDOUT"""

    def copy_rows():
        flags = ["-XAtq", "-o", os.devnull, "-c", r"\timing", "-c", copy]
        report = output_of("psql", *flags, bench.daemon.postgres_url)
        return Speed(0, float(re.search(r"([\d.]+) ms", report)[1]) / 1000)

    tarn, peer = by_turns(
        min, "median_seconds", lambda: load(bench, "plan", table, count, 1), copy_rows
    )
    bench.compare(f"plan all of {count:,} files", tarn, "psql COPY", peer, 1 / 3)


def run(bench):
    memory(bench)
    commit_speed(bench)
    authorized_commits(bench)
    plan_everything(bench)
    plan_one_partition(bench)
    long_history(bench)
