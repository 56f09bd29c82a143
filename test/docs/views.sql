INSERT INTO FUNCTION s3('https://host/bucket/2025-01-30/a.parquet') SELECT toDateTime('2025-01-30 12:00:00') AS at, 'Tarn' AS project;
CREATE TABLE corrected ENGINE = MergeTree ORDER BY date AS SELECT toDate('2025-01-30') AS date, 'tarn' AS project;

CREATE DATABASE live;
CREATE TABLE live.raw (at DateTime, project Nullable(String)) ENGINE = Null;
CREATE TABLE live.downloads (date Date, project String) ENGINE = MergeTree ORDER BY (project, date);
CREATE TABLE live.per_day (date Date, project String, count UInt64) ENGINE = SummingMergeTree ORDER BY (project, date);
CREATE MATERIALIZED VIEW live.clean TO live.downloads AS SELECT toDate(at) AS date, ifNull(project, '') AS project FROM live.raw;
CREATE MATERIALIZED VIEW live.per_day_mv TO live.per_day MAINTAINED AS SELECT date, project, count() AS count FROM live.downloads GROUP BY date, project;
INSERT INTO live.raw VALUES ('2025-01-30 10:00:00', 'Tarn'), ('2025-02-02 10:00:00', NULL);
