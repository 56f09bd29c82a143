CREATE TABLE events (site String, time DateTime) ENGINE = MergeTree ORDER BY (site, time);
