// Package coordinator turns statements into plans, jobs and commits, and schedules background
// work. It reads and writes no part itself: that is done by workers, reached only through jobs.
//
// [New] starts one. A protocol front gets a [Session] from [Coordinator.Login], and passes each
// statement to [Coordinator.Execute].
package coordinator

import (
	"cmp"
	"runtime"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/coordinator/internal/activity"
	"github.com/eskerdb/esker/coordinator/internal/export"
	"github.com/eskerdb/esker/coordinator/internal/ingest"
	"github.com/eskerdb/esker/coordinator/internal/scatter"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/coordinator/internal/system"
	"github.com/eskerdb/esker/coordinator/internal/tier"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/external"
	_ "github.com/eskerdb/esker/internal/function/all" // statements call functions by name
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/memory"
)

// Config is what a coordinator needs.
type Config struct {
	Catalog *catalog.Catalog
	// Cluster reaches the workers, and NATS.
	Cluster *bus.Dispatcher
	// External reaches the files of table functions, to list them and infer their columns.
	External external.Access
	// Password is the default user's.
	Password string
	// MaxConcurrentQueries is how many statements run at once; by default 4 for each core.
	MaxConcurrentQueries int
	// Memory is this process's budget. Merges are sized as if the workers had the same.
	Memory *memory.Budget
	// MaxExports is how many background exports run at once in the cluster; by default 2.
	MaxExports int
}

// Coordinator runs statements, any number at once.
type Coordinator struct {
	config       Config
	workers      job.Runner
	started      time.Time
	activity     *activity.Board
	dictionaries *scope.Dictionaries
	commits      system.Commits
	keeper       access.Keeper
	writer       *write.Writer
	tiers        *tier.Scheduler
	ingest       *ingest.Service
	exports      *export.Queue
}

// New starts a coordinator.
func New(config Config) *Coordinator {
	workers := scatter.New(config.Catalog, config.Cluster)
	c := &Coordinator{
		config: config, workers: workers, started: time.Now(), dictionaries: new(scope.Dictionaries), writer: write.New(config.Catalog, workers),
		activity: activity.NewBoard(cmp.Or(config.MaxConcurrentQueries, 4*runtime.GOMAXPROCS(0))),
	}
	if limit := config.Memory.Limit(); limit > 0 {
		c.writer.Merges.FitMemory(limit)
	}
	c.tiers = tier.Start(config.Catalog, c.writer, config.Cluster.Owns)
	c.followNotices()
	c.followTierSwitches()
	c.exports = export.New(config.Cluster, workers, cmp.Or(config.MaxExports, 2))
	c.startIngest()
	return c
}

// Close stops the background work, and waits for it to end.
func (c *Coordinator) Close() {
	c.tiers.Close()
	c.ingest.Close()
	c.exports.Close()
	c.writer.Close()
}
