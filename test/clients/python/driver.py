"""Drives a server with clickhouse-driver. The arguments are its host, port and password."""
import datetime
import decimal
import sys
import uuid

from clickhouse_driver import Client, dbapi, errors

host, port, password = sys.argv[1:]
client = Client(host, port=int(port), password=password)


def expect(got, want):
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


def refusal(*args, **options):
    try:
        client.execute(*args, **options)
    except errors.ServerException as failure:
        return failure.code
    return None


client.execute("""CREATE TABLE t (id UInt64, name String, tag LowCardinality(Nullable(String)), price Decimal(9, 2), day Date,
    moment DateTime, uid UUID, list Array(Nullable(Int8)), labels Map(String, UInt8), pair Tuple(Int8, String),
    CONSTRAINT small CHECK id < 100000) ENGINE = MergeTree ORDER BY id""")
rest = ("it's \"é\" \\ \t\n", None, decimal.Decimal("1.25"), datetime.date(2025, 3, 25), datetime.datetime(2025, 3, 25, 1, 2, 3),
        uuid.UUID(int=7), [1, None], {"k": 7}, (-1, "b"))
blocks = {"insert_block_size": 1000}
expect(client.execute("INSERT INTO t VALUES", [(i, *rest) for i in range(5000)], settings=blocks), 5000)
expect(client.execute("SELECT * FROM t WHERE id = %(id)s AND name = %(name)s", {"id": 42, "name": rest[0]}), [(42, *rest)])
expect(client.execute("SELECT id FROM t WHERE 0", with_column_types=True), ([], [("id", "UInt64")]))

# A bad row in a late block inserts nothing, and nor does a client that fails halfway.
expect(refusal("INSERT INTO t (id) VALUES", [(i,) for i in range(100001)], settings=blocks), 469)
try:
    client.execute("INSERT INTO t (id) VALUES", ((1 // (3000 - i),) for i in range(4000)), settings=blocks)
except ZeroDivisionError:
    pass
expect(client.execute("SELECT count() FROM t"), [(5000,)])

client.execute("CREATE TABLE once (id UInt64) ENGINE = MergeTree ORDER BY id")
for _ in range(2):
    client.execute("INSERT INTO once VALUES", [(i,) for i in range(100000)], settings={"insert_deduplication_token": "a", **blocks})
expect(client.execute("SELECT count() FROM once"), [(100000,)])

expect(refusal("SELECT * FROM missing"), 60)
expect(client.execute("SELECT 1", settings={"unknown_and_unimportant": 1}), [(1,)])
ids = {"name": "ids", "structure": [("id", "UInt64")], "data": [{"id": 3}, {"id": 4}]}
expect(client.execute("SELECT sum(id) FROM t WHERE id IN ids", external_tables=[ids]), [(7,)])
expect(sum(1 for _ in client.execute_iter("SELECT number FROM numbers(100000)")), 100000)
expect(client.last_query.progress.rows, 100000)

# A cancelled query leaves its session as it was.
client.execute("SET max_block_size = 1234")
for _ in client.execute_with_progress("SELECT sum(cityHash64(number)) FROM numbers(1000000000000)"):
    client.cancel()
    break
expect(client.execute("SELECT value FROM system.settings WHERE name = 'max_block_size'"), [("1234",)])

with dbapi.connect(host=host, port=int(port), password=password) as connection, connection.cursor() as cursor:
    cursor.executemany("INSERT INTO t (id, name) VALUES", [(9000, "a"), (9001, "b")])
    cursor.execute("SELECT name FROM t WHERE id >= 9000 ORDER BY id")
    expect(cursor.fetchall(), [("a",), ("b",)])
