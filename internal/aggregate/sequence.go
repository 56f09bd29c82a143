package aggregate

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func init() {
	register(Definition{Name: "sequenceMatch", Parameters: "pattern", Syntax: "time, condition, ...", bind: bindSequence(column.UInt8, 1),
		Summary: "Says whether the events match a pattern such as '(?1).*(?t>60)(?2)'."})
	register(Definition{Name: "sequenceCount", Parameters: "pattern", Syntax: "time, condition, ...", bind: bindSequence(column.UInt64, unlimited),
		Summary: "Counts the matches of a pattern of events that do not overlap."})
}

// patternStep is one of (?1), ".", ".*" and (?t>60).
type patternStep struct {
	condition uint64 // its bit, or 0 for any event
	repeats   bool
	operator  string // for a gap in time
	gap       uint64
}

var patternToken = regexp.MustCompile(`^(?:\(\?(\d+)\)|\(\?t(<=|<|>=|>|==)(\d+)\)|\.\*?)`)

func parsePattern(text string, conditions int) ([]patternStep, error) {
	steps := []patternStep{{repeats: true}}
	for rest := text; rest != ""; {
		token := patternToken.FindStringSubmatch(rest)
		if token == nil {
			return nil, fault.New(fault.SyntaxError, "Cannot parse the pattern '%s' at position %d", text, len(text)-len(rest)+1)
		}
		step := patternStep{repeats: token[0] == ".*", operator: token[2]}
		number, err := strconv.ParseUint(cmp.Or(token[1], token[3], "0"), 10, 64)
		switch {
		case err != nil || token[1] != "" && (number == 0 || number > uint64(conditions)):
			return nil, fault.New(fault.BadArguments, "The number in %s of the pattern '%s' is out of range", token[0], text)
		case token[1] != "":
			step.condition = 1 << (number - 1)
		case step.operator != "" && steps[len(steps)-1].operator != "":
			return nil, fault.New(fault.BadArguments, "In the pattern '%s', a condition on time must follow an event", text)
		default:
			step.gap = number
		}
		steps, rest = append(steps, step), rest[len(token[0]):]
	}
	return steps, nil
}

func bindSequence(result *column.Type, most uint64) func(c *call) (*Function, error) {
	return func(c *call) (*Function, error) {
		text, err := c.text(0)
		if err = cmp.Or(err, c.requireEvents()); err != nil {
			return nil, err
		}
		steps, err := parsePattern(text, len(c.args)-1)
		return modelled(result, eventsModel{result: func(events []event) (matches uint64) {
			for len(events) > 0 && matches < most {
				end := (&matcher{steps: steps, events: events, stuck: slices.Repeat([]int{len(events) + 1}, len(steps))}).match(0, 0, 0)
				if end < 0 {
					break
				}
				matches, events = matches+1, events[max(end, 1):]
			}
			return matches
		}}), err
	}
}

type matcher struct {
	steps  []patternStep
	events []event
	stuck  []int // for each ".*", the earliest event from which it has failed
	tries  int
}

// match returns where the earliest match of the steps from one on ends, or -1. Gaps are measured
// from the event since.
func (m *matcher) match(step, at, since int) int {
	const maxTries = 10_000_000
	if m.tries++; m.tries > maxTries+len(m.events)*len(m.steps) {
		panic(fault.New(fault.LimitExceeded, "A pattern of events is too costly to match"))
	}
	if step == len(m.steps) {
		return at
	}
	switch s := m.steps[step]; {
	case s.repeats:
		for next := at; next < m.stuck[step]; next++ {
			if end := m.match(step+1, next, next); end >= 0 {
				return end
			}
		}
		m.stuck[step] = min(m.stuck[step], at)
	case s.operator != "":
		return m.matchGap(step, at, since)
	case at < len(m.events) && (s.condition == 0 || m.events[at].met()&s.condition != 0):
		return m.match(step+1, at+1, at)
	}
	return -1
}

func (m *matcher) matchGap(step, at, since int) int {
	s := m.steps[step]
	for ; at < len(m.events); at++ {
		order := cmp.Compare(m.events[at].time()-m.events[since].time(), s.gap)
		if strings.Contains(s.operator, "<=>"[order+1:order+2]) {
			if end := m.match(step+1, at, at); end >= 0 {
				return end
			}
		} else if s.operator[0] != '>' && order >= 0 {
			return -1
		}
	}
	// With no event left, a gap that may be nothing is still met.
	if s.operator[0] == '<' || s.operator == ">=" && s.gap == 0 {
		return m.match(step+1, at, since)
	}
	return -1
}
