package view_test

import (
	"fmt"
	"testing"
)

const dayOfDownloads = `SELECT toDateTime('2025-01-01', 'UTC') + %d * 86400 + number %% 86400, number + %d,
	concat('project-', toString(toUInt64(pow(cityHash64(number) %% 1000000 / 1e6, 6) * 20000))) FROM numbers(200000)`

// Repairing a day should take at most twice as long as loading it.
func BenchmarkDay(b *testing.B) {
	for _, verb := range []string{"load", "repair"} {
		b.Run(verb, func(b *testing.B) {
			n, _ := pair(b)
			n.run(in("live", pipeline))
			for day := range 8 {
				n.run("INSERT INTO live.raw " + fmt.Sprintf(dayOfDownloads, day, 0))
			}
			for i := 0; b.Loop(); i++ {
				if verb == "load" {
					n.run("INSERT INTO live.raw " + fmt.Sprintf(dayOfDownloads, 8+i, i))
				} else {
					n.run(fmt.Sprintf("INSERT INTO live.raw REPLACE FROM live.downloads WHERE date = toDate('2025-01-01') + %d "+dayOfDownloads, i%8, i%8, i))
				}
			}
		})
	}
}

// streamers is how many rows a day has, and a batch of corrections two fifths as many.
const streamers = 50_000

// guildRows expects the aliases s for the streamer, d for the day and v for the revision.
const guildRows = `toString(toYYYYMMDD(toDate('2023-11-01') + d)), 10000000 + s * 37,
	if(cityHash64(s, 1) %% 5 = 0, 1, 2 + toInt64(pow(cityHash64(s, 2) %% 1000000 / 1e6, 2) * 1000)), v,
	concat('streamer_', hex(cityHash64(s) %% 4294967296)), cityHash64(s, d, v) %% 10000, cityHash64(s, d, v, 1) %% 28800, cityHash64(s, d, v, 2) %% 5000`

// A sum-and-count view should at most double the time of an upsert, however long the history.
func BenchmarkUpsert(b *testing.B) {
	// A fifth of the corrections go to any of the latest days that are within reach.
	for _, history := range []struct{ days, reach int }{{6, 6}, {60, 6}, {60, 60}} {
		days := history.days
		for _, view := range []bool{false, true} {
			b.Run(fmt.Sprintf("days=%d/reach=%d/view=%t", days, history.reach, view), func(b *testing.B) {
				n, _ := pair(b)
				n.run(`SYSTEM START MERGES;
					CREATE TABLE t (day String, uid Int64, guild Int64, version UInt32, name String, revenue Int64, seconds UInt32, viewers UInt32)
					ENGINE = UniqueMergeTree(version) PARTITION BY substring(day, 1, 6) ORDER BY (day, guild) UNIQUE KEY (day, uid)`)
				n.run(fmt.Sprintf("INSERT INTO t WITH number %% %d AS s, intDiv(number, %[1]d) AS d, 0 AS v SELECT "+guildRows+" FROM numbers(%d)", streamers, streamers*days))
				if view {
					n.run("CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY (day, guild) AS SELECT day, guild, count() AS n, sum(revenue) AS total FROM t GROUP BY day, guild")
				}
				for i := 1; b.Loop(); i++ {
					n.run(fmt.Sprintf("INSERT INTO t WITH %d AS v, cityHash64(number, v) %% %d AS s, %d - cityHash64(number, v, 1) %% if(number %% 5 < 4, 3, %d) AS d SELECT "+
						guildRows+" FROM numbers(%d)", i, streamers, days-1, history.reach, streamers*2/5))
				}
			})
		}
	}
}
