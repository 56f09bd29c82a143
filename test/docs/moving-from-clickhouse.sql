INSERT INTO FUNCTION s3('https://host/bucket/events/202501.parquet', 'key', 'secret')
SELECT toDate('2025-01-30') AS day, 1 AS id, 'new' AS state, 1 AS version;
