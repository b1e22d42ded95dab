"""Commits over TLS by a user with a grant, beside an administrator's in plaintext on loopback."""

import os
from types import SimpleNamespace

from bench_catalog import WRITERS, by_turns, load, new_table, output_of
from tarn_daemon import BUILD, Daemon, tls_flags


def as_writer(daemon):
    """The daemon as a user sees it who may only write in the default namespace."""

    def tarn(*arguments):
        return output_of(BUILD / "bin/tarn", *arguments, env=os.environ | daemon.env)

    tarn("user", "add", "loader")
    tarn("grant", "write", "namespace", "default", "loader")
    token = tarn("token", "create", "loader").strip()
    return SimpleNamespace(daemon=SimpleNamespace(env=daemon.env | {"TARN_TOKEN": token}))


def commit_way(bench, side, writers, commits):
    return lambda: load(side, "commit", new_table(bench), writers, bench.scaled(commits))


def run(bench):
    plain = bench.daemon
    flags = ["--postgres", plain.postgres_url, *tls_flags(bench.directory())]
    with Daemon(*flags) as daemon:
        secure = as_writer(daemon)
        for writers, commits in [(WRITERS, 50_000), (1, 10_000)]:
            ways = [commit_way(bench, side, writers, commits) for side in (secure, bench)]
            with_tls, without = by_turns(max, "per_second", *ways)
            work = f"commits with TLS and a grant, {writers} at once"
            bench.compare(work, with_tls, "plaintext", without, 0.8, "/s", more_is_better=True)
