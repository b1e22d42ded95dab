"""Scans through Python beside the same in C, and the PyTorch dataset beside one on pyarrow."""

import json
import os
import subprocess
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import Timing, timed
from tarn_daemon import BUILD, CACHE

AT_MOST_5_PERCENT_MORE = 1 / 1.05
ROUND_SECONDS = 0.02
PEER_GROUP_BYTES = 16 << 20  # so that its window of 256 MiB mixes as many places as Tarn's least


def collect(table, where):
    return len(table.scan(where=where).to_arrow())


def stream(table, where):
    return sum(map(len, table.scan(where=where).batches()))


def compare_scans(bench, work, table, read, where=None):
    """They take turns, so that both see the same machine. Each opens, reads and frees."""
    command = [BUILD / "bench/scan_timer", table.name, read.__name__, *filter(None, [where])]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    rows = read(table, where)
    times = round(ROUND_SECONDS / timed(lambda: read(table, where))[0].seconds) or 1
    in_c, in_python = [], []
    with subprocess.Popen(command, env=os.environ | bench.daemon.env, **pipes) as timer:
        for _ in range(bench.repeats * (3 if times == 1 else 15)):
            print(times, file=timer.stdin, flush=True)
            seconds, cpu_seconds, counted = timer.stdout.readline().split()
            assert int(counted) == rows
            in_c.append(Timing(float(seconds), float(cpu_seconds)))
            in_python.append(timed(lambda: [read(table, where) for _ in range(times)])[0])
    bench.compare(work, min(in_python) / times, "C", min(in_c) / times, AT_MOST_5_PERCENT_MORE)


def scans(bench):
    for rows in bench.scaled(10_000_000), 100_000, 1000:
        data = datasets.contest(rows)
        table = bench.new_table(data.schema, key=["uuid"])
        table.write(data)
        for read in collect, stream:
            compare_scans(bench, f"{read.__name__} {rows:,} rows in Python", table, read)
        if rows == 100_000:
            where = f"uuid = '{data['uuid'][rows // 2]}'"
            compare_scans(bench, "look up one key in Python", table, collect, where)


def training_sets(bench):
    rng = np.random.default_rng(8)

    def labelled(rows, **columns):
        return pa.table({"id": np.arange(rows), "label": np.arange(rows) * 100 // rows, **columns})

    rows = bench.scaled(4_000_000)
    yield "features", 1024, labelled(rows, **{f"x{i}": rng.random(rows, "f4") for i in range(16)})
    rows = bench.scaled(300_000)
    vectors = pa.FixedSizeListArray.from_arrays(rng.standard_normal(rows * 384, "f4"), 384)
    yield "embeddings", 256, labelled(rows, vector=vectors)
    rows = bench.scaled(25_000)
    yield "images", 64, labelled(rows, image=[rng.bytes(20_000) for _ in range(rows)])


def loaders(bench):
    for name, batch_size, data in training_sets(bench):
        table = bench.new_table(data.schema)
        table.write(data)
        path = bench.directory() / "rows.parquet"
        group_rows = len(data) * PEER_GROUP_BYTES // data.nbytes
        pq.write_table(data, path, group_rows, compression="zstd", use_dictionary=["label"])
        script = Path(__file__).with_name("loaders.py")
        command = [CACHE / "ml/bin/python", script, table.name, path, batch_size, bench.repeats]
        output = subprocess.check_output([*map(str, command)], env=os.environ | bench.daemon.env)
        for workers, ours, theirs in json.loads(output):
            work = f"shuffled {name}, batches of {batch_size}, {workers} workers"
            bench.compare(work, ours, "pyarrow", theirs, 1, "rows/s", more_is_better=True)


def run(bench):
    scans(bench)
    loaders(bench)
