-- A rollup of the files that a pipe loads
SELECT date, project, sum(downloads) AS downloads
FROM demo.per_day
GROUP BY date, project
ORDER BY date, project;

-- Rollups follow deletes
DELETE FROM demo.downloads WHERE installer = 'mirror';
SELECT country, sum(downloads) AS downloads FROM demo.per_country GROUP BY country ORDER BY downloads DESC;

-- An insert replaces the row with its key, and no query needs FINAL
INSERT INTO demo.orders VALUES (7, now(), 42, 'Europe', 'refunded', 19.90, 2);
SELECT * FROM demo.orders WHERE id = 7;

-- Each JSON path is a column
SELECT request.path, count() AS requests, countIf(response.status >= 500) AS errors, max(response.ms) AS slowest_ms
FROM demo.logs
GROUP BY request.path
ORDER BY requests DESC;
