package coordinator

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/tier"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/tiering"
)

var materializeAfterModify = settings.Bool("materialize_ttl_after_modify", true, "Apply a TTL before the ALTER that sets it returns.")

// alterWithTTL runs an ALTER TABLE, and then applies any TTL that it has set.
func (s *statement) alterWithTTL(p *sql.Alter) error {
	setsTTL := slices.ContainsFunc(p.Commands, func(c sql.AlterCommand) bool {
		return c.Kind == sql.ModifyTTL || c.Kind == sql.ModifyColumn && c.Column != nil && c.Column.TTL != nil
	})
	if err := s.alter(p); err != nil || !setsTTL || !materializeAfterModify.Get(s.Session.Settings) {
		return err
	}
	stored, all, err := s.target(p.Table, nil)
	if err != nil {
		return err
	}
	return s.materializeTTL(stored, all)
}

// isTierCommand reports whether an ALTER command is one for [statement.alterTiers].
func isTierCommand(command sql.AlterCommand) bool {
	return command.Kind == sql.MaterializeTTL || command.Kind == sql.MovePartition && command.Table.Name == ""
}

func (s *statement) alterTiers(stored *catalog.Table, within table.Selection, command sql.AlterCommand) error {
	schema, err := table.Of(stored)
	if err != nil {
		return err
	}
	if command.Kind == sql.MaterializeTTL {
		if len(schema.TTL)+len(stored.TTL) == 0 {
			return fault.New(fault.IncorrectQuery, "Cannot MATERIALIZE TTL, as table %s has no TTL", stored.Name)
		}
		return s.materializeTTL(stored, within)
	}
	name := cmp.Or(command.Volume, command.Disk)
	to, known := schema.TierNamed(name)
	switch {
	case !known && command.Disk != "":
		return table.NoSuchVolume(fault.UnknownDisk, name)
	case !known:
		return table.NoSuchVolume(fault.UnknownVolume, name)
	}
	return s.committed(s.writer.Move(s.Context, writing(s.Scope), write.Move{Table: stored.ID, To: to, Choose: within.Of}))
}

// expire deletes the rows and resets the values whose TTL has passed, and pins the snapshot after that.
func (s *statement) expire(stored *catalog.Table, within table.Selection) error {
	err := s.committed(s.writer.Expire(s.Context, writing(s.Scope), write.Expiry{Table: stored.ID, Within: within}))
	s.Snapshot = s.Catalog.Current()
	return err
}

func (s *statement) materializeTTL(stored *catalog.Table, within table.Selection) error {
	defer s.writer.Merges.Hold(stored.ID)()
	if err := s.expire(stored, within); err != nil {
		return err
	}
	return s.committed(s.writer.Move(s.Context, writing(s.Scope), write.Move{
		Table: stored.ID, To: catalog.Cold,
		Choose: func(t *catalog.Table) ([]*catalog.Part, error) {
			due, err := tiering.Due(t, s.Session.Now)
			return within.Among(due.Move), err
		},
	}))
}

// tierSwitch is SYSTEM STOP or START, of TTL MERGES or MOVES. Every coordinator is told.
type tierSwitch struct {
	Kind    tier.Kind
	Table   catalog.TableID
	Stopped bool
}

func (s *statement) pauseTiers(p *sql.System) error {
	to := tierSwitch{Table: tier.AllTables, Stopped: p.Command == sql.StopTTLMerges || p.Command == sql.StopMoves}
	if p.Command == sql.StopMoves || p.Command == sql.StartMoves {
		to.Kind = tier.Moves
	}
	if p.Target.Name != "" {
		stored, err := s.Stored(p.Target)
		if err != nil {
			return err
		}
		to.Table = stored.ID
	}
	s.tiers.SetStopped(to.Kind, to.Table, to.Stopped)
	notice, err := json.Marshal(to)
	if err == nil {
		s.config.Cluster.Notify(tierSwitches, notice)
	}
	return err
}

const tierSwitches = "tiers"

func (c *Coordinator) followTierSwitches() {
	c.config.Cluster.OnNotice(tierSwitches, func(notice []byte) {
		var to tierSwitch
		if json.Unmarshal(notice, &to) == nil && to.Kind <= tier.Moves {
			c.tiers.SetStopped(to.Kind, to.Table, to.Stopped)
		}
	})
}
