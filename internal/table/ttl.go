package table

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

// TTLAction is what a [TTLRule] does to a row that is due.
type TTLAction uint8

// The actions.
const (
	DeleteRow TTLAction = iota
	ResetColumn
	MoveToCold
)

// Never is when a row is due that a rule does not apply to.
const Never = math.MaxInt64

// TTLRule is a compiled TTL, of the table or of a column.
type TTLRule struct {
	// ID changes whenever Due could give another answer, so no part's bound describes it wrongly.
	ID     uint64
	Action TTLAction
	// Due gives each row's time as an Int64 of Unix seconds, or [Never].
	Due *expr.Expr
	// Column is the position of the column that is reset, and Value what it becomes.
	Column int
	Value  *expr.Expr
}

// Bound returns what the catalog knows of when a part's rows are due under the rule.
func (r *TTLRule) Bound(p *catalog.Part) (catalog.TTLBound, bool) {
	if i := slices.IndexFunc(p.TTL, func(b catalog.TTLBound) bool { return b.ID == r.ID }); i >= 0 {
		return p.TTL[i], true
	}
	return catalog.TTLBound{}, false
}

// EmptyBound returns the rule's bound over no rows.
func (r *TTLRule) EmptyBound() catalog.TTLBound {
	return catalog.TTLBound{ID: r.ID, Min: Never, Max: math.MinInt64}
}

// Dues returns the Due of each of the schema's rules.
func (s *Schema) Dues() []*expr.Expr {
	dues := make([]*expr.Expr, len(s.TTL))
	for i, rule := range s.TTL {
		dues[i] = rule.Due
	}
	return dues
}

// TierNamed returns the tier of a volume or disk, if the table's storage policy has it.
func (s *Schema) TierNamed(name string) (catalog.Tier, bool) {
	if name == catalog.Cold.String() {
		return catalog.Cold, s.Settings.HotAndCold
	}
	return catalog.Hot, name == catalog.Hot.String() || name == "default"
}

// NoSuchVolume is the error for a name that [Schema.TierNamed] refuses.
func NoSuchVolume(code fault.Code, name string) error {
	return fault.New(code, "No such volume or disk %s in the table's storage policy; with storage_policy = 'hot_and_cold' it has 'hot' and 'cold'", sql.QuoteString(name))
}

func (s *Schema) compileTTL(d *catalog.Definition) error {
	unconditional := false
	for _, declared := range d.TTL {
		if declared.Volume == "" && declared.Where == "" {
			if unconditional {
				return fault.New(fault.BadTTLExpression, "More than one DELETE TTL expression without WHERE is not allowed")
			}
			unconditional = true
		}
		if err := s.addTableTTL(declared); err != nil {
			return err
		}
	}
	for i, declared := range d.Columns {
		if declared.TTL == "" {
			continue
		}
		if err := s.addColumnTTL(s.Declared[i], declared.TTL); err != nil {
			return fmt.Errorf("column %s: %w", declared.Name, err)
		}
	}
	return nil
}

func (s *Schema) addTableTTL(declared catalog.TTLRule) error {
	due, err := s.bindDue(declared.Expression)
	if err != nil {
		return err
	}
	rule := TTLRule{Due: due}
	if declared.Volume != "" {
		tier, known := s.TierNamed(declared.Volume)
		if !known {
			return NoSuchVolume(fault.BadTTLExpression, declared.Volume)
		}
		if rule.Action = MoveToCold; tier == catalog.Hot {
			return nil // rows start there, and only a statement brings them back
		}
	}
	var conditions []*expr.Expr
	if declared.Where != "" {
		where, err := s.bindText("TTL WHERE", declared.Where)
		if err != nil {
			return err
		}
		conditions = append(conditions, where)
	}
	return s.addTTL(rule, declared.Expression+" WHERE "+declared.Where, conditions)
}

// addColumnTTL makes a row due only while its value differs from the default, so that it is reset once.
func (s *Schema) addColumnTTL(position int, text string) (err error) {
	c := &s.Columns[position]
	keys := slices.Concat(s.PartitionKey, s.SortKey, s.UniqueKey, s.engineColumns())
	if position >= s.Stored || slices.Contains(expr.Columns(keys...), position) {
		return fault.New(fault.IllegalColumn, "A column that is not stored, or that a key uses, cannot have a TTL")
	}
	rule := TTLRule{Action: ResetColumn, Column: position, Value: c.bound}
	if c.bound == nil || slices.ContainsFunc(expr.Columns(c.bound), func(read int) bool { return read >= s.Stored }) {
		rule.Value = expr.Constant(column.Default(c.Type, 1))
	}
	if err := checkStable("The default of a column with a TTL", []*expr.Expr{rule.Value}); err != nil {
		return err
	}
	if rule.Due, err = s.bindDue(text); err != nil {
		return err
	}
	differs, err := expr.Call(s.session, "isDistinctFrom", expr.Column(position, c.Type), rule.Value)
	if err != nil {
		return err
	}
	conditions := []*expr.Expr{differs}
	if s.Engine == Unique && s.IsDeleted != nil {
		live, err := expr.Call(s.session, "not", s.IsDeleted)
		if err != nil {
			return err
		}
		conditions = append(conditions, live)
	}
	return s.addTTL(rule, text+" RESET "+c.Name, conditions)
}

// addTTL adds a rule that applies to the rows that meet all the conditions.
func (s *Schema) addTTL(rule TTLRule, text string, conditions []*expr.Expr) (err error) {
	never := expr.Constant(column.Of[int64](column.Int64, Never))
	for _, condition := range conditions {
		if rule.Due, err = expr.Call(s.session, "if", condition, rule.Due, never); err != nil {
			return fmt.Errorf("TTL WHERE: %w", err)
		}
	}
	if err := checkStable("A TTL", append(conditions, rule.Due)); err != nil {
		return err
	}
	read, err := s.DefaultOrder(expr.Columns(rule.Due))
	meaning := []byte(text)
	for _, position := range read {
		c := &s.Columns[position]
		if meaning = fmt.Appendf(meaning, "\x00%d %s %s", c.ID, c.Name, c.Type); c.Default != nil {
			meaning = append(meaning, sql.Format(c.Default)...)
		}
	}
	hash := fnv.New64a()
	hash.Write(meaning)
	rule.ID = hash.Sum64()
	s.TTL = append(s.TTL, rule)
	return err
}

// bindDue binds a TTL's time as Unix seconds.
func (s *Schema) bindDue(text string) (*expr.Expr, error) {
	written, err := sql.ParseExpression(text)
	if err != nil {
		return nil, fmt.Errorf("TTL: %w", err)
	}
	due, err := s.bindStored("TTL", written)
	switch {
	case err != nil:
		return nil, err
	case !due.Type.IsDate() && !due.Type.IsDateTime() || due.Type.Nullable:
		return nil, fault.New(fault.BadTTLExpression, "TTL %s must give a date or a time, but has the type %s", text, due.Type)
	case len(expr.Columns(due)) == 0:
		return nil, fault.New(fault.BadArguments, "TTL %s does not depend on any of the table's columns", text)
	}
	session := &function.Session{Now: s.session.Now, Settings: settings.Values{"enable_extended_results_for_datetime_functions": "1"}}
	wide := sql.Rewriter{After: s.widened}.Expr(written)
	if due, err = s.Bind(session, sql.NewCall("toInt64", sql.NewCall("toDateTime64", wide, sql.NewUint(0)))); err != nil {
		return nil, fmt.Errorf("TTL %s in 64 bits: %w", text, err)
	}
	return expr.Cast(session, due, column.Int64)
}

// widened turns a Date or a DateTime into its wider type. Arithmetic on the narrow ones wraps around,
// which would make a row that is to be kept for a century due at once.
func (s *Schema) widened(e sql.Expr) sql.Expr {
	bound, err := s.Bind(s.session, e)
	if err != nil || bound.Type.Kind != column.KindDate && bound.Type.Kind != column.KindDateTime {
		return e // an error means a lambda's parameter, or an expression of one
	}
	args := []sql.Expr{e}
	if call, ok := e.(*sql.Call); ok && (call.Name == "toDate" || call.Name == "toDateTime") {
		if from, err := s.Bind(s.session, call.Args[0]); err == nil && (from.Type.IsDate() || from.Type.IsDateTime()) {
			args = call.Args // which may not fit the narrow type
		}
	}
	if bound.Type.Kind == column.KindDate {
		return sql.NewCall("toDate32", args...)
	}
	return sql.NewCall("toDateTime64", slices.Insert(slices.Clone(args), 1, sql.Expr(sql.NewUint(0)))...)
}
