package settings

// The limits on one statement, which coordinators and workers both obey.
var (
	MaxThreads     = Int("max_threads", 0, "The most cores that a statement uses on each worker; 0 for all.")
	MaxMemoryUsage = Int("max_memory_usage", 0,
		"The most bytes that a statement holds on each worker; it spills to disk before that. 0 leaves only --memory-limit.")
)
