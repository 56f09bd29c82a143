CREATE TABLE users (uid UInt32, name String, team Nullable(String)) ENGINE = MergeTree ORDER BY uid

INSERT INTO users VALUES (1, 'ann', 'red'), (2, 'bob', NULL), (3, 'cy', 'blue')

SELECT name, oid FROM users INNER JOIN orders ON users.uid = orders.uid ORDER BY oid

SELECT u.name, o.oid, o.amount, o.day FROM users AS u LEFT OUTER JOIN orders AS o ON u.uid = o.uid ORDER BY u.name, o.oid

SELECT u.name, u.team, o.oid FROM users u RIGHT JOIN orders o ON u.uid = o.uid ORDER BY o.oid

SELECT u.uid, o.uid, oid FROM users u FULL JOIN orders o ON u.uid = o.uid ORDER BY oid

SELECT name, oid FROM users u FULL JOIN orders o ON u.uid = o.uid ORDER BY oid SETTINGS join_use_nulls = 1

SELECT name, count(oid) AS wrong, countIf(oid != 0) AS n, sum(amount) AS s FROM users LEFT JOIN orders USING (uid) GROUP BY name ORDER BY name

SELECT * FROM users JOIN orders USING uid ORDER BY oid

SELECT * FROM users u JOIN orders o ON u.uid = o.uid WHERE oid = 12

SELECT name, floor FROM users CROSS JOIN teams WHERE floor < 3 ORDER BY name, floor

SELECT name, oid FROM users, orders WHERE users.uid = orders.uid AND amount > 10 ORDER BY oid

SELECT name FROM users LEFT SEMI JOIN orders USING (uid) ORDER BY name

SELECT name FROM users LEFT ANTI JOIN orders USING (uid) ORDER BY name

SELECT oid FROM users u RIGHT ANTI JOIN orders o ON u.uid = o.uid ORDER BY oid

SELECT name, oid != 0 AS bought FROM users LEFT ANY JOIN orders USING (uid) ORDER BY name

SELECT oid, name FROM orders ANY LEFT JOIN users USING (uid) ORDER BY oid

SELECT uid, name FROM orders INNER ANY JOIN users USING (uid) ORDER BY uid

SELECT name, floor FROM users u JOIN teams t ON u.team IS NOT DISTINCT FROM t.team ORDER BY name

SELECT name, oid FROM users u LEFT JOIN orders o ON u.uid = o.uid AND o.amount > 50 ORDER BY name

SELECT name, oid FROM users u JOIN orders o ON u.uid = o.uid OR u.uid + 10 = o.oid ORDER BY name, oid

SELECT o.oid AS id, u.name AS who, t.floor AS fl FROM orders o JOIN users u ON o.uid = u.uid LEFT JOIN teams t ON u.team = t.team ORDER BY id

WITH spent AS (SELECT uid, sum(amount) AS total FROM orders GROUP BY uid)
  SELECT values.total AS total, all.name AS who FROM users AS all LEFT JOIN spent AS values ON all.uid = values.uid ORDER BY total DESC

SELECT n, name FROM (SELECT toInt64(number) - 1 AS n FROM numbers(4)) AS s GLOBAL LEFT JOIN users ON s.n = users.uid ORDER BY n

SELECT uid, day, tag FROM orders JOIN (SELECT toUInt32(1) AS uid, toDate('2024-01-05') AS day, 'hit' AS tag) AS s USING (uid, day)

SELECT oid, pct FROM orders o ASOF JOIN rates r ON o.uid = r.uid AND o.day >= r.day ORDER BY oid

SELECT oid, pct FROM orders o ASOF LEFT JOIN rates r ON o.uid = r.uid AND o.day < r.day ORDER BY oid

SELECT count() AS n, sum(b.v) AS s FROM (SELECT number % 5000 AS k FROM numbers(100000)) a JOIN (SELECT number % 2500 AS k, number AS v FROM numbers(5000)) b USING (k)

SELECT o.oid, u.name FROM orders o RIGHT SEMI JOIN users u ON o.uid = u.uid AND o.amount > 10 ORDER BY u.name

INSERT INTO cart VALUES (1, ['tea', 'jam'], [2, 1], {'via': 'app', 'geo': 'no'}), (2, [], [], {}), (3, ['tea'], [5], {'via': 'web'})

SELECT id, items FROM cart ARRAY JOIN items ORDER BY id, items

SELECT id, item, items FROM cart LEFT ARRAY JOIN items AS item ORDER BY id, item

SELECT item, sum(q) AS total FROM cart ARRAY JOIN items AS item, qty AS q WHERE q > 1 GROUP BY item ORDER BY item

SELECT c.id, title FROM cart AS c ARRAY JOIN items AS item JOIN (SELECT 'tea' AS code, 'Green tea' AS title) AS names ON names.code = item ORDER BY c.id

SELECT day, sum(n_in) AS n FROM s GROUP BY day ORDER BY day WITH FILL

SELECT day, sum(n_in) AS n FROM s WHERE region = 'eu' GROUP BY day ORDER BY day WITH FILL FROM toDate('2024-02-28') TO toDate('2024-03-06')

SELECT toDateTime(day) AS t, count() AS n FROM s WHERE day > '2024-03-01' GROUP BY t ORDER BY t WITH FILL STEP INTERVAL 12 HOUR

SELECT n_in FROM s ORDER BY n_in DESC WITH FILL STEP -1 LIMIT 6

SELECT day, sum(n_in) AS a, sum(n_out) AS b FROM s GROUP BY day ORDER BY day WITH FILL INTERPOLATE (a, b AS b + 1)

SELECT region, kind, sum(n_in) AS n FROM s GROUP BY ROLLUP(region, kind) ORDER BY region, kind

SELECT region, kind, sum(n_in) AS n FROM s GROUP BY region, kind WITH CUBE ORDER BY region, kind

SELECT region, kind, grouping(region, kind) AS g, count() AS n FROM s GROUP BY GROUPING SETS ((region), (kind), ()) ORDER BY g, region, kind

SELECT region, uniqExact(kind) AS n FROM s GROUP BY region WITH ROLLUP ORDER BY region SETTINGS group_by_use_nulls = 1

SELECT region, sum(n_in) AS n FROM s GROUP BY region WITH TOTALS ORDER BY region

SELECT day, sum(n_in) AS n FROM s GROUP BY day WITH TOTALS HAVING n > 3 ORDER BY day LIMIT 1

SELECT * FROM (SELECT kind FROM s WHERE region = 'us' INTERSECT SELECT kind FROM s) ORDER BY kind

SELECT * FROM (SELECT kind FROM s EXCEPT SELECT 'y') ORDER BY kind

SELECT * FROM (SELECT region, kind FROM s EXCEPT DISTINCT SELECT 'eu', 'y') ORDER BY region

SELECT * FROM (SELECT region FROM s INTERSECT DISTINCT SELECT 'us')

SELECT * EXCEPT (day, kind) FROM s ORDER BY n_in LIMIT 1

SELECT * REPLACE (n_in * 100 AS n_in) FROM s WHERE kind = 'y'

SELECT COLUMNS('^n_') FROM s ORDER BY n_in LIMIT 2

SELECT region, COLUMNS('^n_') APPLY sum FROM s GROUP BY region ORDER BY region

CREATE OR REPLACE FUNCTION shapingPct AS (part, whole) -> round(100 * part / whole, 1)

CREATE OR REPLACE FUNCTION shapingRepo AS (p) -> (SELECT repo FROM repos WHERE project = p LIMIT 1)

DROP FUNCTION shapingRepoId

DROP FUNCTION IF EXISTS shapingPct

CREATE DICTIONARY by_id (id UInt64, repo String DEFAULT '?', stars UInt32) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'repos')) LIFETIME(0) LAYOUT(HASHED())

SYSTEM RELOAD DICTIONARY by_id

CREATE DICTIONARY by_name (project String, repo String) PRIMARY KEY project SOURCE(CLICKHOUSE(TABLE 'repos')) LIFETIME(MIN 0 MAX 300) LAYOUT(COMPLEX_KEY_HASHED())

DROP DICTIONARY by_name

DROP DATABASE IF EXISTS shaping_ref

CREATE DATABASE shaping_ref

CREATE TABLE shaping_ref.releases ENGINE = MergeTree ORDER BY name AS SELECT region AS name, day FROM s

CREATE DICTIONARY shaping_ref.latest (name String, last Date) PRIMARY KEY name SOURCE(CLICKHOUSE(QUERY 'SELECT name, max(day) AS last FROM shaping_ref.releases GROUP BY name')) LIFETIME(MIN 0 MAX 300) LAYOUT(COMPLEX_KEY_HASHED())

INSERT INTO m VALUES (1, 'a', '2024-01-01', 10, 1), (2, 'a', '2024-01-02', 30, NULL), (3, 'a', '2024-01-05', 30, 3), (4, 'a', '2024-01-06', 5, NULL), (5, 'b', '2024-01-01', 7, NULL), (6, 'b', '2024-01-02', 50, 6)

SELECT id, row_number() OVER (PARTITION BY host ORDER BY day DESC) AS n FROM m ORDER BY id

SELECT id, rank() OVER win AS r, dense_rank() OVER win AS d, percent_rank() OVER (ORDER BY v) AS p FROM m WINDOW win AS (ORDER BY v DESC) ORDER BY id

SELECT id, sum(v) OVER (ORDER BY day) AS peers, sum(v) OVER (ORDER BY day, id ROWS UNBOUNDED PRECEDING) AS own FROM m ORDER BY id

SELECT id, avg(v) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS a, min(v) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS b FROM m ORDER BY id

SELECT id, sum(v) OVER (PARTITION BY host ORDER BY day RANGE BETWEEN 2 PRECEDING AND CURRENT ROW) AS three_days FROM m ORDER BY id

SELECT id, any(v) OVER (PARTITION BY host ORDER BY day ROWS BETWEEN 1 PRECEDING AND 1 PRECEDING) AS prev FROM m ORDER BY id

SELECT id, lagInFrame(v) OVER win AS a, lagInFrame(v, 2, -1) OVER win AS b, lagInFrame(toNullable(v)) OVER win AS c FROM m WINDOW win AS (PARTITION BY host ORDER BY day) ORDER BY id

SELECT id, leadInFrame(v) OVER (ORDER BY id) AS a, leadInFrame(v) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS b FROM m ORDER BY id

SELECT id, groupArray(v) OVER (PARTITION BY host ORDER BY day ROWS 1 PRECEDING) AS a, uniqExact(v) OVER (ORDER BY id) AS b FROM m ORDER BY id

SELECT day, count() AS n, sum(n) OVER (ORDER BY day) AS run FROM m GROUP BY day HAVING sum(v) > 5 ORDER BY day

SELECT host, id FROM m QUALIFY rank() OVER (PARTITION BY host ORDER BY v DESC) = 1 ORDER BY id

SELECT id FROM m WHERE row_number() OVER (ORDER BY id) = 1

INSERT INTO req VALUES (1, '2024-05-01 10:00:00', 'api', 'ann', 200, 12, 0.5, 100, ['a', 'b'], [200, 404], [3, 1], {'x': 1}), (2, '2024-05-01 10:00:05', 'api', 'bob', 500, 250, 1.5, NULL, ['b'], [200], [2], {'x': 2, 'y': 5}), (3, '2024-05-01 10:01:00', 'api', 'ann', 200, 30, 0.25, 300, [], [], [], {})

SELECT count() AS a, count(bytes) AS b, count(DISTINCT user) AS c, count(1) AS d FROM req

SELECT any(bytes) AS a FROM req WHERE id IN (2, 3, 4)

SELECT svc, groupArray((id, status)) AS a FROM (SELECT * FROM req ORDER BY id) GROUP BY svc ORDER BY svc

SELECT arrayMap(x -> round(x, 2), quantiles(0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.08, 0.09, 0.1, 0.11, 0.12, 0.13, 0.14, 0.15, 0.16, 0.17, 0.18, 0.19, 0.2, 0.21, 0.22, 0.23, 0.24, 0.25, 0.26, 0.27, 0.28, 0.29, 0.3, 0.31, 0.32, 0.33, 0.34, 0.35, 0.36, 0.37, 0.38, 0.39, 0.4, 0.41, 0.42, 0.43, 0.44, 0.45, 0.46, 0.47, 0.48, 0.49, 0.5, 0.51, 0.52, 0.53, 0.54, 0.55, 0.56, 0.57, 0.58, 0.59, 0.6, 0.61, 0.62, 0.63, 0.64, 0.65, 0.66, 0.67, 0.68, 0.69, 0.7, 0.71, 0.72, 0.73, 0.74, 0.75, 0.76, 0.77, 0.78, 0.79, 0.8, 0.81, 0.82, 0.83, 0.84, 0.85, 0.86, 0.87, 0.88, 0.89, 0.9, 0.91, 0.92, 0.93, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99, 1.0)(ms)) AS a FROM req

SELECT count() FILTER (WHERE status = 200) AS a, sum(ms) FILTER (WHERE svc = 'web') AS b FROM req

SELECT xs[1] AS a, xs[-1] AS b, xs[9] AS c, tags[id] AS d FROM doc ORDER BY id

SELECT arraySort((n, k) -> k, ['c', 'a', 'b'], [2, 3, 1]) AS a, arraySort([2, NULL, 1]) AS b

SELECT arrayDistinct(xs) AS a, arrayUniq(tags) AS b, arrayCompact([1, 1, 2, 1]) AS c, arraySort(arrayIntersect(xs, [3, 2, 8]::Array(Int32))) AS d FROM doc ORDER BY id

SELECT arrayFilter(x -> x > 1, xs) AS a, arrayFilter(t -> t LIKE 's%', arrayConcat(tags, ['sh']))[1] AS b FROM doc ORDER BY id

SELECT arrayMap(x -> arrayFilter(y -> y < x, xs), xs) AS a FROM doc ORDER BY id

SELECT id FROM doc WHERE attrs['env'] != 'prod' ORDER BY id

SELECT toYYYYMM(d) AS a, toYYYYMMDD(t) AS b, toYYYYMMDDhhmmss(t) AS c, EXTRACT(YEAR FROM t) AS y FROM ev ORDER BY id

SELECT toStartOfInterval(t, INTERVAL 20 SECOND) AS a, toStartOfInterval(p, INTERVAL 30 minute) AS b, toStartOfInterval(t, INTERVAL 6 HOUR) AS c FROM ev ORDER BY id

SELECT toStartOfInterval(t, INTERVAL 1 DAY) AS a, toStartOfInterval(t, INTERVAL 1 WEEK) AS b, toStartOfInterval(d, toIntervalMonth(6)) AS c FROM ev ORDER BY id

SELECT d + INTERVAL 2 MONTH AS a, d - INTERVAL 1 YEAR AS b, d + INTERVAL 3 HOUR AS c, t - INTERVAL '2 day' AS e FROM ev ORDER BY id

SELECT subtractDays(t, 1) AS a, subtractMinutes(p, 90) AS b, dateAdd(DAY, 3, d) AS c, date_sub(MONTH, 1, d) AS e FROM ev ORDER BY id

SELECT date_diff('day', d, toDate32('2024-03-01')) AS a, date_diff('week', d, toDate('2024-03-01')) AS b, date_diff('month', '2024-01-31'::Date32, t) AS c, age('month', toDate('2024-01-31'), d) AS e FROM ev ORDER BY id

SELECT makeDate(2024, 2, 29) AS a, makeDateTime(2024, 2, 29, 1, 2, 3) AS b, DATE '2024-02-29' AS c, TIMESTAMP '2024-02-29 01:02:03' AS e

SELECT id FROM ev WHERE p > '2023-12-31 23:59:59.5' AND t < '2024-12-30' AND t >= 1700000000 ORDER BY id

CREATE TABLE visits (day Date COMMENT 'local day', site LowCardinality(String), n UInt32 DEFAULT 1, twice UInt64 MATERIALIZED n * 2, label String ALIAS upper(site))
  ENGINE = MergeTree() PARTITION BY toYYYYMM(day) ORDER BY (site, day) SETTINGS index_granularity = 8192 COMMENT 'page visits'

DESCRIBE TABLE visits

CREATE TABLE IF NOT EXISTS visits (other UInt8) ENGINE = MergeTree ORDER BY other

EXISTS TABLE visits

CREATE TABLE copy AS visits

INSERT INTO copy SELECT * FROM visits WHERE site = 'a'

DESC totals

CREATE TABLE scratch AS totals ENGINE = Memory

INSERT INTO scratch WITH 10 AS k SELECT site, total * k, last FROM totals

SHOW TABLES

SHOW TABLES LIKE '%s'

DESCRIBE (SELECT site, count() AS c, avg(n) AS mean FROM visits GROUP BY site)

RENAME TABLE copy TO archive, totals TO copy

TRUNCATE TABLE archive

CREATE OR REPLACE TABLE copy (`odd name` String, `a.b` UInt8) ENGINE = MergeTree PRIMARY KEY `odd name`

DROP TABLE copy

DROP TABLE scratch SYNC

CREATE TABLE logs (
    ts DateTime CODEC(Delta, ZSTD(3)), id Int64 CODEC(DoubleDelta, LZ4), uid Int64 CODEC(T64), v Float64 CODEC(Gorilla),
    msg String COMMENT 'free text' CODEC(ZSTD(1)), tags Array(String),
    INDEX id_idx id TYPE minmax GRANULARITY 1, INDEX uid_idx uid TYPE bloom_filter(0.025) GRANULARITY 1,
    INDEX msg_idx msg TYPE tokenbf_v1(1024, 2, 0) GRANULARITY 2, INDEX tag_idx tags TYPE bloom_filter GRANULARITY 1
  ) ENGINE = MergeTree PARTITION BY toDate(ts) PRIMARY KEY ts ORDER BY (ts, id) SETTINGS index_granularity = 64

INSERT INTO logs SELECT toDateTime('2024-06-01 00:00:00') + number * 60, number, number * 7 % 501, number / 4, concat('job ', if(number % 500 = 3, 'failed', 'done')), [toString(number % 300)] FROM numbers(3000)
  SETTINGS max_insert_threads = 2, min_insert_block_size_rows = 1000, min_insert_block_size_bytes = 1000000, parallel_distributed_insert_select = 2

SELECT count() AS n, sum(v) AS s FROM logs WHERE id BETWEEN 63 AND 128

SELECT count() AS n FROM logs WHERE uid != 77 AND NOT hasToken(msg, 'failed')

SELECT count() AS n FROM logs WHERE hasToken(msg, 'failed') OR has(tags, '299')

SELECT count() AS n FROM logs WHERE msg LIKE '%aile%'

ALTER TABLE logs ADD INDEX gram_idx msg TYPE ngrambf_v1(3, 512, 2, 0) GRANULARITY 1

ALTER TABLE logs MATERIALIZE INDEX gram_idx SETTINGS mutations_sync = 2

ALTER TABLE logs DROP INDEX uid_idx

SELECT id FROM logs WHERE msg LIKE '%aile%' AND uid IN (21, 14) ORDER BY ts DESC

SHOW TABLES FROM ddl_staging

EXISTS DATABASE ddl_staging

SELECT ID FROM t

SELECT (SELECT id FROM t) AS x

SELECT id FROM t UNION ALL SELECT id, name FROM t

SELECT CAST(nullIf(id, 1) AS UInt32) FROM t

SELECT 1 FORMAT Nope

SELECT 1 SETTINGS max_thraeds = 1

INSERT INTO t (id, name) FORMAT CSV

INSERT INTO t (id, day) FORMAT TSV

INSERT INTO t SETTINGS input_format_skip_unknown_fields = 0 FORMAT JSONEachRow

SELECT * FROM o ORDER BY id FORMAT TabSeparated

SELECT s FROM o WHERE id = 2 FORMAT TSVRaw

SELECT id FROM o FORMAT Null

SELECT true AS b, toDecimal32('1.50', 2) AS dec, toDateTime64('2024-01-02 03:04:05.6', 3) AS t, toIPv4('10.0.0.1') AS ip FORMAT JSONEachRow

SELECT (1, 'a') AS t, CAST((1, 'a'), 'Tuple(n UInt8, s String)') AS named, map(1, 'v') AS m, 0 / 0 AS x FORMAT JSONEachRow

SELECT toDateTime('2024-01-02 03:04:05', 'Asia/Shanghai') AS t SETTINGS date_time_output_format = 'iso' FORMAT TSV

CREATE TABLE i (id UInt32, s String, n Nullable(Int32), k UInt8 DEFAULT 7) ENGINE = MergeTree ORDER BY id

CREATE TABLE r (`@timestamp` DateTime, `clientip` IPv4, json String, `request.path` String MATERIALIZED JSONExtractString(json, 'request', 'path')) ENGINE = MergeTree PARTITION BY toDate(`@timestamp`) ORDER BY clientip

SELECT intDivOrZero(7, 0) AS a, moduloOrZero(7, 0) AS b, 7.5 % 2 AS c, 7 DIV 2 AS d

SELECT greatest(1, NULL) AS a, least(toNullable(3), 2) AS b

SELECT if(x > 0, 'pos', 'other') AS a, if(y > 0, 1, 2) AS b, if(x = 0, NULL, x) AS c, if(x > 0, x, 0.5) AS d FROM n ORDER BY id

SELECT multiIf(x > 0, 'up', x < 0, 'down', 'flat') AS a, multiIf(y IS NULL, -1, y > 0, 1000, 0) AS b FROM n ORDER BY id

select Count(*) as n, SUM(count) s from dl where 1=1 and project <> 'lynx';

SELECT id FROM dl PREWHERE project = 'otter' WHERE count > 5 ORDER BY id

SELECT id FROM dl WHERE project = 'lynx' OR project = 'heron' AND NOT count > 10 ORDER BY id

SELECT id FROM dl WHERE date BETWEEN '2024-01-31' AND '2024-02-15' AND count NOT BETWEEN 6 AND 9 ORDER BY id

SELECT id FROM dl WHERE date >= '2024-03-03'::Date32 - INTERVAL 1 MONTH AND date < toDateTime('2024-03-02 12:00:00') ORDER BY id

SELECT project, toMonth(date) AS m, count() AS n FROM dl GROUP BY ALL ORDER BY ALL

SELECT count() AS n FROM dl HAVING n > 100

SELECT id, score FROM dl ORDER BY score ASC NULLS FIRST, id DESC

SELECT version FROM dl GROUP BY version ORDER BY arrayMap(x -> toUInt16OrDefault(x), splitByChar('.', version)) DESC

SELECT id FROM dl ORDER BY (project, -count) LIMIT 3 OFFSET 2

SELECT id, project FROM dl LIMIT 0

SELECT date FROM dl ORDER BY date LIMIT 3 WITH TIES

SELECT project, id FROM dl ORDER BY project, count DESC LIMIT 1 BY project

SELECT project, id FROM dl ORDER BY project, id LIMIT 1 OFFSET 1 BY project

SELECT DISTINCT country FROM dl ORDER BY country

SELECT id FROM dl WHERE project IN ('lynx', 'nope') AND id NOT IN (8) ORDER BY id

SELECT id FROM dl WHERE project IN ['heron', 'lynx'] AND date IN ('2024-02-01', '2024-03-03') ORDER BY id

SELECT id FROM dl WHERE project IN (SELECT project FROM dl WHERE country = 'CN') ORDER BY id

SELECT id FROM dl WHERE project NOT IN (SELECT country FROM dl) AND id < 3 ORDER BY id

SELECT id, round(count / (SELECT sum(count) FROM dl), 3) AS share FROM dl WHERE count > (SELECT avg(count) FROM dl) ORDER BY id

SELECT count() AS n FROM dl WHERE EXISTS (SELECT 1 FROM dl WHERE count > 99)

SELECT max(n) AS most FROM (SELECT project, count() AS n FROM dl GROUP BY project) WHERE project != 'otter'

WITH (SELECT max(date) FROM dl) AS last SELECT id FROM dl WHERE date > last - toIntervalWeek(1) ORDER BY id

WITH totals AS (SELECT project, sum(count) AS n FROM dl GROUP BY project), leaders AS (SELECT project FROM totals ORDER BY n DESC LIMIT 2)
  SELECT id FROM dl WHERE project IN leaders ORDER BY id

WITH (SELECT date_diff('day', min(date), max(date)) FROM dl) AS span
  SELECT if(span > 30, toStartOfWeek(date)::Date32, toStartOfDay(date)::Date32) AS x, sum(count) AS y FROM dl GROUP BY x ORDER BY x

SELECT x FROM (SELECT 1 AS x UNION ALL SELECT -300 UNION ALL SELECT NULL UNION ALL SELECT 1) ORDER BY x

SELECT p FROM (SELECT project AS p FROM dl UNION DISTINCT SELECT 'otter') ORDER BY p

SELECT id, CASE WHEN count >= 40 THEN 'hot' WHEN count >= 10 THEN 'warm' ELSE 'cold' END AS heat FROM dl ORDER BY id

SELECT id, CASE project WHEN 'otter' THEN 1 WHEN 'lynx' THEN 2 END AS k FROM dl WHERE id > 4 ORDER BY id

SELECT project || '@' || version AS tag, count > 20 ? 'y' : 'n' AS big FROM dl WHERE id < 3 ORDER BY id

SELECT 2 + 3 * 4 AS a, -2 * -3 AS b, 10 - 4 - 3 AS c, NOT 1 = 2 AS d

SELECT number FROM system.numbers LIMIT 2 SETTINGS max_threads = 1

SELECT id = 3, id != 3, id > 1 AND id <= 5, project LIKE 'o%' FROM dl WHERE id = 3

SELECT toYear(date), dl.project, id IN (1, 3), project || '!' FROM dl WHERE id = 3

SELECT [1, 2], (1, 'a'), CAST(id, 'String') FROM dl WHERE id = 3

SELECT concat('a', 'b', 'c') AS a, concat('n=', 5, ' ', toDate('2024-01-02')) AS b, concatWithSeparator('-', 'x', 'y') AS c, 'a' || NULL AS d

SELECT substr('glacier', 2, -2) AS a, SUBSTRING('glacier' FROM 2 FOR 3) AS b, substringUTF8('用户登录', 3, 2) AS c, substring('用户登录', 1, 3) AS d

SELECT trim('  a b  ') AS a, trimLeft('  a') AS b, trimRight('a  ') AS c, trim(BOTH '/' FROM '//a/b/') AS d

SELECT position('banana', 'an', 3) AS a, positionUTF8('用户登录', '登') AS b, position('na' IN 'banana') AS c, countSubstrings('banana', 'an') AS d

SELECT id FROM logs WHERE msg LIKE '%error%' ORDER BY id

SELECT id FROM logs WHERE msg ILIKE 'error%' ORDER BY id

SELECT id FROM logs WHERE msg NOT LIKE '%s' AND msg NOT ILIKE '%OK' ORDER BY id

SELECT msg LIKE '%\\%%' AS a, msg LIKE '%node\\__' AS b, msg LIKE '__ __ ok' AS c, msg LIKE '%' AS d FROM logs ORDER BY id

SELECT match(msg, '\\d+m?s$') AS a, match(msg, '(?i)^error') AS b, msg REGEXP 'v[0-9]' AS c FROM logs ORDER BY id

SELECT CAST('[1,2]' AS Array(UInt16)) AS a, CAST([1, 2] AS Array(String)) AS b, toString(['a', 'b']) AS c, toString((1, 'a')) AS d

SELECT toBool('true') AS a, toBool(0) AS b, true AND false AS c, true + true AS d

CREATE TABLE hosts (id UUID, v4 IPv4, v6 IPv6, cc FixedString(2), up Bool) ENGINE = MergeTree ORDER BY v4

SELECT n > 0 AND id = 1 AS a, n > 0 OR id = 2 AS b, NOT (n > 0) AS c, n > 0 AND id = 2 AS d FROM maybe ORDER BY id

SELECT n IS NULL AS a, s IS NOT NULL AS b, isNull(ln) AS c, isNotNull(id) AS d FROM maybe ORDER BY id

SELECT assumeNotNull(n) AS a FROM maybe WHERE n IS NOT NULL ORDER BY id

SELECT id FROM maybe WHERE n = NULL

CREATE TABLE lines (id UInt8, qty UInt16 DEFAULT 1, price UInt32, note String DEFAULT concat('line ', toString(id)), total UInt64 MATERIALIZED qty * price, half Float64 ALIAS total / 2) ENGINE = MergeTree ORDER BY id

INSERT INTO lines VALUES (2, 3, 15, 'given'), (3, DEFAULT, 8, DEFAULT)

CREATE TABLE sqlnames (a INT, b BIGINT, c VARCHAR(20), d DOUBLE, e TEXT NULL, f BOOLEAN NOT NULL) ENGINE = MergeTree ORDER BY a

SELECT page, finalizeAggregation(users) AS a, finalizeAggregation(total) AS b FROM agg FINAL ORDER BY page

OPTIMIZE TABLE agg FINAL

INSERT INTO t SELECT toDate('2024-01-20') + number * 6, number, concat('n', toString(number)), number * 10, number, if(number % 3 = 0, NULL, 'x') FROM numbers(10)

DELETE FROM t WHERE id = 1

ALTER TABLE t DELETE WHERE day = '2024-02-07' SETTINGS mutations_sync = 2

ALTER TABLE t UPDATE a = b, b = a WHERE id >= 8 SETTINGS mutations_sync = 2

ALTER TABLE t UPDATE name = upper(name), note = 'was null' WHERE note IS NULL SETTINGS mutations_sync = 2

ALTER TABLE t ADD COLUMN size UInt8 DEFAULT length(name) AFTER name, ADD COLUMN IF NOT EXISTS tags Array(String)

ALTER TABLE t DROP COLUMN b

ALTER TABLE t RENAME COLUMN note TO remark

ALTER TABLE t MODIFY COLUMN a String SETTINGS mutations_sync = 2

ALTER TABLE t COMMENT COLUMN a 'now text'

ALTER TABLE t DROP PARTITION 202401

ALTER TABLE t REPLACE PARTITION 202402 FROM fix

ALTER TABLE fix MOVE PARTITION 202404 TO TABLE t

SET lightweight_delete_mode = 'lightweight_update'

EXCHANGE TABLES monthly AND monthly_new;

CREATE TABLE r (id UInt32, `request.path` String, ms UInt32, PROJECTION by_ms (SELECT * ORDER BY ms)) ENGINE = MergeTree ORDER BY id

ALTER TABLE r ADD PROJECTION p1 (SELECT request.path, count() GROUP BY request.path)

ALTER TABLE r MATERIALIZE PROJECTION p1 SETTINGS mutations_sync = 2

ALTER TABLE r DROP PROJECTION p1

CREATE TABLE kept (day Date, id UInt8, secret String TTL day + INTERVAL 1 DAY) ENGINE = MergeTree ORDER BY id TTL day + INTERVAL 30 DAY DELETE WHERE id != 2

ALTER TABLE kept MODIFY TTL day + INTERVAL 1 YEAR SETTINGS mutations_sync = 2

CREATE TABLE guild (`id` Int64, `uid` Int64, `guild_id` Int64, `record_date` String, `mtime` DateTime, income Decimal(18, 2), INDEX id_idx id TYPE bloom_filter(0.025) GRANULARITY 1)
  ENGINE = ReplacingMergeTree(mtime) PARTITION BY substring(record_date, 1, 6) ORDER BY (record_date, uid)
  TTL mtime + INTERVAL 70 YEAR SETTINGS index_granularity = 8192

SELECT uid FROM guild FINAL WHERE guild_id = 7 AND record_date = '20231201' ORDER BY uid

SELECT guild_id, substring(record_date, 1, 6) AS month, sum(income) AS total, uniqExact(uid) AS hosts FROM guild FINAL GROUP BY guild_id, month ORDER BY guild_id, month

SELECT g.uid, g.income FROM guild AS g FINAL PREWHERE record_date = '20231201' ORDER BY g.income DESC LIMIT 2

SELECT uid, argMax(income, mtime) AS latest FROM guild WHERE record_date = '20231201' AND uid < 102 GROUP BY uid ORDER BY uid

CREATE VIEW big AS SELECT day, shop, amount * 2 AS doubled FROM sales WHERE amount >= 5

CREATE MATERIALIZED VIEW daily_mv TO daily AS SELECT count() AS orders, shop, sum(amount) AS total, day FROM sales GROUP BY shop, day

DROP VIEW monthly_mv

CREATE OR REPLACE VIEW big AS SELECT day, shop, amount AS doubled FROM sales WHERE amount > 6

CREATE MATERIALIZED VIEW own ENGINE = SummingMergeTree ORDER BY shop POPULATE AS SELECT shop, count() AS n FROM sales GROUP BY shop

ALTER TABLE nums_mv MODIFY QUERY SELECT toUInt32OrZero(arrayJoin(splitByChar(',', s))) AS n FROM texts

DROP VIEW IF EXISTS views_staging.mv;

CREATE MATERIALIZED VIEW IF NOT EXISTS views_staging.mv TO views_live.events AS SELECT ifNull(id, 0) AS id FROM views_staging.raw;

CREATE TABLE users (id UInt64, v UInt32, name String DEFAULT 'unknown', score Int64 DEFAULT -1)
ENGINE = UniqueMergeTree(v) ORDER BY name UNIQUE KEY id

INSERT INTO users (id, v, score) SETTINGS partial_update = 1 VALUES (1, 2, 11), (2, 4, 21), (3, 1, 31)

UPDATE users SET score = score + 100, name = upper(name) WHERE id <= 2

CREATE TABLE copy CLONE AS users

UNDROP TABLE users

ALTER TABLE web MODIFY SETTING dynamic_type_conflict = 'string'

SELECT * FROM methods FINAL FORMAT CSV

SELECT count() FROM system.columns WHERE database = currentDatabase() AND table = 'wide' FORMAT TSV

CREATE TABLE things (id UInt64) ENGINE = MergeTree ORDER BY id UNIQUE KEY id SETTINGS enable_dynamic_columns = 1

CREATE MATERIALIZED VIEW per_month_mv TO per_month MAINTAINED AS
SELECT toStartOfMonth(date) AS month, project, count() AS count, sum(bytes) AS total FROM downloads GROUP BY month, project

INSERT INTO raw REPLACE FROM downloads WHERE date = '2025-01-30' VALUES ('2025-01-30 10:00:00', 'a', 16), ('2025-01-30 12:00:00', 'c', 32)

INSERT INTO downloads REPLACE WHERE date = '2025-01-30' VALUES ('2025-01-31', 'a', 64)

ALTER VIEW totals_mv SET MAINTAINED

CHECK TABLE downloads FORMAT TSV

CREATE TABLE t (day Date, id UInt64, n Int64) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY day UNIQUE KEY (day, id)
TTL day + INTERVAL 1 YEAR TO VOLUME 'cold', day + INTERVAL 40 YEAR DELETE SETTINGS storage_policy = 'hot_and_cold'

ALTER TABLE t MATERIALIZE TTL

SELECT revenue FROM daily ORDER BY revenue LIMIT 1 FORMAT TSV

SELECT sum(revenue), sum(live_seconds), sum(viewers), sum(new_fans), uniqExactIf(uid, is_valid_day = 1) FROM $from WHERE guild_id = 1 AND record_date BETWEEN '20231201' AND '20231231'

SELECT agent_id, sum(revenue * share), avg(viewers) FROM $from WHERE guild_id = 1 AND agent_id IN (101, 107, 113, 142) GROUP BY agent_id ORDER BY agent_id

SELECT event_id, ip, count() AS c, sum(load_ms) AS l FROM t GROUP BY event_id, ip ORDER BY c DESC, l DESC, event_id LIMIT 10

SELECT region, sum(amount) AS a FROM t INNER JOIN (SELECT user_id FROM t WHERE phrase LIKE 'shop%' GROUP BY user_id) AS s USING user_id GROUP BY region ORDER BY a DESC LIMIT 10

CREATE TABLE t (j JSON(`@timestamp` DateTime), `@timestamp` DateTime MATERIALIZED j.`@timestamp`)
ENGINE = MergeTree PARTITION BY toDate(`@timestamp`) ORDER BY `@timestamp`
