//go:build unix

package cluster

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/eskerdb/esker/internal/testenv"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// chaos is two coordinators and two workers, any of which may be replaced without warning.
type chaos struct {
	*Cluster
	coordinators, workers [2]*Node
	kills                 int
}

func startChaos(t *testing.T) *chaos {
	c := &chaos{Cluster: Start(t)}
	for i := range 2 {
		c.coordinators[i], c.workers[i] = c.Coordinator(), c.Worker()
	}
	for _, statement := range []string{
		"CREATE TABLE t (id UInt64, g UInt8) ENGINE = MergeTree ORDER BY id",
		"CREATE TABLE ordinary (g UInt8, n UInt64) ENGINE = SummingMergeTree ORDER BY g",
		"CREATE TABLE maintained (g UInt8, total UInt64) ENGINE = SummingMergeTree ORDER BY g",
		"CREATE MATERIALIZED VIEW ordinary_mv TO ordinary AS SELECT g, count() AS n FROM t GROUP BY g",
		"CREATE MATERIALIZED VIEW maintained_mv TO maintained MAINTAINED AS SELECT g, sum(id) AS total FROM t GROUP BY g",
	} {
		c.coordinators[0].Run(statement)
	}
	return c
}

// kill replaces a worker and a coordinator.
func (c *chaos) kill() {
	i := c.kills % 2
	c.kills++
	c.workers[i].Kill()
	c.coordinators[i].Kill()
	c.workers[i], c.coordinators[i] = c.Worker(), c.Coordinator()
}

// awaitProgress waits until so many rows are in, so that the next kill falls in the midst of loading.
func (c *chaos) awaitProgress(rows int) {
	c.coordinators[0].Await("SELECT count() >= "+strconv.Itoa(rows)+" FROM t", "1")
}

func (c *chaos) expectOnce(sources, rows int) {
	node := c.coordinators[0]
	node.Await("SELECT files_loaded, files_failed, files_pending, rows_loaded FROM system.pipes", fmt.Sprintf("%d\t0\t0\t%d", sources, rows))
	node.Expect("SELECT count(), uniqExact(id), (SELECT sum(n) FROM ordinary), (SELECT sum(total) FROM maintained) FROM t",
		fmt.Sprintf("%d\t%[1]d\t%[1]d\t%d", rows, rows*(rows-1)/2))
}

func TestFilesLoadOnceThroughKills(t *testing.T) {
	const files, rowsEach = 500, 20
	c := startChaos(t)
	bucket, client := c.S3.NewBucket(t), c.S3.Client()
	c.coordinators[0].Run(fmt.Sprintf("CREATE PIPE p SETTINGS poll_interval = 1 AS INSERT INTO t SELECT * FROM s3('%s/%s/in/**.csv', '%s', '%s')",
		c.S3.Endpoint, bucket, testenv.AccessKey, testenv.SecretKey))
	names := []string{"in/plain-%d.csv", "in/with space %d.csv", "in/a+b/%d+.csv", "in/é/日本語 %d.csv", "in/d=1/100%%25 %d.csv"}
	for dropped, n := range rand.New(rand.NewPCG(1, 2)).Perm(files) {
		var rows strings.Builder
		for id := n * rowsEach; id < (n+1)*rowsEach; id++ {
			fmt.Fprintf(&rows, "%d,%d\n", id, id%7)
		}
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: new(fmt.Sprintf(names[n%len(names)], n)), Body: strings.NewReader(rows.String())})
		switch ok(t, err); dropped {
		case 100, 200, 400:
			c.awaitProgress((dropped - 90) * rowsEach)
			c.kill()
		case 300:
			c.NATS.Kill()
		case 350:
			c.StartNATS()
		}
	}
	c.expectOnce(files, files*rowsEach)
	c.coordinators[1].Expect("CHECK PIPE p", "")

	const wrongSecret = "not-the-right-secret"
	c.coordinators[0].Run(fmt.Sprintf("CREATE PIPE locked AS INSERT INTO t SELECT * FROM s3('%s/%s/in/*.csv', 'nobody', '%s')", c.S3.Endpoint, bucket+"-x", wrongSecret))
	for _, node := range c.coordinators {
		node.Await("SELECT last_error != '' FROM system.pipes WHERE name = 'locked'", "1")
		shown := node.Log() + c.workers[0].Log() + c.workers[1].Log() + node.Run("SHOW CREATE PIPE locked")
		for table := range strings.Lines(node.Run("SHOW TABLES FROM system")) {
			shown += node.Run("SELECT * FROM system.`" + strings.TrimSpace(table) + "` LIMIT 10000")
		}
		if strings.Contains(shown, testenv.SecretKey) || strings.Contains(shown, wrongSecret) {
			t.Errorf("%s shows a secret", node.Name)
		}
	}
}

func TestMessagesLoadOnceThroughKills(t *testing.T) {
	const messages, rounds = 100_000, 4
	c := startChaos(t)
	conn, err := nats.Connect(c.NATSURL)
	ok(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(messages))
	ok(t, err)
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}})
	ok(t, err)
	c.coordinators[0].Run("CREATE PIPE p AS INSERT INTO t SELECT * FROM nats('orders.>', 'JSONEachRow')")
	for id := range messages {
		_, err := js.PublishAsync("orders.new", fmt.Appendf(nil, `{"id":%d,"g":%d}`, id, id%7))
		if ok(t, err); id%2000 == 0 {
			<-js.PublishAsyncComplete()
		}
		if id > 0 && id%(messages/rounds) == 0 {
			c.awaitProgress(id - messages/rounds + 1)
			c.kill()
		}
	}
	select {
	case <-js.PublishAsyncComplete():
	case <-time.After(time.Minute):
	}
	if info, err := stream.Info(t.Context()); err != nil || info.State.Msgs != messages {
		t.Fatalf("the stream is %+v, %v", info, err)
	}
	c.expectOnce(messages, messages)
}
