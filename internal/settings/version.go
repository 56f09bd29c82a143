package settings

// What the server tells clients about the ClickHouse that it is compatible with. They choose features by these.
const (
	CompatibleVersion  = "26.1.1.1"
	CompatibleRevision = 54460 // of the native protocol
)
