package write

import "github.com/eskerdb/esker/catalog"

// Waiting counts the small inserts and the staged upserts that are queued for a table.
func (w *Writer) Waiting(id catalog.TableID) (small, upserts int) {
	return w.small.length(id), w.upserts.length(id)
}

func (q *queue[T]) length(id catalog.TableID) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting[id])
}
