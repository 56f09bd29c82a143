package external

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan/bind"
)

func TestGuard(t *testing.T) {
	for _, address := range strings.Fields(`169.254.169.254:80 169.254.170.2:80 [::ffff:169.254.169.254]:80 [fe80::1%eth0]:80
		[fd00:ec2::254]:80 [64:ff9b::a9fe:a9fe]:80 100.100.100.200:80 168.63.129.16:80 224.0.0.1:80 nonsense`) {
		if err := guard("tcp", address, nil); !fault.Is(err, fault.UnacceptableURL) {
			t.Errorf("%s: got %v", address, err)
		}
	}
	for _, address := range strings.Fields(`127.0.0.1:9000 10.0.0.7:443 [::1]:80 203.0.113.9:443 [2001:db8::1]:443`) {
		if err := guard("tcp", address, nil); err != nil {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestGlob(t *testing.T) {
	for _, c := range []struct{ pattern, prefix, yes, no string }{
		{"a/*.csv", "a/", "a/x.csv a/.csv a/é+.csv", "a/b/x.csv a/xxcsv b/a/x.csv"},
		{"a/**.csv", "a/", "a/x.csv a/b/c/x.csv", "ax.csv"},
		{"a/**/x", "a/", "a/x a/b/c/x", "a/bx"},
		{"**/x", "", "x b/c/x", "bx"},
		{"/x*", "/x", "/x1", "x1"},
		{"d?y", "d", "day déy", "d/y dy"},
		{"{a,b*,}.(1)", "", "a.(1) bcd.(1) .(1)", "c.(1) a.1"},
		{"n{08..11}", "n", "n08 n11", "n8 n12 n07"},
		{"n{8..11}", "n", "n8 n11", "n08"},
		{"plain[1].csv", "plain[1].csv", "plain[1].csv", "plain1.csv"},
	} {
		g, err := CompileGlob(c.pattern)
		if err != nil || g.Prefix != c.prefix {
			t.Fatalf("%s: %+v, %v", c.pattern, g, err)
		}
		for _, path := range strings.Fields(c.yes + " " + c.no) {
			if want := slices.Contains(strings.Fields(c.yes), path); g.Match(path) != want {
				t.Errorf("%s on %s: want %v", c.pattern, path, want)
			}
		}
	}
	if _, err := CompileGlob("{1..999999999}"); !fault.Is(err, fault.BadArguments) {
		t.Errorf("a huge range: %v", err)
	}
}

func FuzzGlob(f *testing.F) {
	f.Add("a/{b,c}/{01..03}.csv")
	f.Fuzz(func(t *testing.T, pattern string) {
		g, err := CompileGlob(pattern)
		texts, tooMany := expandBraces(pattern, 100)
		if err != nil || tooMany != nil || strings.ContainsAny(pattern, "*?") {
			return
		}
		for _, text := range texts {
			if !g.Match(text) || !strings.HasPrefix(text, g.Prefix) {
				t.Errorf("%q does not match %q", pattern, text)
			}
		}
	})
}

func TestS3Arguments(t *testing.T) {
	const address = "http://h:9/b/k"
	at := Bucket{Name: "b", Endpoint: "http://h:9"}
	keys := Bucket{Name: "b", Endpoint: "http://h:9", AccessKeyID: "id", SecretAccessKey: "secret"}
	token, unsigned := keys, at
	token.SessionToken, unsigned.NoSign = "token", true
	for args, want := range map[string]Source{
		address:                                                {Bucket: at},
		address + " CSV auto gzip":                             {Bucket: at, Format: "CSV", Compression: "gzip"},
		address + " nosign CSV":                                {Bucket: unsigned, Format: "CSV"},
		address + " id secret":                                 {Bucket: keys},
		address + " id secret auto":                            {Bucket: keys},
		address + " id secret token":                           {Bucket: token},
		address + " id secret token TSV auto zstd":             {Bucket: token, Format: "TSV", Compression: "zstd"},
		address + " id secret format=TSV":                      {Bucket: keys, Format: "TSV"},
		"s3://b/k":                                             {Bucket: Bucket{Name: "b"}},
		"https://b.s3.eu-west-3.amazonaws.com/%6b":             {Bucket: Bucket{Name: "b", Region: "eu-west-3"}},
		"https://s3-us-gov-west-1.amazonaws.com/b/k":           {Bucket: Bucket{Name: "b", Region: "us-gov-west-1"}},
		"https://b.oss-cn-beijing.example.com/k":               {Bucket: Bucket{Name: "b", Endpoint: "https://oss-cn-beijing.example.com", VirtualHost: true}},
		"https://s3.amazonaws.com.example.com/b/k":             {Bucket: Bucket{Name: "b", Endpoint: "https://s3.amazonaws.com.example.com"}},
		address + " access_key_id=id secret_access_key=secret": {Bucket: keys},
	} {
		call := bind.TableCall{Name: "s3"}
		for _, arg := range strings.Fields(args) {
			name, value, named := strings.Cut(arg, "=")
			if !named {
				name, value = "", arg
			}
			call.Arguments = append(call.Arguments, bind.TableArgument{Name: name, Value: column.OfStrings(value)})
		}
		want.Kind, want.Pattern = S3, "k"
		if got, err := Parse(call); err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s: got %#v, %v", args, got, err)
		}
	}
}

type answering func(*http.Request) *http.Response

func (a answering) RoundTrip(r *http.Request) (*http.Response, error) { return a(r), nil }

func TestFindRegion(t *testing.T) {
	client := &http.Client{CheckRedirect: bucketClient.CheckRedirect, Transport: answering(func(r *http.Request) *http.Response {
		return &http.Response{StatusCode: http.StatusMovedPermanently, Header: http.Header{"X-Amz-Bucket-Region": {"of " + r.URL.Path}}, Body: http.NoBody}
	})}
	if got := findRegion(t.Context(), client, "b"); got != "of /b" {
		t.Errorf("got %q", got)
	}
}

// Several cursors must number the batches as one would, and a failure must come after all that precedes it.
func TestChainKeepsOrder(t *testing.T) {
	broken := errors.New("broken")
	for seed := range uint64(200) {
		dice, files, total := rand.New(rand.NewPCG(seed, 0)), []File{}, 0
		sources, failsAt := map[string]column.Source{}, -1
		for i := range dice.IntN(30) {
			files = append(files, File{Key: fmt.Sprint(i)})
			if failsAt < 0 && dice.IntN(40) == 0 {
				failsAt = total
				continue
			}
			var batches []column.Batch
			for range dice.IntN(4) {
				batches, total = append(batches, column.Batch{Columns: []*column.Vector{column.Of(column.UInt64, uint64(total))}, Rows: 1}), total+1
			}
			sources[fmt.Sprint(i)] = column.SourceOf(batches...)
		}
		c := newChain(t.Context(), files, func(_ context.Context, f File) (column.Source, error) {
			if sources[f.Key] == nil {
				return nil, broken
			}
			return sources[f.Key], nil
		})
		var cursors sync.WaitGroup
		seen := make([]int, total+1)
		var mu sync.Mutex
		for range 4 {
			cursors.Go(func() {
				for next := c.Cursor(); ; {
					batch, sequence, err := next(nil)
					if errors.Is(err, io.EOF) {
						return
					}
					if err != nil && sequence != failsAt || err == nil && failsAt < 0 && batch.Columns[0].Uint64(0) != uint64(sequence) {
						t.Errorf("seed %d: sequence %d is wrong, with %v", seed, sequence, err)
					}
					mu.Lock()
					seen[sequence]++
					mu.Unlock()
					if err != nil {
						return
					}
				}
			})
		}
		cursors.Wait()
		c.Close()
		if failsAt >= 0 {
			total = failsAt
		}
		if slices.ContainsFunc(seen[:total], func(n int) bool { return n != 1 }) || failsAt >= 0 && seen[failsAt] == 0 {
			t.Errorf("seed %d: batches were seen %v times", seed, seen)
		}
	}
}
