"""One of bench_appends' processes: appender.py ENGINE TABLE COUNT. It needs only its own engine.

It says "ready", waits for a line, appends one row COUNT times, and prints how many landed.
With a COUNT of 0 it prints the table's rows instead. For delta-rs, "create" makes the table.
"""

import sys

import pyarrow as pa

ROW = pa.table({"id": [1], "name": ["one"]})


def tarn(name):
    import tarnlake

    table = tarnlake.connect().table(name)
    return lambda: bool(table.write(ROW)), lambda: sum(file["rows"] for file in table.files())


def delta(path):
    from deltalake import DeltaTable, write_deltalake
    from deltalake.exceptions import CommitFailedError

    table = DeltaTable(path)

    def append():
        try:
            write_deltalake(table, ROW, mode="append", engine="rust")
        except (CommitFailedError, OSError):  # listing its log races with other writers
            return False
        return True

    return append, lambda: table.to_pyarrow_dataset().count_rows()


def main(engine, table, count):
    if count == "create":
        from deltalake import DeltaTable

        DeltaTable.create(table, ROW.schema)
        return
    append, count_rows = {"tarn": tarn, "delta": delta}[engine](table)
    if count == "0":
        print(count_rows())
        return
    print("ready", flush=True)
    sys.stdin.readline()
    print(sum(append() for _ in range(int(count))), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
