package bus

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/catalog"
)

// ShareCommits announces the commits that a catalog makes, and has it catch up on hearing of others',
// until the context ends. That only saves time: a statement always checks the bucket, and a job names its snapshot.
func ShareCommits(ctx context.Context, conn *Conn, store *catalog.Catalog) error {
	go announce(ctx, conn, store, store.Current().Commit)
	behind := make(chan struct{}, 1)
	wake := func(bool) {
		select {
		case behind <- struct{}{}:
		default:
		}
	}
	conn.watch(wake)
	go func() {
		const restFor = 100 * time.Millisecond // bounds the requests that a stream of commits causes
		for ; ctx.Err() == nil; pause(ctx, restFor) {
			select {
			case <-behind:
				_, _ = store.Latest(ctx) // whoever needs the commit will report a failure
			case <-ctx.Done():
			}
		}
	}()
	return conn.subscribe(ctx, conn.Subject("cluster", "commits"), func(data []byte) {
		if commit, err := strconv.ParseUint(string(data), 10, 64); err == nil && commit > store.Current().Commit {
			wake(true)
		}
	})
}

func announce(ctx context.Context, conn *Conn, store *catalog.Catalog, after uint64) {
	for ; ctx.Err() == nil; pause(ctx, time.Second) {
		for commit, err := range store.Follow(ctx, after) {
			if err != nil {
				break
			}
			if after = commit.Number; !commit.Local {
				continue
			}
			conn.Publish(conn.Subject("cluster", "commits"), strconv.AppendUint(nil, commit.Number, 10))
			for _, e := range eventsOf(commit) {
				if data, err := json.Marshal(e); err == nil {
					conn.Publish(conn.Subject("events", e.Kind, e.Database, e.Table), data)
				}
			}
		}
	}
}

// event is what outsiders are told of a change.
type event struct {
	Commit      uint64 `json:"commit"`
	Kind        string `json:"kind"`
	Database    string `json:"database"`
	Table       string `json:"table"`
	RowsAdded   uint64 `json:"rows_added"`
	RowsDeleted uint64 `json:"rows_deleted"`
}

// kinds holds the operations whose kind of event does not follow from what they did to rows.
var kinds = map[string]string{"upsert": "upsert", "update": "upsert", "merge": "merge", "move": "tier", "tier": "tier", "pipe": "pipe"}

func eventsOf(commit catalog.Commit) (events []event) {
	for _, change := range commit.Changes {
		if change.Name.Database == "" {
			continue
		}
		e := event{Commit: commit.Number, Kind: "schema", Database: change.Name.Database, Table: change.Name.Table}
		if change.Schema {
			events = append(events, e)
		}
		switch e.RowsAdded, e.RowsDeleted = change.RowsAdded, change.RowsDeleted; {
		case kinds[change.Operation] != "":
			e.Kind = kinds[change.Operation]
		case e.RowsAdded > 0:
			e.Kind = "insert"
		case e.RowsDeleted > 0:
			e.Kind = "delete"
		default:
			continue
		}
		events = append(events, e)
	}
	return events
}

// token returns a name as one word of a subject. What NATS would take for syntax is written %XX, and nothing at all as %.
func token(name string) string {
	const longest = 512 // a server hangs up on a subject of some kilobytes
	var word strings.Builder
	for _, b := range []byte(name) {
		if word.Len() >= longest {
			return fmt.Sprintf("%s%%%%%016x", &word, xxh3.HashString(name))
		}
		if b <= ' ' || b == 0x7f || strings.IndexByte(".*>%", b) >= 0 {
			fmt.Fprintf(&word, "%%%02X", b)
		} else {
			word.WriteByte(b)
		}
	}
	if name == "" {
		return "%"
	}
	return word.String()
}
