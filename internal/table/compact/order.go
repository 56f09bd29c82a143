package compact

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
)

// head is an input at the first of its rows that has no place in the output yet.
type head struct {
	input     int
	stream    *table.Stream
	key       []*expr.Expr
	evaluator *expr.Evaluator

	// The current batch: each row's encoded key and its number in the part.
	offsets []uint32
	data    []byte
	rows    []uint64
	at      int
}

func (h *head) keyAt(row int) []byte { return h.data[h.offsets[row]:h.offsets[row+1]] }

// load moves to the next batch, and reports whether there is one.
func (h *head) load() (bool, error) {
	if more, err := h.stream.Next(); !more {
		return false, err
	}
	a, batch := h.stream.Arena, h.stream.Batch
	values, err := h.evaluator.Run(a, batch)
	if err != nil {
		return false, err
	}
	h.offsets, h.data = table.EncodeKey(a, h.key, values, batch.Rows).Strings()
	h.rows, h.at = column.Values[uint64](batch.Columns[len(batch.Columns)-1].Flatten(a)), 0
	return true, nil
}

// precedes reports whether a row of the batch goes before another input's first.
func (h *head) precedes(row int, other *head) bool {
	order := bytes.Compare(h.keyAt(row), other.keyAt(other.at))
	return order < 0 || order == 0 && h.input < other.input
}

// runBefore returns the end of the batch's rows that go before another input's first. It gallops,
// so that its cost follows the logarithm of the run.
func (h *head) runBefore(other *head) int {
	known, step := h.at+1, 1
	for ; known+step <= len(h.rows) && h.precedes(known+step-1, other); step *= 2 {
		known += step
	}
	return known + sort.Search(min(step-1, len(h.rows)-known), func(i int) bool { return !h.precedes(known+i, other) })
}

// order fills in the sources and the row map.
func (m *merger) order(ctx context.Context) error {
	key := m.Schema.SortKey
	if len(m.inputs) == 1 {
		key = nil
	}
	streams, closeAll, err := m.streams(ctx, expr.Columns(key...), scan.LocatorColumn)
	defer closeAll()
	if err != nil {
		return err
	}
	// The queue holds the inputs that have rows left, in the order of their first.
	var queue []*head
	for i, stream := range streams {
		h := &head{input: i, stream: stream, key: key, evaluator: expr.NewEvaluator(key...)}
		if queue, err = m.refill(slices.Insert(queue, 0, h)); err != nil {
			return err
		}
	}
	for len(queue) > 0 {
		h := queue[0]
		end := len(h.rows)
		if len(queue) > 1 {
			end = h.runBefore(queue[1])
		}
		if m.take(h, end); end < len(h.rows) {
			requeue(queue)
		} else if queue, err = m.refill(queue); err != nil {
			return err
		}
	}
	return nil
}

// refill loads the next batch of the queue's first input.
func (m *merger) refill(queue []*head) ([]*head, error) {
	if m.Step != nil {
		m.Step(0, 0)
	}
	if more, err := queue[0].load(); !more {
		return queue[1:], err
	}
	requeue(queue)
	return queue, nil
}

// requeue moves the queue's first input to its place.
func requeue(queue []*head) {
	h, rest := queue[0], queue[1:]
	place := sort.Search(len(rest), func(i int) bool { return h.precedes(h.at, rest[i]) })
	copy(queue, rest[:place])
	queue[place] = h
}

// take makes an input's rows up to end the output's next.
func (m *merger) take(h *head, end int) {
	for range end - h.at {
		m.sources = append(m.sources, uint8(h.input))
	}
	for h.at < end {
		from := h.at
		for h.at++; h.at < end && h.rows[h.at] == h.rows[h.at-1]+1; {
			h.at++
		}
		m.rowMap.Append(h.input, uint32(h.rows[from]), uint32(h.at-from))
	}
}
