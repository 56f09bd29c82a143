package main

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"math"
	"strings"
)

func (s *setup) milliseconds(name string) float64 { return s.times[name].Seconds() * 1000 }

// typical returns the geometric mean of the queries' times.
func (r *race) typical(s *setup) float64 {
	sum := 0.0
	for _, name := range r.queryOrder {
		sum += math.Log(s.milliseconds(name))
	}
	return math.Exp(sum / float64(len(r.queryOrder)))
}

// printTable prints Markdown. A ratio is ClickHouse's figure over Esker's, so above 1 Esker is ahead.
func (r *race) printTable(out io.Writer) {
	header := []string{r.name + ", ms"}
	for _, s := range r.setups {
		header = append(header, s.name)
	}
	for _, s := range r.setups[1:] {
		header = append(header, "vs "+s.name)
	}
	fmt.Fprintf(out, "| %s |\n|---%s|\n", strings.Join(header, " | "), strings.Repeat("|--:", len(header)-1))
	row := func(label string, figure func(*setup) float64) {
		cells := []string{label}
		for _, s := range r.setups {
			cells = append(cells, cell("%.1f", figure(s)))
		}
		for _, s := range r.setups[1:] {
			cells = append(cells, cell("%.2fx", figure(s)/figure(r.setups[0])))
		}
		fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
	}
	for _, data := range r.Data {
		row(data.Name, func(s *setup) float64 { return s.milliseconds(data.Name) })
	}
	for _, name := range r.queryOrder {
		row(name, func(s *setup) float64 { return s.milliseconds(name) })
	}
	row("**queries**", r.typical)
	row("stored MB", func(s *setup) float64 { return s.megabytes })
	fmt.Fprintln(out)
}

func cell(format string, figure float64) string {
	if figure == 0 || math.IsNaN(figure) || math.IsInf(figure, 0) {
		return ""
	}
	return fmt.Sprintf(format, figure)
}

// chart draws each query's speed-up over the quickest ClickHouse setup, as bars from 1x on a scale of doublings.
func chart(races []*race) []byte {
	const rowHeight, origin, perDoubling, width = 17, 330.0, 75.0, 720
	var body bytes.Buffer
	y := 2 * rowHeight
	for _, r := range races {
		rival := r.setups[1]
		for _, s := range r.setups[2:] {
			if r.typical(s) < r.typical(rival) {
				rival = s
			}
		}
		y += rowHeight + 6
		fmt.Fprintf(&body, "<text x='8' y='%d' font-weight='bold'>%s</text>\n", y, html.EscapeString(r.name+", against "+rival.name))
		for _, name := range r.queryOrder {
			y += rowHeight
			ratio := rival.milliseconds(name) / r.setups[0].milliseconds(name)
			length, colour := max(min(math.Log2(ratio), 4.5), -2)*perDoubling, "#2a7f62"
			if ratio < 1 {
				colour = "#b5443c"
			}
			fmt.Fprintf(&body, "<text x='20' y='%d'>%s</text><rect x='%.1f' y='%d' width='%.1f' height='12' fill='%s'/><text x='%.1f' y='%d'>%.2fx</text>\n",
				y, html.EscapeString(name), origin+min(length, 0), y-11, math.Abs(length), colour, origin+max(length, 0)+5, y, ratio)
		}
	}
	return fmt.Appendf(nil, "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='12'>\n"+
		"<rect width='100%%' height='100%%' fill='white'/><text x='8' y='20' font-size='14'>ClickHouse's time over Esker's (logarithmic; right of the line Esker is faster)</text>\n"+
		"<line x1='%.0f' x2='%.0f' y1='%d' y2='%d' stroke='#555'/>\n%s</svg>\n", width, y+rowHeight, origin, origin, 2*rowHeight, y+5, &body)
}
