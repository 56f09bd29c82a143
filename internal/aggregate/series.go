package aggregate

import (
	"cmp"
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func init() {
	register(Definition{Name: "exponentialMovingAverage", Parameters: "halfLife", Syntax: "x, time",
		Summary: "Averages over time, with weights that halve in each half-life before the latest time.",
		bind: func(c *call) (*Function, error) {
			if p := c.parameters[0]; !isPlainNumber(p.Type) || p.IsNull(0) {
				return nil, fault.New(fault.CannotConvertType, "The half-life of %s must be a number", c.name)
			}
			return modelled(column.Float64, decayModel{c.parameters[0].Float64(0)}), c.require((*column.Type).IsNumber, "a number", 0, 2)
		}})
	register(Definition{Name: "sparkbar", Aliases: []string{"sparkBar"}, Parameters: "width[, from, to]", Syntax: "x, y", bind: bindSparkbar,
		Summary: "Draws y over x as a line of block characters."})
}

// decayModel's state is the weighted sum and the time at which it stands, as Float64s.
type decayModel struct{ halfLife float64 }

type decayed struct{ sum, time float64 }

func (decayModel) Size(*decayed) int { return 0 }

func (m decayModel) Add(a *column.Arena, states []decayed, groups []uint32, args []*column.Vector) {
	times := floats(a, args[1])
	for row, x := range floats(a, args[0]) {
		m.Merge(&states[groups[row]], &decayed{x, times[row]})
	}
}

func (m decayModel) Merge(s, later *decayed) {
	older, newer := *s, *later
	if older.time > newer.time {
		older, newer = newer, older
	}
	*s = decayed{newer.sum + older.sum*math.Exp2((older.time-newer.time)/m.halfLife), newer.time}
}

func (decayModel) Encode(dst []byte, s *decayed) []byte {
	return appendNumber(appendNumber(dst, s.sum), s.time)
}

func (decayModel) Decode(s *decayed, r *reader) {
	*s = decayed{readNumber[float64](r), readNumber[float64](r)}
}

func (m decayModel) Finish(_ *column.Arena, s *decayed, out *column.Builder) {
	appendFloat(out, s.sum*(1-math.Exp2(-1/m.halfLife)))
}

func bindSparkbar(c *call) (*Function, error) {
	if len(c.parameters) == 2 {
		return nil, fault.New(fault.NumberOfArgumentsDoesntMatch, "Aggregate function %s takes both ends of a range, or neither", c.name)
	}
	if t := c.args[0]; !isWord(t) || !t.IsUnsigned() && t.Kind != column.KindDate && t.Kind != column.KindDateTime {
		return nil, c.illegalType(0, "an unsigned integer, a Date or a DateTime")
	}
	width, err := c.integer(0, 0, 2, 1024, fault.BadArguments)
	m := barsModel{width: int(width), to: math.MaxUint64, ranged: len(c.parameters) == 3, whole: c.args[1].IsInteger()}
	for i, end := range []*uint64{&m.from, &m.to} {
		if m.ranged && err == nil {
			var value *column.Vector
			if value, err = c.converted(i+1, c.args[0]); err == nil {
				*end = value.Uint64(0)
			}
		}
	}
	if err == nil && m.from >= m.to {
		err = fault.New(fault.BadArguments, "The range of %s must start before it ends", c.name)
	}
	return modelled(column.String, m), cmp.Or(err, c.require(isPlainNumber, "a number", 1, 2))
}

// barsModel's state is the points as appendNumbers has them, each x and the floatRank of y.
type barsModel struct {
	pairList
	width    int
	from, to uint64
	ranged   bool
	whole    bool // heights are integers
}

func (m barsModel) Add(a *column.Arena, states [][]event, groups []uint32, args []*column.Vector) {
	ys := floats(a, args[1])
	for row, x := range words(a, args[0]) {
		if x >= m.from && x <= m.to {
			push(&states[groups[row]], event{x, floatRank(ys[row])})
		}
	}
}

func (m barsModel) Finish(_ *column.Arena, s *[]event, out *column.Builder) {
	points := *s
	if sortEvents(points); len(points) > 0 && !m.ranged {
		m.from, m.to = points[0][0], points[len(points)-1][0]
	}
	heights, blocks := m.heights(points), []rune(" ▁▂▃▄▅▆▇█")
	var bars []rune
	switch tallest := slices.Max(heights); {
	case tallest == 0:
	case m.from == m.to:
		bars = blocks[8:]
	default:
		for _, height := range heights {
			level := height / (tallest / 7)
			if m.whole {
				level = height * 7 / tallest
			}
			if height == 0 || math.IsNaN(level) {
				level = -1
			}
			bars = append(bars, blocks[int(min(level+1, 8))])
		}
	}
	out.AppendString(string(bars))
}

// heights returns, for each bar, the mean over its values of x of the sum of the positive ys.
func (m barsModel) heights(sorted []event) []float64 {
	heights, counts := make([]float64, m.width), make([]float64, m.width)
	var last uint64
	for _, p := range sorted {
		if y := floatOfRank(p[1]); y > 0 {
			bar := int(min(float64(m.width)/(float64(m.to-m.from)+1)*float64(p[0]-m.from), float64(m.width-1)))
			if heights[bar] += y; counts[bar] == 0 || p[0] != last {
				counts[bar]++
			}
			last = p[0]
		}
	}
	for bar := range heights {
		if heights[bar] /= max(counts[bar], 1); m.whole {
			heights[bar] = math.Trunc(heights[bar])
		}
	}
	return heights
}
