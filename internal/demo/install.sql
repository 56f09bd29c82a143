-- Each statement does nothing the second time, so an interrupted run is finished by the next.
-- Values come from hashes of the row number, and times count back from today.

-- A pipe with rollups: files -> raw -> downloads -> per_day and per_country.

CREATE TABLE IF NOT EXISTS demo.raw (at DateTime, project String, installer String, country String) ENGINE = Null;

CREATE TABLE IF NOT EXISTS demo.downloads (date Date, project LowCardinality(String), installer LowCardinality(String), country LowCardinality(String))
ENGINE = MergeTree ORDER BY (project, date) COMMENT 'A row for each download, loaded by the pipe arrivals';

CREATE TABLE IF NOT EXISTS demo.per_day (date Date, project String, downloads UInt64) ENGINE = SummingMergeTree ORDER BY (project, date);

CREATE TABLE IF NOT EXISTS demo.per_country (country String, downloads UInt64) ENGINE = SummingMergeTree ORDER BY country;

CREATE MATERIALIZED VIEW IF NOT EXISTS demo.clean TO demo.downloads AS
SELECT toDate(at) AS date, lower(project) AS project, installer, country FROM demo.raw;

CREATE MATERIALIZED VIEW IF NOT EXISTS demo.per_day_mv TO demo.per_day MAINTAINED AS
SELECT date, project, count() AS downloads FROM demo.downloads GROUP BY date, project;

CREATE MATERIALIZED VIEW IF NOT EXISTS demo.per_country_mv TO demo.per_country MAINTAINED AS
SELECT country, count() AS downloads FROM demo.downloads GROUP BY country;

INSERT INTO FUNCTION file('esker-demo/week-{_partition_id}.csv', CSVWithNames) PARTITION BY 8 - intDiv(dateDiff('day', at, today()) - 1, 7)
WITH 1 + intDiv(number, 1500) AS age, cityHash64(number, 1) % 1000 AS draw
SELECT toDateTime(today() - age) + cityHash64(number, 2) % 86400 AS at,
    multiIf(draw < 460 - 6 * age, 'Moraine', draw < 560 - 2 * age, 'Drumlin', draw < 850, 'Kettle', 'Tarn') AS project,
    ['pip', 'pip', 'uv', 'uv', 'poetry', 'mirror'][1 + cityHash64(number, 3) % 6] AS installer,
    ['US', 'DE', 'IN', 'JP', 'BR', 'FI', 'NZ'][1 + least(cityHash64(number, 4) % 7, cityHash64(number, 5) % 7)] AS country
FROM numbers(56 * 1500)
WHERE (toDayOfWeek(at) < 6 OR number % 4 != 0) AND (SELECT count() FROM system.pipes WHERE database = 'demo' AND name = 'arrivals') = 0
SETTINGS engine_file_truncate_on_insert = 1;

INSERT INTO FUNCTION file('esker-demo/{_partition_id}.csv', CSVWithNames) PARTITION BY project
SELECT 'last Tuesday' AS at, 'broken-on-purpose' AS project
WHERE (SELECT count() FROM system.pipes WHERE database = 'demo' AND name = 'arrivals') = 0
SETTINGS engine_file_truncate_on_insert = 1;

CREATE PIPE IF NOT EXISTS demo.arrivals SETTINGS poll_interval = 1, still_seconds = 1 AS
INSERT INTO demo.raw SELECT * FROM file('esker-demo/*.csv');

-- Rows that change: orders, some of which are then refunded.

CREATE TABLE IF NOT EXISTS demo.orders (
    id UInt64, placed DateTime, customer UInt32, region LowCardinality(String), status LowCardinality(String), amount Decimal(9, 2), version UInt32
) ENGINE = UniqueMergeTree(version) PARTITION BY toYYYYMM(placed) ORDER BY (region, placed) UNIQUE KEY id
TTL placed + INTERVAL 45 DAY TO VOLUME 'cold' SETTINGS storage_policy = 'hot_and_cold'
COMMENT 'One row for each id: an insert replaces the one before';

INSERT INTO demo.orders
SELECT number + 1, toDateTime(today() - 120) + toUInt32(120 * 86400 * pow(number / 100000, 0.7)), cityHash64(number, 1) % 20000,
    ['Americas', 'Europe', 'Asia', 'Oceania'][1 + least(cityHash64(number, 2) % 4, cityHash64(number, 3) % 4)],
    multiIf(number > 98000, 'placed', number > 92000, 'shipped', 'delivered'), (500 + cityHash64(number, 4) % 20000) / 100, 1
FROM numbers(100000) WHERE (SELECT count() FROM demo.orders) = 0;

INSERT INTO demo.orders
SELECT id, placed, customer, region, 'refunded', amount, 2 FROM demo.orders WHERE id % 13 = 0 AND id <= 92000 AND version = 1;

-- JSON logs: only the time is declared.

CREATE TABLE IF NOT EXISTS demo.logs (time DateTime) ENGINE = MergeTree ORDER BY time SETTINGS enable_dynamic_columns = 1
COMMENT 'Every JSON path becomes a column';

INSERT INTO demo.logs
WITH 1 + least(cityHash64(number, 1) % 5, cityHash64(number, 2) % 5) AS route, cityHash64(number, 3) % 100 < route AS failed
SELECT now() - 86400 + toUInt32(number * 86400 / 30000), concat(
    '{"level":"', if(failed, 'error', 'info'), '","request":{"method":"', if(route >= 3, 'POST', 'GET'),
    '","path":"', ['/', '/search', '/cart', '/login', '/checkout'][route], '"},"response":{"status":', if(failed, '503', '200'),
    ',"ms":', toString(5 + cityHash64(number, 4) % (route * route * 20)), '}',
    if(number % 3 = 0, concat(',"user":{"id":', toString(cityHash64(number, 5) % 20000), ',"roles":["customer"]}'), ''),
    if(failed, ',"error":{"kind":"timeout","retried":true}', ''), '}')
FROM numbers(30000) WHERE (SELECT count() FROM demo.logs) = 0;
