package table

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/dedup"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table/scan"
)

var finalPerPartition = settings.Bool("do_not_merge_across_partitions_select_final", false,
	"Let FINAL keep a row of each partition, where a key is in several.")

// Relation is a stored table as a plan names it. A plan holds a pointer to it.
type Relation struct {
	Table catalog.TableID
	Name  string
	// Commit, unless zero, is the snapshot to read in place of the job's.
	Commit uint64
	// Parts, unless nil, are the only ones to read.
	Parts []catalog.PartID
	// Slices limits the parts that it lists to some of their rows.
	Slices map[catalog.PartID][]scan.Slice
	// Final chooses among the rows of a [Replacing] table. See [Source] for the engines that fold.
	Final bool
	// Ordered says that the rows must arrive oldest part first, so one scan must read all the parts.
	Ordered bool
	// Projection, if set, names the one to read; see [Projection.Scan].
	Projection string
	// Rows is how many rows queries see, for the optimizer.
	Rows uint64
}

// Of returns the relation narrowed to some parts, of which there must be at least one.
func (r *Relation) Of(parts []*catalog.Part) *Relation {
	narrowed := *r
	narrowed.Parts, narrowed.Rows = IDs(parts), 0
	for _, p := range parts {
		narrowed.Rows += p.LiveRows()
	}
	return &narrowed
}

// RowCount implements optimize.Counted.
func (r *Relation) RowCount() int64 { return int64(r.Rows) }

// IsOrdered implements [plan.Ordered].
func (r *Relation) IsOrdered() bool { return r.Ordered }

func init() { plan.RegisterRelation(&Relation{}) }

// String implements [plan.Relation].
func (r *Relation) String() string {
	if r.Final {
		return r.Name + " FINAL"
	}
	if r.Projection != "" {
		return r.Name + " PROJECTION " + r.Projection
	}
	return r.Name
}

// Locator lets ORDER BY … LIMIT read most columns last. A row that FINAL makes may be in no part.
func (r *Relation) Locator() string {
	if r.Final || r.Projection != "" {
		return ""
	}
	return scan.LocatorColumn
}

// Open starts a scan whose relation is a [*Relation], in the snapshot that it is to be read at.
func Open(ctx context.Context, store *scan.Store, snapshot *catalog.Snapshot, session *function.Session, node *plan.Scan) (*scan.Scan, error) {
	r := node.Relation.(*Relation)
	t, s, err := Find(snapshot, r.Table)
	if err != nil {
		return nil, err
	}
	described, err := s.Describe(t.Name.String(), session)
	if err != nil {
		return nil, err
	}
	s.countUse(store, t.ID, node)
	parts := t.Parts()
	if r.Parts != nil {
		if parts, err = PartsByID(t, r.Parts); err != nil {
			return nil, err
		}
	}
	options := scan.Options{Slices: r.Slices}
	if p := s.Projection(r.Projection); p != nil {
		return p.Scan(ctx, store, described, parts, node, options)
	}
	if r.Final && s.Engine == Replacing {
		if node, err = s.withoutTombstones(node); err != nil {
			return nil, err
		}
		if s.keysSpanPartitions() && !finalPerPartition.Get(session.Settings) {
			if options.Only, err = winnersAcrossPartitions(ctx, store, t.Parts()); err != nil {
				return nil, err
			}
		}
	}
	return scan.New(ctx, store, described, parts, node, options)
}

// PartsByID returns parts that a table must hold.
func PartsByID(t *catalog.Table, ids []catalog.PartID) ([]*catalog.Part, error) {
	parts := make([]*catalog.Part, len(ids))
	for i, id := range ids {
		if parts[i] = t.Part(id); parts[i] == nil {
			return nil, fault.New(fault.LogicalError, "Table %s has no part %d", t.Name, id)
		}
	}
	return parts, nil
}

// Describe returns what a scan needs to know of the table. Its columns are the stored ones.
func (s *Schema) Describe(name string, session *function.Session) (*scan.Table, error) {
	t := &scan.Table{Name: name, Columns: make([]scan.Column, s.Stored), PartitionKey: s.PartitionKey, Indexes: s.Indexes, Session: s.session}
	for i, c := range s.Columns[:s.Stored] {
		value, err := s.Default(session, i)
		if err != nil {
			return nil, err
		}
		if read := expr.Columns(value); len(read) > 0 && read[len(read)-1] >= s.Stored {
			value = nil // it needs an EPHEMERAL column, which old rows never had
		}
		t.Columns[i] = scan.Column{Name: c.Name, ID: c.ID, Type: c.Type, Default: value, Dynamic: c.Dynamic, InDocument: c.isRest() || !c.Hidden && c.Kind != sql.MaterializedColumn}
	}
	if s.Document >= 0 {
		t.Columns = append(t.Columns, scan.Column{Name: dynamic.DocumentColumn, Type: s.Columns[s.Document].Type, IsDocument: true})
	}
	return t, nil
}

// ScanOf returns a scan of the stored columns at some positions, and then of some virtual ones.
func (s *Schema) ScanOf(positions []int, virtual ...string) *plan.Scan {
	node := &plan.Scan{Output: len(positions) + len(virtual)}
	for _, field := range s.Fields(positions) {
		node.Columns = append(node.Columns, plan.ScanColumn{Name: field.Name, Type: field.Type})
	}
	for _, name := range virtual {
		node.Columns = append(node.Columns, plan.ScanColumn{Name: name, Type: scan.Virtual[scan.Virtual.Index(name)].Type})
	}
	return node
}

// withoutTombstones filters a scan of a [Replacing] table, whose tombstones are ordinary rows but for FINAL.
func (s *Schema) withoutTombstones(node *plan.Scan) (*plan.Scan, error) {
	if s.IsDeleted == nil {
		return node, nil
	}
	c, filtered := s.Columns[s.IsDeleted.Index], *node
	live, err := expr.Call(s.session, "not", expr.Column(len(node.Columns), c.Type))
	filtered.Columns = append(slices.Clip(node.Columns), plan.ScanColumn{Name: c.Name, Type: c.Type})
	filtered.Filter = append([]*expr.Expr{live}, node.Filter...)
	return &filtered, err
}

// keysSpanPartitions reports whether two rows with one sort key could be in different partitions.
func (s *Schema) keysSpanPartitions() bool {
	var undecided func(e *expr.Expr) bool
	undecided = func(e *expr.Expr) bool {
		return !slices.ContainsFunc(s.SortKey, e.Equal) && (e.Kind == expr.KindColumn || slices.ContainsFunc(e.Args, undecided))
	}
	return slices.ContainsFunc(s.PartitionKey, undecided)
}

// winnersAcrossPartitions returns the rows that stay, of each part with a row that another partition replaces.
func winnersAcrossPartitions(ctx context.Context, store *scan.Store, parts []*catalog.Part) (map[catalog.PartID]*roaring.Bitmap, error) {
	only := map[catalog.PartID]*roaring.Bitmap{}
	if !slices.ContainsFunc(parts, func(p *catalog.Part) bool { return p.Partition != parts[0].Partition }) {
		return only, nil
	}
	indexes, err := KeyIndexes(ctx, store, parts)
	if err != nil {
		return nil, err
	}
	losers, err := dedup.Losers(ctx, indexes)
	for i, lost := range losers {
		if !lost.IsEmpty() {
			lost.Or(indexes[i].Deleted)
			only[parts[i].ID] = roaring.Flip(lost, 0, parts[i].Rows)
		}
	}
	return only, err
}
