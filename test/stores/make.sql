CREATE DATABASE kept;

CREATE TABLE kept.types (
  id UInt32, i8 Int8, i64 Int64, u128 UInt128, i256 Int256, f32 Float32, f64 Float64, flag Bool,
  money Decimal(18, 2), wide Decimal(38, 10), text String, code FixedString(2), kind LowCardinality(String),
  day Date, far Date32, at DateTime('Asia/Tokyo'), exact DateTime64(6, 'UTC'), colour Enum8('red' = 1, 'green' = 2),
  uuid UUID, v4 IPv4, v6 IPv6, maybe Nullable(Int32), tags Array(LowCardinality(String)), grid Array(Array(Nullable(UInt8))),
  pair Tuple(n UInt16, s String), labels Map(String, UInt64), items Nested(name String, price UInt32),
  fixed UInt8 DEFAULT 7, twice UInt64 MATERIALIZED id * 2, thrice UInt64 ALIAS id * 3,
  CONSTRAINT small CHECK id < 1000000,
  INDEX by_sum i8 + i64 TYPE minmax, INDEX by_code code TYPE set(8), INDEX by_uuid uuid TYPE bloom_filter,
  INDEX by_word text TYPE tokenbf_v1(256, 2, 0), INDEX by_gram text TYPE ngrambf_v1(3, 256, 2, 0),
  PROJECTION per_kind (SELECT kind, count(), sum(i64) GROUP BY kind), PROJECTION by_f64 (SELECT id, f64 ORDER BY f64)
) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 64 COMMENT 'a column of each type';

INSERT INTO kept.types (* EXCEPT fixed)
SELECT number AS n, toInt8(n % 200 - 100), toInt64(n) * -1000003, toUInt128(n) * 18446744073709551615, toInt256(n) - 150, n / 4, sqrt(n), n % 3 = 0,
  n / 4, toDecimal128(n, 10) / 7, concat('word', toString(n), ' of ', repeat('ü', n % 5)), ['de', 'jp'][n % 2 + 1], ['a', 'b', ''][n % 3 + 1],
  toDate('2024-02-01') + n, toDate32('1950-01-01') + n * 100, 1700000000 + n * 60, toDateTime64('2024-01-01 00:00:00.000001', 6, 'UTC') + n, ['red', 'green'][n % 2 + 1],
  toUUID(concat('00000000-0000-4000-8000-', leftPad(toString(n), 12, '0'))), toIPv4(toUInt32(167772160 + n)), toIPv6(concat('2001:db8::', toString(n))),
  if(n % 4 = 0, NULL, n), arrayMap(x -> toString(x), range(n % 4)), [[n % 256, NULL], []], (n, toString(n)), map('n', n), ['x', 'y'], [n, n + 1]
FROM numbers(300);

CREATE TABLE kept.daily (day Date, uid UInt64, guild UInt32, revenue Int64, note String, version UInt32, gone UInt8)
ENGINE = UniqueMergeTree(version, gone) PARTITION BY toYYYYMM(day) ORDER BY (guild, day) UNIQUE KEY (day, uid)
SETTINGS storage_policy = 'hot_and_cold';
CREATE TABLE kept.per_guild (guild UInt32, rows UInt64, revenue Int64) ENGINE = SummingMergeTree ORDER BY guild;
CREATE MATERIALIZED VIEW kept.per_guild_mv TO kept.per_guild MAINTAINED AS SELECT guild, count() AS rows, sum(revenue) AS revenue FROM kept.daily GROUP BY guild;
INSERT INTO kept.daily SELECT toDate('2024-01-29') + intDiv(number, 500) AS day, intHash64(number % 500), number % 5, number, 'first', 1, 0 FROM numbers(3000);
ALTER TABLE kept.daily MOVE PARTITION 202401 TO VOLUME 'cold';
INSERT INTO kept.daily SETTINGS insert_deduplication_token = 'corrections'
SELECT toDate('2024-01-30'), intHash64(number), 9, 1, 'corrected', 5, number % 10 = 0 FROM numbers(100);
DELETE FROM kept.daily WHERE revenue % 100 = 99;
UPDATE kept.daily SET note = 'updated' WHERE revenue = 2000;
CREATE TABLE kept.copy CLONE AS kept.daily;

CREATE TABLE kept.thinned ENGINE = MergeTree ORDER BY n AS SELECT number AS n FROM numbers(20000);
DELETE FROM kept.thinned WHERE n % 7 = 0;

CREATE TABLE kept.latest (k UInt8, v UInt8) ENGINE = ReplacingMergeTree(v) ORDER BY k;
INSERT INTO kept.latest VALUES (1, 2), (2, 1);
INSERT INTO kept.latest VALUES (1, 1), (2, 3);

CREATE TABLE kept.raw (k UInt8, n UInt32) ENGINE = Null;
CREATE MATERIALIZED VIEW kept.states ENGINE = AggregatingMergeTree ORDER BY k AS
SELECT k, uniqState(n) AS about, uniqExactState(n) AS exactly, quantileState(0.5)(n) AS middle, topKState(2)(intDiv(n * n, 6000)) AS top,
  avgState(n) AS mean, argMaxState(toString(n), n) AS last, groupArrayState(3)(n) AS first, maxSimpleState(n) AS most, groupBitmapState(n) AS bits
FROM kept.raw GROUP BY k;
INSERT INTO kept.raw SELECT number % 2, number FROM numbers(100);

CREATE TABLE kept.logs (ts DateTime('UTC')) ENGINE = MergeTree ORDER BY ts SETTINGS enable_dynamic_columns = 1, max_dynamic_columns = 5;
INSERT INTO kept.logs SELECT 1700000000 + number,
  concat('{"request":{"path":"/', toString(number % 3), '"},"ms":', toString(number), if(number = 7, ',"rare":true,"list":[{"a":1},{"a":2}]', ''), '}')
FROM numbers(100);
INSERT INTO kept.logs VALUES (1700000100, '{"ms":0.5,"fifth":"a column","sixth":"no column"}');

CREATE TABLE kept.altered (k UInt8, old String, dropped String, day Date) ENGINE = MergeTree ORDER BY k TTL day + INTERVAL 100 YEAR;
INSERT INTO kept.altered VALUES (1, '41', 'x', '2024-01-01');
ALTER TABLE kept.altered RENAME COLUMN old TO new, DROP COLUMN dropped, ADD COLUMN added UInt16 DEFAULT k + 1;
ALTER TABLE kept.altered MODIFY COLUMN new UInt32;

CREATE TABLE kept.dropped ENGINE = MergeTree ORDER BY n AS SELECT 42 AS n;
DROP TABLE kept.dropped;

CREATE FUNCTION kept_double AS x -> x * 2;
CREATE VIEW kept.doubled AS SELECT k, kept_double(v) AS v FROM kept.latest FINAL;
CREATE DICTIONARY kept.names (id UInt64, text String) PRIMARY KEY id SOURCE(CLICKHOUSE(DB 'kept' TABLE 'types')) LAYOUT(HASHED()) LIFETIME(0);

CREATE TABLE kept.loaded (n UInt8) ENGINE = MergeTree ORDER BY n;
CREATE PIPE kept.drops SETTINGS poll_interval = 1, still_seconds = 0 AS INSERT INTO kept.loaded SELECT * FROM file('*.csv');
CREATE TRIGGER kept.erase ON NATS 'kept.erase' AS DELETE FROM kept.daily WHERE uid = {uid:UInt64};

CREATE ROLE managers SETTINGS max_execution_time = 60;
GRANT SELECT ON kept.copy TO managers;
CREATE ROW POLICY own_guild ON kept.copy USING guild = 9 TO managers;
CREATE USER manager IDENTIFIED BY 'secret' DEFAULT ROLE managers;
