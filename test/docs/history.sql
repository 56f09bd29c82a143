-- The page reads commit 3.
CREATE TABLE orders (id UInt64) ENGINE = MergeTree ORDER BY id;
INSERT INTO orders VALUES (1);
INSERT INTO orders VALUES (2);
INSERT INTO orders VALUES (3);
DELETE FROM orders WHERE id = 1;
