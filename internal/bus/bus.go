// Package bus carries jobs from coordinators to workers. Each carrier is a [job.Runner].
package bus

import "github.com/eskerdb/esker/internal/job"

// InProcess returns the carrier to a worker in the same process. It is a function call: jobs,
// bodies and rows pass by reference, with no copy.
func InProcess(worker job.Runner) job.Runner { return worker }
