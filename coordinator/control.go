package coordinator

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

func (s *statement) set(p *sql.Set) error {
	session, parameters := s.request.Session, map[string]string{}
	changes := slices.DeleteFunc(slices.Clone(p.Changes), func(change sql.Setting) bool {
		name, isParameter := strings.CutPrefix(change.Name, "param_")
		if literal, ok := change.Value.(*sql.Literal); isParameter && ok {
			parameters[name] = literal.Value()
		} else if isParameter && change.Value != nil {
			parameters[name] = sql.Format(change.Value)
		}
		return isParameter
	})
	s.Session.Settings = session.settings // the request's own do not last
	values, err := s.Binder().ApplySettings(changes)
	if err == nil {
		session.settings, session.parameters = values, merged(session.parameters, parameters)
	}
	return err
}

func (s *statement) use(p *sql.Use) error {
	err := s.RequireDatabase(p.Database)
	if err == nil {
		s.request.Session.database = p.Database
	}
	return err
}

func (s *statement) kill(p *sql.KillQuery) error {
	bound, err := s.Binder().Query(selectFromSystem("processes", "query_id, user, query", p.Where))
	if err != nil {
		return err
	}
	found, err := s.Run(bound.Root)
	if err != nil {
		return err
	}
	if err := s.mayKill(found.Columns[0]); err != nil && p.Mode != "TEST" {
		return err
	}
	var rows []uint32
	var statuses []string
	for row := range found.Rows {
		id, status := string(found.Columns[0].Bytes(row)), "waiting"
		if id == s.request.ID {
			continue
		}
		if p.Mode == "TEST" {
			status = "unknown_status"
		} else if ended := s.activity.Kill(id); p.Mode == "SYNC" {
			select {
			case <-ended:
				status = "finished"
			case <-s.Context.Done():
				return s.Context.Err()
			}
		}
		rows, statuses = append(rows, uint32(row)), append(statuses, status)
	}
	columns := append([]*column.Vector{column.OfStrings(statuses...)}, found.Gather(nil, rows).Columns...)
	return s.answer([]string{"kill_status", "query_id", "user", "query"}, columns...)
}

// mayKill asks the board whose the statements are, since an alias in the condition can stand for any column.
func (s *statement) mayKill(ids *column.Vector) error {
	named := map[string]bool{}
	for row := range ids.Len() {
		named[string(ids.Bytes(row))] = true
	}
	for _, process := range s.activity.Running() {
		if named[process.ID] && process.UserID != s.Rights.User.ID {
			return cmp.Or(s.Rights.Require(access.KillQuery, access.Object{}), s.requireWritable())
		}
	}
	return nil
}

func (s *statement) systemCommand(p *sql.System) error {
	switch p.Command {
	case sql.ReloadDictionary:
		s.config.Cluster.Notify(dictionaryReloads, nil)
		return s.ReloadDictionary(p.Target)
	case sql.ReloadDictionaries:
		s.config.Cluster.Notify(dictionaryReloads, nil)
		s.Dictionaries.Forget()
		return nil
	case sql.StopMerges, sql.StartMerges:
		return s.pauseMerges(p.Target, p.Command == sql.StopMerges)
	case sql.StopTTLMerges, sql.StartTTLMerges, sql.StopMoves, sql.StartMoves:
		return s.pauseTiers(p)
	case sql.FlushLogs, sql.FlushAsyncInserts, sql.SyncReplica, sql.DropCache:
		return nil // nothing is ever pending or stale
	}
	return fault.New(fault.NotImplemented, "SYSTEM %s is not supported", p.Command)
}
