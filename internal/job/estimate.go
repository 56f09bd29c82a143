package job

import "github.com/eskerdb/esker/internal/table/scan"

// Estimate returns [Result.Estimated]: what a scan of a stored table would skip.
type Estimate struct{ Scan Plan }

// Estimated is what is left to read of some Parts after each step of skipping, and the Rows at the end.
type Estimated struct {
	Parts  int
	Stages []scan.Stage
	Rows   int64
}
