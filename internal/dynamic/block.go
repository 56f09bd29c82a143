package dynamic

// Block holds the loose columns of some buffered rows. The zero value is empty.
type Block struct {
	columns    map[string]*Values
	size, held int
}

func (b *Block) add(name string, values *Values, first int) {
	to := b.columns[name]
	if to == nil {
		if to = new(Values); b.columns == nil {
			b.columns = map[string]*Values{}
		}
		b.columns[name] = to
	}
	to.appendAll(values, uint32(first))
	b.size += values.size()
}

var noValues Values

// Values returns those of the column with a name, which may be none.
func (b *Block) Values(name string) *Values {
	if values := b.columns[name]; values != nil {
		return values
	}
	return &noValues
}

// Size returns the bytes that the values take.
func (b *Block) Size() int { return b.size }

// Held returns roughly the bytes that the block kept when it was reset.
func (b *Block) Held() int { return b.held }

// Truncate drops the rows from that one on.
func (b *Block) Truncate(rows int) {
	for _, values := range b.columns {
		values.dropFrom(uint32(rows))
	}
}

// Reset empties the block. It keeps the memory of the columns that had values.
func (b *Block) Reset() {
	if b.size == 0 {
		return
	}
	for name, values := range b.columns {
		if len(values.Rows) == 0 {
			delete(b.columns, name)
		}
		values.reset()
	}
	b.size, b.held = 0, b.size
}
