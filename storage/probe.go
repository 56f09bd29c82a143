package storage

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/eskerdb/esker/internal/fault"
)

// probeWriters trades the chance of catching a faulty store against start-up time: MinIO's
// losers each sleep for up to 50 ms.
const probeWriters = 6

// Probe checks that the bucket can order commits: when several writers create one key, at
// once or in turn, exactly one must win and its bytes must stay. It uses keys under "probe/"
// and deletes them.
func Probe(ctx context.Context, bucket Bucket) error {
	key := probePrefix + rand.Text()
	racing, inTurn := key+"-racing", key+"-in-turn"
	raceResults, turnResults := make([]error, probeWriters), make([]error, 2)

	var wg sync.WaitGroup
	start := make(chan struct{})
	for writer := range raceResults {
		wg.Go(func() {
			defer fault.Recover(&raceResults[writer])
			<-start
			raceResults[writer] = bucket.Create(ctx, racing, probeData(writer))
		})
	}
	close(start)
	for writer := range turnResults {
		turnResults[writer] = bucket.Create(ctx, inTurn, probeData(writer))
	}
	err := judgeProbe(ctx, bucket, inTurn, "one after another", turnResults)
	wg.Wait()
	if err == nil {
		err = judgeProbe(ctx, bucket, racing, "at the same time", raceResults)
	}
	if deleteErr := bucket.Delete(ctx, racing, inTurn); err == nil && deleteErr != nil {
		return fmt.Errorf("cannot delete from the store: %w", deleteErr)
	}
	return err
}

func probeData(writer int) []byte { return fmt.Appendf(nil, "writer %d", writer) }

func judgeProbe(ctx context.Context, bucket Bucket, key, manner string, results []error) error {
	const refusal = "The store is unsafe for Esker, which needs atomic conditional writes (If-None-Match): "
	var winners []int
	for writer, err := range results {
		if err == nil {
			winners = append(winners, writer)
		} else if !errors.Is(err, ErrExists) {
			return fmt.Errorf("cannot write to the store: %w", err)
		}
	}
	if len(winners) != 1 {
		return fault.New(fault.S3Error, refusal+"%d of %d writers that created one key %s succeeded", len(winners), len(results), manner)
	}
	stored, err := bucket.Get(ctx, key)
	if err != nil {
		return fmt.Errorf("cannot read back from the store: %w", err)
	}
	if !bytes.Equal(stored, probeData(winners[0])) {
		return fault.New(fault.S3Error, refusal+"of writers that created one key %s, one that was refused replaced the winner's bytes", manner)
	}
	return nil
}

const probePrefix = "probe/"

var probeKey = regexp.MustCompile(`^` + probePrefix + `[A-Z2-7]{26,}-(racing|in-turn)$`)

// DeleteProbes deletes the keys that a [Probe] left before a time, as its process died.
func DeleteProbes(ctx context.Context, bucket Bucket, before time.Time) error {
	var keys []string
	for object, err := range bucket.List(ctx, probePrefix, "") {
		if err != nil {
			return err
		}
		if probeKey.MatchString(object.Key) && object.Modified.Before(before) {
			keys = append(keys, object.Key)
		}
	}
	return bucket.Delete(ctx, keys...)
}
