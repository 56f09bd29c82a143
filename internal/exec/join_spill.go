package exec

import (
	"sync"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/hashtable"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
)

// joinPartitions is how many times larger than memory a join's right side can be.
const joinPartitions = 64

// joinSpill joins sides that do not fit in memory: both go to disk, divided by the hash of their
// keys, and each partition is joined by itself.
type joinSpill struct {
	*executor
	node        *plan.Join
	file        *spillFile
	left, right *spilledSide
}

type spilledSide struct {
	file  *spillFile
	types []*column.Type
	codec *hashtable.Codec
	keys  perThread[expr.Evaluator]

	mu     sync.Mutex
	pieces [joinPartitions][]spilled
	// pending gathers each partition's rows until they are worth a write.
	pending [joinPartitions]*column.BatchBuilder
}

// spillJoin starts with the right rows that were collected so far.
func (x *executor) spillJoin(t *Thread, n *plan.Join, collected column.Batch) (*joinSpill, error) {
	file, err := x.newSpillFile()
	if err != nil {
		return nil, err
	}
	codec := newJoinBuilder(n).index.Codec
	side := func(input plan.Node, key func(plan.JoinKey) *expr.Expr) *spilledSide {
		s := &spilledSide{file: file, types: input.Types(), codec: codec, keys: x.evaluators(joinKeys(n, key)[:len(n.Keys)]...)}
		for p := range s.pending {
			s.pending[p] = column.NewBatchBuilder(nil, s.types, 0)
		}
		return s
	}
	s := &joinSpill{executor: x, node: n, file: file, left: side(n.Left, leftKey), right: side(n.Right, rightKey)}
	return s, x.emitPieces(t, collected.Rows, s.right.add, func(from, to int) (column.Batch, error) {
		return collected.Slice(from, to), nil
	})
}

func (s *spilledSide) add(t *Thread, batch column.Batch) error {
	const pieceBytes = 64 << 10
	keys, err := s.keys.get(t).Run(t.Arena, batch)
	if err != nil {
		return err
	}
	partitionOf := column.Alloc[uint8](t.Arena, batch.Rows)
	for row, hash := range hashtable.Hash(t.Arena, s.codec.Encode(t.Arena, keys, batch.Rows)) {
		partitionOf[row] = uint8(hash >> 32 % joinPartitions)
	}
	order, starts := groupRows(t.Arena, partitionOf, joinPartitions)
	s.mu.Lock()
	defer s.mu.Unlock()
	for p, pending := range s.pending {
		if pending.AppendRows(batch, order[starts[p]:starts[p+1]]); pending.Rows >= column.BatchRows || pending.Batch().Size() >= pieceBytes {
			if err := s.flush(t, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *spilledSide) flush(t *Thread, p int) error {
	place, err := s.file.write(t.Arena, s.pending[p].Batch())
	s.pieces[p] = append(s.pieces[p], place)
	s.pending[p].Reset()
	return err
}

func (s *joinSpill) read(side *spilledSide, p, threads int, out Consumer) error {
	if err := side.flush(s.threads[0], p); err != nil {
		return err
	}
	return s.each(len(side.pieces[p]), threads, func(t *Thread, i int) error {
		return s.emit(t, out, func() (column.Batch, error) { return side.pieces[p][i].read(t.Arena, side.types) })
	})
}

func (s *joinSpill) run(out Consumer) error {
	err := s.executor.run(s.node.Left, s.left.add)
	held := memory.Holding{Budget: s.Budget}
	defer held.Release()
	for p := 0; p < joinPartitions && err == nil; p++ {
		builder := newJoinBuilder(s.node)
		err = s.read(s.right, p, 1, func(t *Thread, batch column.Batch) error {
			if err := builder.add(t.Arena, batch); err != nil {
				return err
			}
			return held.Resize(builder.size())
		})
		if err == nil {
			err = s.probe(s.node, builder.finish(), out, func(probe Consumer) error { return s.read(s.left, p, len(s.threads), probe) })
		}
	}
	return err
}

func (s *joinSpill) close() {
	if s != nil {
		s.file.close()
	}
}
