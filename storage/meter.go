package storage

import (
	"context"
	"sync/atomic"
)

// Usage counts requests to buckets, retries included. Reads that a [Store] serves from a
// local disk are not requests.
type Usage struct {
	Reads, Writes, Lists, Deletes int64
	BytesRead, BytesWritten       int64
}

// Meter adds up the requests of one piece of work, such as a query. Its zero value is ready.
type Meter struct {
	requests, bytes [requestKinds]atomic.Int64
}

type requestKind int

const (
	readRequest requestKind = iota
	writeRequest
	listRequest
	deleteRequest
	requestKinds
)

type meterKey struct{}

var processMeter Meter

// WithMeter returns a context whose requests are counted by meter.
func WithMeter(ctx context.Context, meter *Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, meter)
}

// TotalUsage returns the requests of the whole process so far.
func TotalUsage() Usage { return processMeter.Usage() }

// Usage returns the counts so far.
func (m *Meter) Usage() Usage {
	return Usage{
		Reads: m.requests[readRequest].Load(), BytesRead: m.bytes[readRequest].Load(),
		Writes: m.requests[writeRequest].Load(), BytesWritten: m.bytes[writeRequest].Load(),
		Lists: m.requests[listRequest].Load(), Deletes: m.requests[deleteRequest].Load(),
	}
}

func count(ctx context.Context, kind requestKind, requests, bytes int) {
	own, _ := ctx.Value(meterKey{}).(*Meter)
	for _, meter := range [...]*Meter{&processMeter, own} {
		if meter != nil {
			meter.requests[kind].Add(int64(requests))
			meter.bytes[kind].Add(int64(bytes))
		}
	}
}

// AddUsage counts, in the context's meter, requests that another process made for it.
func AddUsage(ctx context.Context, usage Usage) {
	if m, ok := ctx.Value(meterKey{}).(*Meter); ok {
		for kind, requests := range [...]int64{usage.Reads, usage.Writes, usage.Lists, usage.Deletes} {
			m.requests[kind].Add(requests)
		}
		m.bytes[readRequest].Add(usage.BytesRead)
		m.bytes[writeRequest].Add(usage.BytesWritten)
	}
}
