package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/eskerdb/esker/internal/fault"
)

// A register is three rows with one value, each in a partition of its own, and their sum in a view.
// So a statement that took effect only in part leaves a register that has no value.
const registersPerRound = 2

var registerTables = []string{
	"CREATE TABLE registers (register UInt32, copy UInt8, value Int64) ENGINE = MergeTree PARTITION BY copy ORDER BY register UNIQUE KEY (register, copy)",
	"CREATE MATERIALIZED VIEW sums ENGINE = SummingMergeTree ORDER BY register AS SELECT register, sum(value) AS total FROM registers GROUP BY register",
}

type accessKind uint8

const (
	read accessKind = iota
	put
	add
	erase
)

type access struct {
	kind     accessKind
	register int
	value    int64
}

// freshValue is far from any other, and never 0, which stands for no rows.
func freshValue() int64 { return (1 + rand.Int64N(1<<40)) * 1000 }

func randomAccess(register int) access {
	kinds := []accessKind{read, read, read, read, put, put, add, add, add, erase}
	return access{kinds[rand.IntN(len(kinds))], register, freshValue()}
}

func (a access) String() string {
	switch a.kind {
	case put:
		return fmt.Sprintf("INSERT INTO registers VALUES (%d, 0, %d), (%[1]d, 1, %[2]d), (%[1]d, 2, %[2]d)", a.register, a.value)
	case add:
		return fmt.Sprint("UPDATE registers SET value = value + 1 WHERE register = ", a.register)
	case erase:
		return fmt.Sprint("DELETE FROM registers WHERE register = ", a.register)
	}
	return fmt.Sprintf("SELECT count(), min(value), max(value), (SELECT sum(total) FROM sums WHERE register = %d) FROM registers WHERE register = %[1]d "+
		"SETTINGS distributed_min_rows = 0", a.register)
}

var registerModel = porcupine.Model{
	Init: func() any { return int64(0) },
	Step: func(state, input, output any) (bool, any) {
		switch value, a := state.(int64), input.(access); {
		case a.kind == read:
			return output == value, value
		case a.kind == put:
			return true, a.value
		case a.kind == add && value != 0:
			return true, value + 1
		}
		return true, int64(0)
	},
}

// history is what clients have asked and been told.
type history struct {
	t     *testing.T
	began time.Time

	mu        sync.Mutex
	accesses  map[int][]porcupine.Operation
	unchecked map[int]bool
	// These count the statements by outcome.
	done, failed, unknown int
	longest               time.Duration
}

// send records a statement, and reports whether it succeeded.
func (h *history) send(n *Node, a access) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	operation := porcupine.Operation{Input: a, Call: int64(time.Since(h.began))}
	explaining := time.AfterFunc(time.Minute, func() { h.explainDelay(n) })
	text, err := n.Try(ctx, a.String())
	explaining.Stop()
	operation.Return = int64(time.Since(h.began))
	_, answered := errors.AsType[*fault.Error](err)
	if ctx.Err() != nil || fault.Is(err, fault.LogicalError) || fault.Is(err, fault.CorruptedData) {
		h.t.Errorf("%s: %v", a, err)
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	h.longest = max(h.longest, time.Duration(operation.Return-operation.Call).Round(time.Second))
	switch {
	case err == nil:
		if h.done++; a.kind == read {
			operation.Output = h.valueOf(a, text)
		}
	case a.kind == read || answered && !fault.Is(err, fault.UnknownStatusOfInsert):
		h.failed++
		return false // it promises to have changed nothing, so the history must hold without it
	case errors.Is(err, syscall.ECONNREFUSED):
		h.failed++
		return false
	default:
		h.unknown++
		operation.Return = math.MaxInt64
	}
	if h.accesses == nil {
		h.accesses, h.unchecked = map[int][]porcupine.Operation{}, map[int]bool{}
	}
	h.accesses[a.register], h.unchecked[a.register] = append(h.accesses[a.register], operation), true
	return err == nil
}

func (h *history) explainDelay(n *Node) {
	for _, query := range []string{
		"SELECT elapsed, query FROM system.processes", "SELECT * FROM system.jobs WHERE state IN ('queued', 'running')",
		"SELECT commit, time, operation, table FROM system.commits ORDER BY commit DESC LIMIT 30 SETTINGS max_system_commits = 200",
		"SELECT query_duration_ms, bucket_reads, bucket_writes, query, exception FROM system.query_log ORDER BY event_time DESC LIMIT 10",
	} {
		if text, err := n.Try(h.t.Context(), query); h.t.Context().Err() == nil {
			h.t.Logf("a statement on %s is slow; %s gives %v\n%s", n.Name, query, err, text)
		}
	}
}

func (h *history) valueOf(a access, text string) int64 {
	var count, least, greatest, total int64
	_, err := fmt.Sscan(text, &count, &least, &greatest, &total)
	if err != nil || count != min(least, 3) || greatest != least || total != 3*least {
		h.t.Errorf("register %d is torn: %q", a.register, text)
	}
	return least
}

// check verifies that the history of each register is linearizable.
func (h *history) check() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for register := range h.unchecked {
		if result := porcupine.CheckOperationsTimeout(registerModel, h.accesses[register], time.Minute); result != porcupine.Ok {
			h.t.Errorf("the history of register %d is %s", register, result)
			for _, o := range h.accesses[register] {
				h.t.Log(time.Duration(o.Call), time.Duration(o.Return), o.Input, o.Output)
			}
		}
	}
	clear(h.unchecked)
}

func (h *history) String() string {
	return fmt.Sprintf("%d statements succeeded, %d failed, and %d had no known outcome", h.done, h.failed, h.unknown)
}

func TestTheRegisterModelNoticesALostWrite(t *testing.T) {
	for seen, want := range map[int64]bool{1001: true, 1000: false, 0: false} {
		got := porcupine.CheckOperations(registerModel, []porcupine.Operation{
			{Input: access{kind: put, value: 1000}, Call: 1, Return: 2},
			{Input: access{kind: add}, Call: 3, Return: 4},
			{Input: access{kind: read}, Output: seen, Call: 5, Return: 6},
		})
		if got != want {
			t.Errorf("a read of %d: got %v", seen, got)
		}
	}
}
