CREATE TABLE t (ts DateTime, body String, status UInt8) ENGINE = MergeTree ORDER BY ts;
INSERT INTO t VALUES (0, 'text', 1);
CREATE TABLE hits (time DateTime, site String, user UInt64, ms UInt32) ENGINE = MergeTree ORDER BY time;
INSERT INTO hits VALUES (0, 'a', 1, 5);
