"""Eight Python processes that append one-row files to one table, beside delta-rs 0.18.2."""

import contextlib
import os
import subprocess
import sys
import time

import appender
from tarn_daemon import CACHE

PROCESSES = 8
COMMITS_EACH = 500
DELTA_COMMITS_EACH = 25  # it slows as its log grows, so a short run is its best


def commits_per_second(command, count, env, exact=True):
    """Unless `exact`, a call that failed may have landed, and then counts."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": env}
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(subprocess.Popen([*command, str(count)], **pipes))
            for _ in range(PROCESSES)
        ]
        assert all(worker.stdout.readline() == "ready\n" for worker in workers)
        start = time.perf_counter()
        for worker in workers:
            print(file=worker.stdin, flush=True)
        landed = sum(int(worker.stdout.readline()) for worker in workers)
        seconds = time.perf_counter() - start
    stored = int(subprocess.check_output([*command, "0"], env=env))
    assert stored == landed if exact else stored >= landed
    return stored / seconds


def in_tarn(bench):
    command = [sys.executable, appender.__file__, "tarn", bench.new_table(appender.ROW).name]
    return commits_per_second(command, bench.scaled(COMMITS_EACH), os.environ | bench.daemon.env)


def in_delta(bench):
    command = [CACHE / "delta/bin/python", appender.__file__, "delta", bench.directory()]
    subprocess.run([*command, "create"], check=True)
    return commits_per_second(command, DELTA_COMMITS_EACH, os.environ, exact=False)


def run(bench):
    ours, theirs = (
        max(engine(bench) for _ in range(bench.repeats)) for engine in (in_tarn, in_delta)
    )
    work = f"{PROCESSES} Python processes, one-row appends"
    bench.compare(work, ours, "delta-rs", theirs, 20, unit="commits/s", more_is_better=True)
