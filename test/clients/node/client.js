// @ts-check
// Drives a server with @clickhouse/client: node client.js URL PASSWORD
import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { ClickHouseLogLevel, createClient } from "@clickhouse/client";

/** @typedef {import("@clickhouse/client").ClickHouseClient} Client */

const [url, password] = process.argv.slice(2);
const awkward = 'it\'s "é" \\ \t\n';

/** @param {number} id */
const row = (id) => ({
  id,
  ratio: 0.25,
  yes: true,
  price: 12.3456,
  name: awkward,
  tag: "tag",
  maybe: null,
  day: "2025-03-25",
  moment: "2025-03-25 01:02:03.004",
  state: "off",
  uid: "00112233-4455-6677-8899-aabbccddeeff",
  ip: "10.0.0.1",
  list: [[1, -2], []],
  labels: { k: 7 },
  point: { x: 1, y: "a" },
});

/** @param {Client} client */
async function insertAndQuery(client) {
  await client.command({
    query: `CREATE OR REPLACE TABLE t (id UInt64, ratio Float64, yes Bool, price Decimal(18, 4), name String,
      tag LowCardinality(String), maybe Nullable(Int32), day Date, moment DateTime64(3), state Enum8('on' = 1, 'off' = 2),
      uid UUID, ip IPv4, list Array(Array(Int16)), labels Map(String, UInt8), point Tuple(x Int8, y String)) ORDER BY id;`,
  });
  const rows = Array.from({ length: 2000 }, (_, id) => row(id));
  const inserted = await client.insert({ table: "t", values: Readable.from(rows), format: "JSONEachRow" });
  assert.equal(inserted.summary?.written_rows, "2000");
  await client.insert({ table: "t", columns: ["id", "name"], values: [[5000, awkward]] });

  const found = await client.query({
    query: `SELECT * FROM {table:Identifier} WHERE id IN {ids:Array(UInt64)} AND name = {name:String}
      AND moment = {moment:DateTime64(3)} AND {nothing:Nullable(String)} IS NULL AND has({names:Array(String)}, name)`,
    query_params: {
      table: "t",
      ids: [1999],
      name: awkward,
      names: [awkward],
      moment: new Date("2025-03-25T01:02:03.004Z"),
      nothing: null,
    },
    format: "JSONEachRow",
  });
  assert.deepEqual(await found.json(), [row(1999)]);

  const counted = await (await client.query({ query: "SELECT count() FROM t;" })).json();
  assert.deepEqual([counted.meta, counted.data], [[{ name: "count()", type: "UInt64" }], [{ "count()": 2001 }]]);
}

/** @param {Client} client */
async function failures(client) {
  await assert.rejects(client.query({ query: "SELECT * FROM missing" }), { code: "60", type: "UNKNOWN_TABLE" });
  await assert.rejects(client.insert({ table: "t", values: [{ id: "x" }], format: "JSONEachRow" }), /id/);

  const query = "SELECT hex(MD5(toString(number))) AS h, throwIf(number = 90000, 'too far') AS f FROM numbers(100000)";
  let seen = 0;
  await assert.rejects(async () => {
    for await (const rows of (await client.query({ query, format: "JSONEachRow" })).stream()) {
      seen += rows.length;
    }
  }, /too far/);
  assert.ok(seen > 0, "the failure came before any row");
}

for (const compressed of [false, true]) {
  const client = createClient({
    url,
    password,
    compression: { request: compressed, response: compressed },
    log: { level: ClickHouseLogLevel.OFF },
  });
  assert.deepEqual(await client.ping(), { success: true });
  assert.deepEqual(await client.ping({ select: true }), { success: true });
  await insertAndQuery(client);
  await failures(client);
  await client.close();
}
