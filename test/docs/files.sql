CREATE TABLE events (day Date, id UInt64) ENGINE = MergeTree ORDER BY id;
INSERT INTO FUNCTION file('drop/a/b.csv.gz') SELECT 1;
INSERT INTO FUNCTION s3('https://host/bucket/2025/03/a.ndjson', 'key', 'secret') SELECT toDate('2025-03-01') AS day, 1 AS id;
