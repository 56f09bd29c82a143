package column

// BatchRows is the usual most rows in a batch: enough to spread a call's cost, and few enough
// that a pipeline's vectors stay in the L2 cache. A batch may have more.
const BatchRows = 8192

// Field is a column's name and type.
type Field struct {
	Name string
	Type *Type
}

// Schema lists a batch's columns.
type Schema []Field

// Index returns the position of the first column with that name, or -1.
func (s Schema) Index(name string) int {
	for i, field := range s {
		if field.Name == name {
			return i
		}
	}
	return -1
}

// Types returns the columns' types.
func (s Schema) Types() []*Type {
	types := make([]*Type, len(s))
	for i, field := range s {
		types[i] = field.Type
	}
	return types
}

// Batch is some rows of several columns. It can have rows and no columns.
type Batch struct {
	Columns []*Vector
	Rows    int
}

func (b Batch) mapped(rows int, change func(*Vector) *Vector) Batch {
	columns := make([]*Vector, len(b.Columns))
	for i, v := range b.Columns {
		if v != nil {
			columns[i] = change(v)
		}
	}
	return Batch{columns, rows}
}

// Slice returns the rows from one up to another, without copying.
func (b Batch) Slice(from, to int) Batch {
	if from == 0 && to == b.Rows {
		return b
	}
	return b.mapped(to-from, func(v *Vector) *Vector { return v.Slice(from, to) })
}

// Gather returns those rows, in that order.
func (b Batch) Gather(a *Arena, rows []uint32) Batch {
	return b.mapped(len(rows), func(v *Vector) *Vector { return v.Gather(a, rows) })
}

// Filter is [Batch.Gather] for rows in strictly rising order, and copies nothing if they are adjacent.
func (b Batch) Filter(a *Arena, rows []uint32) Batch {
	if n := len(rows); n > 0 && int(rows[n-1]-rows[0]) == n-1 {
		return b.Slice(int(rows[0]), int(rows[0])+n)
	}
	return b.Gather(a, rows)
}

// Flatten returns the batch with every column flat.
func (b Batch) Flatten(a *Arena) Batch {
	return b.mapped(b.Rows, func(v *Vector) *Vector { return v.Flatten(a) })
}

// Keep returns a copy that lasts as long as the arena's memory; see [Vector.Keep].
func (b Batch) Keep(a *Arena) Batch {
	return b.mapped(b.Rows, func(v *Vector) *Vector { return v.Keep(a) })
}

// Pick returns those columns, in that order.
func (b Batch) Pick(columns []int) Batch {
	picked := make([]*Vector, len(columns))
	for i, index := range columns {
		picked[i] = b.Columns[index]
	}
	return Batch{picked, b.Rows}
}

// Size returns roughly the bytes that the batch takes.
func (b Batch) Size() (size int) {
	for _, v := range b.Columns {
		size += v.Size()
	}
	return size
}

// BatchBuilder collects rows into one flat batch.
type BatchBuilder struct {
	Columns []*Builder
	Rows    int
}

// NewBatchBuilder returns an empty builder with room for that many rows.
func NewBatchBuilder(a *Arena, types []*Type, rows int) *BatchBuilder {
	b := &BatchBuilder{Columns: make([]*Builder, len(types))}
	for i, t := range types {
		b.Columns[i] = NewBuilder(a, t, rows)
	}
	return b
}

// Append adds a batch's rows.
func (b *BatchBuilder) Append(batch Batch) {
	for i, builder := range b.Columns {
		builder.AppendVector(batch.Columns[i])
	}
	b.Rows += batch.Rows
}

// AppendRows adds those rows of a batch.
func (b *BatchBuilder) AppendRows(batch Batch, rows []uint32) {
	for i, builder := range b.Columns {
		builder.AppendRows(batch.Columns[i], rows)
	}
	b.Rows += len(rows)
}

// Batch returns the rows so far, without copying.
func (b *BatchBuilder) Batch() Batch {
	columns := make([]*Vector, len(b.Columns))
	for i, builder := range b.Columns {
		columns[i] = builder.Vector()
	}
	return Batch{columns, b.Rows}
}

// Reset empties the builder and keeps its memory. Batches that it returned become invalid.
func (b *BatchBuilder) Reset() {
	for _, builder := range b.Columns {
		builder.Truncate(0)
	}
	b.Rows = 0
}

// Size returns the bytes that the builder holds.
func (b *BatchBuilder) Size() (size int) {
	for _, builder := range b.Columns {
		size += builder.Size()
	}
	return size
}
