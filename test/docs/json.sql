INSERT INTO FUNCTION s3('https://host/bucket/a.json.gz', 'JSONEachRow') SELECT '2025-03-01T09:00:01Z' AS time, 404 AS status;
