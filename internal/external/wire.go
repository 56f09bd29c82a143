package external

import "github.com/eskerdb/esker/internal/plan"

func init() {
	plan.RegisterRelation(&Relation{})
	plan.RegisterRelation(&Input{})
	plan.RegisterRelation(&Random{})
}

// StaysHere implements wire.Pinned: file() means the coordinator's folder.
func (s *Source) StaysHere() bool { return s.Kind == Local }
