package pipe

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// The values of on_error.
const (
	SkipFile = "skip_file"
	SkipRow  = "skip_row"
	Pause    = "pause"
)

// Options are a pipe's own settings.
type Options struct {
	PollInterval time.Duration
	// StillFor is how long a local file must have gone unchanged.
	StillFor   time.Duration
	StartAfter string
	StartTime  time.Time

	OnOverwrite, OnError, TargetEngine string
}

func defaultOptions() Options {
	return Options{PollInterval: 10 * time.Second, StillFor: 2 * time.Second, OnOverwrite: "load", OnError: SkipFile, TargetEngine: "MergeTree"}
}

// take sets the options among some settings, and returns the others.
func (o *Options) take(given []sql.Setting) (others []sql.Setting, _ error) {
	setters := map[string]func(string) (wanted string){
		"poll_interval": seconds(&o.PollInterval, 0.01),
		"still_seconds": seconds(&o.StillFor, 0),
		"start_after":   func(text string) string { o.StartAfter = text; return "" },
		"start_time":    moment(&o.StartTime),
		"on_overwrite":  choice(&o.OnOverwrite, "load", "ignore"),
		"on_error":      choice(&o.OnError, SkipFile, SkipRow, Pause),
		"target_engine": choice(&o.TargetEngine, "MergeTree", "Null"),
	}
	for _, setting := range given {
		set := setters[setting.Name]
		if set == nil {
			others = append(others, setting)
			continue
		}
		literal, ok := setting.Value.(*sql.Literal)
		if !ok {
			return nil, fault.New(fault.InvalidSettingValue, "The pipe's setting %s takes a plain value", setting.Name)
		}
		if wanted := set(literalText(literal)); wanted != "" {
			return nil, fault.New(fault.InvalidSettingValue, "The pipe's setting %s takes %s, not %s", setting.Name, wanted, sql.Format(literal))
		}
	}
	return others, nil
}

func literalText(literal *sql.Literal) string {
	if literal.Kind == sql.StringLiteral {
		return literal.Text
	}
	return sql.Format(literal)
}

func seconds(to *time.Duration, least float64) func(string) string {
	return func(text string) string {
		if n, err := strconv.ParseFloat(text, 64); err == nil && n >= least && n <= 1e9 {
			*to = time.Duration(n * float64(time.Second))
			return ""
		}
		return "seconds, at least " + strconv.FormatFloat(least, 'f', -1, 64)
	}
}

func choice(to *string, words ...string) func(string) string {
	return func(text string) string {
		if at := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, text) }); at >= 0 {
			*to = words[at]
			return ""
		}
		return "'" + strings.Join(words, "' or '") + "'"
	}
}

func moment(to *time.Time) func(string) string {
	return func(text string) string {
		for _, layout := range []string{time.DateTime, time.DateOnly, time.RFC3339, "2006-01-02T15:04:05"} {
			if parsed, err := time.Parse(layout, text); err == nil {
				*to = parsed
				return ""
			}
		}
		return "a time in UTC, as in '2025-01-30 12:00:00'"
	}
}
