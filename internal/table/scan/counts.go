package scan

// Counts returns the Granules, Rows and Bytes of [Scan.Stats], at less cost.
func (s *Scan) Counts() (granules, rows, bytes int64) {
	return s.stats.granules.Load(), s.stats.rows.Load(), s.stats.bytes.Load()
}
