package coordinator

import (
	"encoding/json"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/activity"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// mergeSwitch is SYSTEM STOP MERGES or START MERGES. Every coordinator is told, since any may be the one that merges the table.
type mergeSwitch struct {
	Table   catalog.TableID
	Stopped bool
}

// The topics of notices between coordinators.
const mergeSwitches, dictionaryReloads = "merges", "dictionaries"

func (c *Coordinator) switchMerges(to mergeSwitch) error {
	c.writer.Merges.SetStopped(to.Table, to.Stopped)
	notice, err := json.Marshal(to)
	if err == nil {
		c.config.Cluster.Notify(mergeSwitches, notice)
	}
	return err
}

func (c *Coordinator) followNotices() {
	c.config.Cluster.OnNotice(dictionaryReloads, func([]byte) { c.dictionaries.Forget() })
	c.config.Cluster.OnNotice(mergeSwitches, func(notice []byte) {
		var to mergeSwitch
		if json.Unmarshal(notice, &to) == nil {
			c.writer.Merges.SetStopped(to.Table, to.Stopped)
		}
	})
}

func (s *statement) killJob(p *sql.KillJob) error {
	if !s.exports.Kill(p.ID) && !s.config.Cluster.Jobs.Kill(p.ID) {
		return fault.New(fault.BadArguments, "This coordinator has no job %q that is queued or running", p.ID)
	}
	return nil
}

// Statements counts the coordinator's statements.
func (c *Coordinator) Statements() activity.Counts { return c.activity.Counts() }
