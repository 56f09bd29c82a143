// Package casefile runs SQL tests, written as text, against any server with ClickHouse's HTTP interface.
//
// [RunAll] turns a folder of case files into subtests; [Run] runs the blocks that [Parse] returns.
//
// A case file is blocks with a blank line between them, run in order in a fresh database.
// A block is one statement, then its data and its expected answer:
//
//	# a comment
//	INSERT INTO t FORMAT CSV
//	< 1,"a"              a line of the request body
//
//	SELECT count() FROM t
//	> count()            a line of the answer: TabSeparatedWithNamesAndTypes,
//	> UInt64             unless the statement has a FORMAT clause
//	> 1
//
//	SELECT nothing FROM t
//	! 47 nothing         an error: its code (* for any), then words that its message must hold
package casefile

import (
	"fmt"
	"strconv"
	"strings"
)

// Block is one statement and what it must answer.
type Block struct {
	Line int // where the block starts
	SQL  string
	Data string   // the request's body, if the statement has one
	Want []string // lines starting with ">", or one starting with "!"
}

// Parse returns the blocks of a case file that hold a statement.
func Parse(text string) ([]Block, error) {
	var blocks []Block
	var block Block
	for i, line := range strings.Split(strings.ReplaceAll(text, "\r\n", "\n")+"\n", "\n") {
		if line != "" {
			if block.Line == 0 {
				block.Line = i + 1
			}
			block.add(line)
			continue
		}
		if problem := block.problem(); problem != "" {
			return nil, fmt.Errorf("line %d: %s", block.Line, problem)
		}
		if block.SQL != "" {
			blocks = append(blocks, block)
		}
		block = Block{}
	}
	return blocks, nil
}

func (b *Block) add(line string) {
	switch mark(line) {
	case '#':
	case '<':
		b.Data += content(line) + "\n"
	case '>', '!':
		b.Want = append(b.Want, line)
	default:
		if b.SQL != "" {
			b.SQL += "\n"
		}
		b.SQL += line
	}
}

// problem describes a mistake that would leave an expectation unchecked.
func (b *Block) problem() string {
	if b.SQL == "" && (b.Data != "" || len(b.Want) > 0) {
		return "data or an answer without a statement"
	}
	for _, line := range b.Want {
		if mark(line) != '!' {
			continue
		}
		if len(b.Want) > 1 {
			return "an error must be the only line of an answer"
		}
		code, _ := parseError(line)
		if _, err := strconv.ParseUint(code, 10, 31); err != nil && code != "*" {
			return "an error needs a code, or * for any"
		}
	}
	return ""
}

// mark returns a line's first byte if that stands alone, and otherwise zero.
func mark(line string) byte {
	if len(line) == 1 || len(line) > 1 && line[1] == ' ' {
		return line[0]
	}
	return 0
}

func content(line string) string { return line[min(2, len(line)):] }

func parseError(line string) (code string, words []string) {
	fields := strings.Fields(content(line))
	if len(fields) == 0 {
		return "", nil
	}
	return fields[0], fields[1:]
}
