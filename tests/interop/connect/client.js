// A stock Connect client, generated from the contract. The argument is "binary" or "json".
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { Code, createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import { Catalog } from "./tarn/v1/catalog_pb.js";
import { Outcome } from "./tarn/v1/commits_pb.js";

const encoding = process.argv[2];

function connect(token) {
  const authorize = (next) => (request) => {
    request.header.set("Authorization", `Bearer ${token}`);
    return next(request);
  };
  const transport = createConnectTransport({
    baseUrl: process.env.TARN_URL,
    httpVersion: "1.1",
    useBinaryFormat: encoding === "binary",
    interceptors: [authorize],
  });
  return createClient(Catalog, transport);
}

function newCommitId() {
  const time = Date.now().toString(16).padStart(12, "0");
  const hex = `${time}7${randomBytes(2).toString("hex").slice(1)}80${randomBytes(7).toString("hex")}`;
  return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

const catalog = connect(process.env.TARN_TOKEN);
const definition = { name: `node.${encoding}`, fields: [{ name: "größe", type: "int64" }] };
const { table } = await catalog.createTable(definition);
assert.equal(table.definition.fields[0].name, "größe");

const feed = catalog.pull({ tableId: table.id, after: 0n, waitMs: 20000 });
const commitId = newCommitId();
const size = 2n ** 53n + 1n; // no double holds it
const files = [1, 2, 3].map((n) => ({ key: `${commitId}-${n}.parquet`, rows: 1n, size }));
await catalog.prepare({ commitId, partId: "a", tableId: table.id, files });
const manifest = { changes: [{ tableId: table.id, parts: [{ preparedId: "a" }] }] };
const committed = await catalog.commit({ commitId, manifest });
assert.equal(committed.results[0].version, 1n);
assert.deepEqual(await catalog.commit({ commitId, manifest }), committed);
assert.equal((await catalog.abort({ commitId })).outcome, Outcome.COMMITTED);
assert.equal((await feed).versions[0].commitId, commitId);

const planned = [];
let pageToken;
do {
  const page = await catalog.plan({ tableId: table.id, pageSize: 2, pageToken });
  planned.push(...page.files.map((file) => ({ key: file.key, rows: file.rows, size: file.size })));
  pageToken = page.nextPageToken;
} while (pageToken.length > 0);
assert.deepEqual(planned, files);

const empty = await catalog.plan({ tableId: table.id, at: { case: "version", value: 0n } });
assert.deepEqual(empty.files, []);

await assert.rejects(catalog.createTable(definition), { code: Code.AlreadyExists });
await assert.rejects(catalog.getTable({ name: "absent" }), { code: Code.NotFound, message: /absent/ });
await assert.rejects(connect("wrong").listTables({}), { code: Code.Unauthenticated });
