SELECT
    toUInt64(number - 1) AS id, toInt256(-3) * number AS wide, 1.5 / (number + 1) AS f, toDecimal64(number - 1, 3) / 8 AS dec,
    ['plain', 'it''s "q", a\\b/c 雪', ''][number + 1] AS s, if(number = 1, NULL, toInt8(number)) AS n,
    toLowCardinality(if(number = 2, NULL, 'x')) AS low, number = 1 AS flag, toBool(number) AS b,
    toDate('2024-02-28') + number AS d, toDateTime64('2024-01-02 03:04:05.6', 3, 'Asia/Tokyo') AS t,
    CAST(number % 2, 'Enum8(\'no\' = 0, \'yes\' = 1)') AS e, toUUID('7d3f0a52-1b6c-4e89-9a10-55c2e7b4d901') AS u,
    toIPv4('10.0.0.1') AS v4, toIPv6('2001:db8::a1') AS v6, toFixedString('ab', 2) AS fixed,
    CAST(arrayMap(x -> toString(x), range(number)), 'Array(LowCardinality(String))') AS a,
    CAST(arrayMap(x -> (x, [x]), range(number)), 'Map(UInt8, Array(UInt8))') AS m,
    CAST((number, 'z'), 'Tuple(x UInt8, y String)') AS named, arrayMap(x -> (x, 'a'), range(number)) AS pairs, [[1], []] AS nested
FROM numbers(3)
