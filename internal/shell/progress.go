package shell

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/eskerdb/esker/internal/sql"
)

// progressInterval also passes before progress first shows, so quick statements have none.
const progressInterval = 400 * time.Millisecond

// gauge returns how far some work has come, with a total of 0 if that is not known.
type gauge func(ctx context.Context) (done, total int64, words string)

// showProgress keeps a line of a terminal up to date, until stop wipes it.
func (s screen) showProgress(ctx context.Context, measure gauge) (stop func()) {
	if !s.isTerminal() {
		return func() {}
	}
	const wipe = "\r\x1b[K"
	ctx, cancel := context.WithCancel(ctx)
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for started := time.Now(); ; {
			select {
			case <-ctx.Done():
				if time.Since(started) >= progressInterval {
					fmt.Fprint(s, wipe)
				}
				return
			case <-time.After(progressInterval):
			}
			if done, total, words := measure(ctx); ctx.Err() == nil {
				fmt.Fprint(s, wipe, clipped(progressLine(done, total, words, time.Since(started)), s.width()-1))
			}
		}
	})
	return func() {
		cancel()
		drawing.Wait()
	}
}

func progressLine(done, total int64, words string, elapsed time.Duration) string {
	const cells = 20
	line := fmt.Sprintf("%.1f s  %s", elapsed.Seconds(), words)
	if total <= 0 || done < 0 {
		return line
	}
	share := min(float64(done)/float64(total), 1)
	full := int(share * cells)
	return fmt.Sprintf("%s%s %3d%%  %s", strings.Repeat("█", full), strings.Repeat("░", cells-full), int(share*100), line)
}

// serverProgress asks the server how far a statement has come.
func (s *Shell) serverProgress(id string) gauge {
	return func(ctx context.Context) (done, total int64, words string) {
		ctx, cancel := context.WithTimeout(ctx, killTime)
		defer cancel()
		rows, err := s.client.rows(ctx, "SELECT read_rows, total_rows_approx, formatReadableSize(read_bytes) FROM system.processes WHERE query_id = "+sql.QuoteString(id))
		if err != nil || len(rows) != 1 || len(rows[0]) != 3 {
			return 0, 0, ""
		}
		done, _ = strconv.ParseInt(rows[0][0], 10, 64) // what is not a number shows as none
		total, _ = strconv.ParseInt(rows[0][1], 10, 64)
		return done, total, "read " + counted(done, "row") + ", " + printable(rows[0][2])
	}
}
