package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/httpapi"
	"github.com/eskerdb/esker/storage"
)

// observe adds what supervisors ask of every process.
func observe(routes *http.ServeMux, m metrics, ready func(context.Context) error) {
	routes.HandleFunc("/ping", httpapi.Ping)
	routes.Handle("/metrics", promhttp.HandlerFor(m, promhttp.HandlerOpts{}))
	routes.HandleFunc("/ready", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
		defer cancel()
		if err := ready(ctx); err != nil {
			http.Error(w, "Not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		httpapi.Ping(w, r)
	})
}

// metrics reads each number when it is asked for, so that counting costs the rest of the program nothing more.
type metrics struct{ *prometheus.Registry }

// add registers a counter if the name ends in _total, and else a gauge. A label is its name and its value.
func (m metrics) add(name, help string, value func() int64, label ...string) {
	options := prometheus.Opts{Namespace: "esker", Name: name, Help: help}
	if label != nil {
		options.ConstLabels = prometheus.Labels{label[0]: label[1]}
	}
	read := func() float64 { return float64(value()) }
	if strings.HasSuffix(name, "_total") {
		m.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts(options), read))
	} else {
		m.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts(options), read))
	}
}

func newMetrics(store *store, conn *bus.Conn) metrics {
	m := metrics{prometheus.NewRegistry()}
	m.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	const requests, moved = "Requests to buckets.", "Bytes moved to and from buckets."
	m.add("bucket_requests_total", requests, func() int64 { return storage.TotalUsage().Reads }, "kind", "read")
	m.add("bucket_requests_total", requests, func() int64 { return storage.TotalUsage().Writes }, "kind", "write")
	m.add("bucket_requests_total", requests, func() int64 { return storage.TotalUsage().Lists }, "kind", "list")
	m.add("bucket_requests_total", requests, func() int64 { return storage.TotalUsage().Deletes }, "kind", "delete")
	m.add("bucket_bytes_total", moved, func() int64 { return storage.TotalUsage().BytesRead }, "kind", "read")
	m.add("bucket_bytes_total", moved, func() int64 { return storage.TotalUsage().BytesWritten }, "kind", "write")
	if cache := store.cache; cache != nil {
		m.add("cache_hit_bytes_total", "Bytes read from the disk cache.", func() int64 { return cache.Stats().HitBytes })
		m.add("cache_miss_bytes_total", "Bytes that the disk cache lacked.", func() int64 { return cache.Stats().MissBytes })
		m.add("cache_bytes", "Bytes in the disk cache.", func() int64 { return cache.Stats().Bytes })
	}
	m.add("commit", "The newest commit that this process knows.", func() int64 { return int64(store.catalog.Current().Commit) })
	m.add("nats_up", "1 while NATS is connected.", func() int64 { return int64(column.Flag(conn.IsUp())) })
	return m
}

func (m metrics) ofWorker(serving *bus.Server) metrics {
	m.add("worker_jobs_running", "Jobs that this worker is running.", func() int64 { return serving.Describe().Running })
	m.add("worker_jobs_total", "Jobs that this worker has run.", func() int64 { return serving.Describe().Finished })
	return m
}

func (m metrics) ofCoordinator(c *coordinator.Coordinator, store *catalog.Catalog, d *bus.Dispatcher) metrics {
	m.add("queries_running", "Statements that run or wait.", func() int64 { return int64(c.Statements().Running) })
	m.add("queries_total", "Statements that have ended.", func() int64 { return int64(c.Statements().Ended) })
	m.add("queries_failed_total", "Statements that have failed.", func() int64 { return int64(c.Statements().Failed) })
	m.add("commits_total", "Transactions that this process has committed.", func() int64 { return store.Answered(catalog.Accepted) })
	for _, outcome := range []catalog.Outcome{catalog.SentBack, catalog.PlanAgain, catalog.DropJob, catalog.StartAgain} {
		m.add("send_backs_total", "Transactions that met a conflict.", func() int64 { return store.Answered(outcome) }, "outcome", fmt.Sprint(outcome))
	}
	m.add("workers", "Workers that take jobs.", func() int64 { return int64(len(d.Workers())) })
	m.add("jobs_sent_total", "Jobs and fragments sent to other processes.", func() int64 { return d.Stats().Sent })
	m.add("jobs_retried_total", "Those that a worker lost.", func() int64 { return d.Stats().Retried })
	m.add("jobs_unsendable_total", "Jobs run here because they could not be encoded.", func() int64 { return d.Stats().Unsendable })
	m.add("queue_depth", "Jobs that wait for a free worker.", func() int64 {
		return int64(len(slices.DeleteFunc(d.Jobs.List(), func(j bus.Status) bool { return j.State != bus.Queued })))
	})
	return m
}
