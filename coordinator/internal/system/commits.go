package system

import (
	"slices"
	"sync"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/settings"
)

var maxCommits = settings.Int("max_system_commits", 10_000, "How many of the latest commits system.commits lists. An old one costs a request, once.")

// Commits keeps the run of commits that system.commits last listed. Its zero value is ready for use.
type Commits struct {
	mu   sync.Mutex
	last []catalog.Commit
}

func (c *Commits) list(s *Sources) ([]catalog.Commit, error) {
	c.mu.Lock()
	kept := c.last
	c.mu.Unlock()
	end := s.Snapshot.Commit + 1
	next := end - min(end, uint64(maxCommits.Get(s.Session.Settings)))
	var commits []catalog.Commit
	for next < end {
		stop := end
		if len(kept) > 0 && next >= kept[0].Number {
			known := kept[min(next-kept[0].Number, uint64(len(kept))):min(end-kept[0].Number, uint64(len(kept)))]
			commits, next, kept = append(commits, known...), next+uint64(len(known)), nil
			continue
		} else if len(kept) > 0 {
			stop = min(end, kept[0].Number)
		}
		for commit, err := range s.Catalog.History(s.Context, next, stop-1) {
			if err != nil {
				return nil, err
			}
			commits = append(commits, commit)
		}
		next = stop
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = slices.Clip(commits)
	return commits, nil
}

type commitRow struct {
	catalog.Commit
	catalog.Change
}

func allCommits(s *Sources) (rows []commitRow, _ error) {
	commits, err := s.Commits.list(s)
	for _, commit := range commits {
		for _, change := range commit.Changes {
			rows = append(rows, commitRow{commit, change})
		}
	}
	return rows, err
}

func init() {
	define("commits", allCommits,
		count("commit", func(c commitRow) uint64 { return c.Number }),
		// Rounded up, so that as_of_time at a commit's time sees it.
		number("time", column.DateTime64Of(6, ""), func(c commitRow) int64 { return (c.Time.UnixNano() + 999) / 1000 }),
		text("operation", func(c commitRow) string { return c.Operation }),
		text("database", func(c commitRow) string { return c.Name.Database }),
		text("table", func(c commitRow) string { return c.Name.Table }),
		count("rows_added", func(c commitRow) uint64 { return c.RowsAdded }),
		count("rows_deleted", func(c commitRow) uint64 { return c.RowsDeleted }),
	)
}
