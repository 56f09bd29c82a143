package coordinator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// detailOptions ask for more or less of what a plan's text always shows.
var detailOptions = strings.Fields("actions header description compact pretty projections sorting oneline")

func (s *statement) explain(p *sql.Explain) error {
	indexes := false
	for _, option := range p.Options {
		on := !slices.Contains([]string{"0", "false"}, sql.Format(option.Value))
		if option.Name == "indexes" {
			indexes = on
		} else if on != (option.Name == "optimize") && !slices.Contains(detailOptions, option.Name) {
			return fault.New(fault.NotImplemented, "EXPLAIN with %s = %s is not supported", option.Name, sql.Format(option.Value))
		}
	}
	lines, err := []string{sql.WithoutSecrets(sql.Format(p.Statement))}, error(nil)
	switch p.Kind {
	case "SYNTAX":
	case "AST":
		var shown sql.Statement
		shown, err = sql.Parse(lines[0])
		lines = sql.Outline(shown)
	case "PLAN", "PIPELINE":
		lines, err = s.explainPlan(p.Statement, indexes)
	case "ESTIMATE":
		return s.explainEstimate(p.Statement)
	default:
		err = fault.New(fault.NotImplemented, "EXPLAIN %s is not supported", p.Kind)
	}
	if err != nil {
		return err
	}
	return s.answer([]string{"explain"}, column.OfStrings(strings.Split(strings.Join(lines, "\n"), "\n")...))
}

func (s *statement) planOf(explained sql.Statement) (plan.Node, error) {
	var query sql.Query
	switch p := explained.(type) {
	case *sql.SelectStatement:
		query = p.Query
	case *sql.Insert:
		query = p.Query
	}
	if query == nil {
		return nil, fault.New(fault.IncorrectQuery, "Only a SELECT, or an INSERT of one, has a plan to explain")
	}
	bound, err := s.Plan(query)
	if err != nil {
		return nil, err
	}
	return bound.Root, nil
}

// estimates asks a worker what each scan of a stored table would skip, and passes the answers on in order.
func (s *statement) estimates(node plan.Node, each func(*plan.Scan, *table.Relation, *job.Estimated)) error {
	for _, input := range node.Inputs() {
		if err := s.estimates(*input, each); err != nil {
			return err
		}
	}
	scan, ok := node.(*plan.Scan)
	if !ok {
		return nil
	}
	relation, ok := scan.Relation.(*table.Relation)
	if !ok {
		return nil
	}
	if s.Progress.IsConcealed() {
		return fault.New(fault.AccessDenied, "%s: A row policy binds this user, and counts of parts and granules tell of all rows", s.Session.User)
	}
	estimate := &job.Job{Snapshot: cmp.Or(relation.Commit, s.Snapshot.Commit), Session: s.Session, Estimate: &job.Estimate{Scan: job.Plan{Root: scan}}}
	result, err := s.Workers.Run(s.Context, estimate, job.Streams{})
	if err == nil {
		each(scan, relation, result.Estimated)
	}
	return err
}

func (s *statement) explainPlan(explained sql.Statement, indexes bool) ([]string, error) {
	root, err := s.planOf(explained)
	details := map[*plan.Scan][]string{}
	if err == nil && indexes {
		err = s.estimates(root, func(scan *plan.Scan, _ *table.Relation, found *job.Estimated) {
			lines, parts, granules := []string{"Indexes:"}, found.Parts, found.Stages[0].Granules
			for _, stage := range found.Stages {
				lines = append(lines, "  "+stage.Name, fmt.Sprintf("    Parts: %d/%d", stage.Parts, parts), fmt.Sprintf("    Granules: %d/%d", stage.Granules, granules))
				parts, granules = stage.Parts, stage.Granules
			}
			details[scan] = lines
		})
	}
	if err != nil {
		return nil, err
	}
	return plan.Explain(root, func(scan *plan.Scan) []string { return details[scan] }), nil
}

func (s *statement) explainEstimate(explained sql.Statement) error {
	root, err := s.planOf(explained)
	if err != nil {
		return err
	}
	rows := column.NewBatchBuilder(nil, []*column.Type{column.String, column.String, column.UInt64, column.UInt64, column.UInt64}, 0)
	err = s.estimates(root, func(_ *plan.Scan, relation *table.Relation, found *job.Estimated) {
		database, name, _ := strings.Cut(relation.Name, ".")
		if stored := s.Snapshot.TableByID(relation.Table); stored != nil {
			database, name = stored.Name.Database, stored.Name.Table
		}
		rows.Columns[0].AppendString(database)
		rows.Columns[1].AppendString(name)
		last := found.Stages[len(found.Stages)-1]
		for i, count := range []int64{int64(last.Parts), found.Rows, int64(last.Granules)} {
			rows.Columns[2+i].AppendInt64(count)
		}
	})
	if err != nil {
		return err
	}
	return s.answer([]string{"database", "table", "parts", "rows", "marks"}, rows.Batch().Columns...)
}
