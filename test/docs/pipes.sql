CREATE TABLE daily ENGINE = MergeTree ORDER BY day AS SELECT toDate('2025-01-30') AS day;
