package catalog

// Preview returns what the snapshot would be with a transaction that is planned on it. The result
// is in no log: its commit number, and the ids of its new parts, mean nothing to anyone else.
func (s *Snapshot) Preview(tx *Transaction) (*Snapshot, error) {
	next := *s
	next.Commit++
	after, _, err := next.apply(tx)
	return after, err
}
