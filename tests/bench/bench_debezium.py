"""`tarn ingest debezium` beside a Python loop over json.loads that writes Arrow to a table."""

import base64
import json
import random
from decimal import Decimal

import pyarrow as pa
from bench_files import tarn
from checks import assert_same_rows
from harness import timed

EVENTS = 2_000_000
BATCH_EVENTS = 200_000
SOURCE_FIELDS = {
    "version": "string",
    "connector": "string",
    "name": "string",
    "ts_ms": "int64",
    "snapshot": "string",
    "db": "string",
    "sequence": "string",
    "schema": "string",
    "table": "string",
    "txId": "int64",
    "lsn": "int64",
    "xmin": "int64",
}
DECIMAL = {
    "name": "org.apache.kafka.connect.data.Decimal",
    "parameters": {"scale": "2", "connect.decimal.precision": "12"},
}
# Each column in Kafka Connect, and in Arrow with and without that schema.
COLUMNS = {
    "id": ({"type": "int64"}, pa.int64(), pa.int64()),
    "customer": ({"type": "int32"}, pa.int32(), pa.int64()),
    "email": ({"type": "string"}, pa.string(), pa.string()),
    "status": ({"type": "string"}, pa.string(), pa.string()),
    "total": ({"type": "bytes", **DECIMAL}, pa.decimal128(12, 2), pa.string()),
    "weight": ({"type": "double"}, pa.float64(), pa.float64()),
    "gift": ({"type": "boolean"}, pa.bool_(), pa.bool_()),
    "placed": (
        {"type": "int64", "name": "io.debezium.time.MicroTimestamp"},
        pa.timestamp("us"),
        pa.int64(),
    ),
}


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def envelope_schema():
    def struct(name, fields):
        members = [{**schema, "optional": True, "field": field} for field, schema in fields.items()]
        return {"type": "struct", "fields": members, "optional": True, "name": name}

    row = struct("shop.public.orders.Value", {name: types[0] for name, types in COLUMNS.items()})
    source = {name: {"type": kind} for name, kind in SOURCE_FIELDS.items()}
    parts = {
        "before": row,
        "after": row,
        "source": struct("io.debezium.connector.postgresql.Source", source),
        "op": {"type": "string"},
        "ts_ms": {"type": "int64"},
    }
    return struct("shop.public.orders.Envelope", parts)


def events(count):
    """Of PostgreSQL with its default replica identity: 60% inserts, 35% updates, 5% deletes."""
    dice = random.Random(1)
    last_id = 0
    for number in range(count):
        op = dice.choices("cud", (60, 35, 5))[0] if last_id else "c"
        last_id += op == "c"
        customer = dice.randrange(1_000_000)
        row = {
            "id": last_id if op == "c" else dice.randint(1, last_id),
            "customer": customer,
            "email": f"customer{customer}@example.com",
            "status": dice.choice(["new", "paid", "packed", "shipped"]),
            "total": base64.b64encode(dice.randrange(1 << 23).to_bytes(3)).decode(),
            "weight": dice.randrange(1, 100_000) / 1000 + 0.0005,
            "gift": dice.random() < 0.1,
            "placed": 1_790_000_000_000_000 + number * 1379,
        }
        time_ms, lsn = 1_790_000_000_000 + number, 500_000_000 + number * 200
        source = ["2.7.0.Final", "postgresql", "shop", time_ms, "false", "shop"]
        source += [compact([str(lsn - 48), str(lsn)]), "public", "orders", 900 + number, lsn, None]
        yield {
            "before": dict.fromkeys(row) | {"id": row["id"]} if op == "d" else None,
            "after": None if op == "d" else row,
            "source": dict(zip(SOURCE_FIELDS, source, strict=True)),
            "op": op,
            "ts_ms": time_ms + 300,
        }


def python_loop(table, path, schema, has_schemas):
    def write(rows):
        if has_schemas:
            for row in rows:
                if total := row["total"]:
                    unscaled = int.from_bytes(base64.b64decode(total), signed=True)
                    row["total"] = Decimal(unscaled).scaleb(-2)
        table.write(pa.Table.from_pylist(rows, schema.append(pa.field("_change", pa.string()))))

    rows = []
    with path.open() as lines:
        for line in lines:
            event = json.loads(line)
            if has_schemas:
                event = event["payload"]
            if event["op"] == "d":
                event["before"]["_change"] = "delete"
            rows.append(event["after"] or event["before"])
            if len(rows) == BATCH_EVENTS:
                write(rows)
                rows = []
    write(rows)


def measure(bench, path, has_schemas):
    schema = pa.schema((name, types[1 if has_schemas else 2]) for name, types in COLUMNS.items())
    ours, theirs = [], []
    for attempt in range(bench.repeats):
        space = f"{path.stem}{attempt}"
        ours.append(tarn(bench, "ingest", "debezium", path, "--key", "id", "--namespace", space)[0])
        table = bench.new_table(schema, key=["id"])
        theirs.append(timed(lambda table=table: python_loop(table, path, schema, has_schemas))[0])
    got = bench.lake.table(f"{space}.orders").scan().to_polars()
    assert_same_rows(got, table.scan().to_polars())
    work = f"{path.stat().st_size / 1e6:,.0f} MB of events {path.stem} schemas"
    bench.compare(work, min(ours), "Python loop", min(theirs), 5)


def run(bench):
    directory = bench.directory()
    bare, wrapped = directory / "without.jsonl", directory / "with.jsonl"
    with bare.open("w") as out:
        out.writelines(compact(event) + "\n" for event in events(bench.scaled(EVENTS)))
    measure(bench, bare, has_schemas=False)

    opening = f'{{"schema":{compact(envelope_schema())},"payload":'
    with bare.open() as lines, wrapped.open("w") as out:
        for _, line in zip(range(bench.scaled(EVENTS // 2)), lines, strict=False):
            out.write(f"{opening}{line.rstrip()}}}\n")
    measure(bench, wrapped, has_schemas=True)
