"""Commits over TLS by a user with a grant, beside an administrator's in plaintext on loopback."""

from types import SimpleNamespace

from bench_catalog import WRITERS, by_turns, load, new_table, new_writer, tarn_way
from tarn_daemon import Daemon, tls_flags


def secure_way(bench, daemon, token, writers, commits):
    through, count = SimpleNamespace(daemon=daemon), bench.scaled(commits)
    return lambda: load(through, "commit", new_table(bench), writers, count, token=token)


def run(bench):
    token = new_writer(bench)
    with Daemon("--postgres", bench.daemon.postgres_url, *tls_flags(bench.directory())) as daemon:
        for writers, commits in [(WRITERS, 50_000), (1, 10_000)]:
            secure, plain = by_turns(
                max,
                "per_second",
                secure_way(bench, daemon, token, writers, commits),
                tarn_way(bench, "commit", writers, commits),
            )
            work = f"commits with TLS and a grant, {writers} at once"
            bench.compare(work, secure, "plaintext", plain, 0.8, "/s", more_is_better=True)
