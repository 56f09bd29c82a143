package catalog

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"sort"
)

// LedgerRun is an immutable object of a ledger's files, in order of path and ETag:
//
//	block | block | … | index
//
// Each is framed as a log entry is, around compressed CBOR. A path's versions share a block.
type LedgerRun struct {
	Key   string    `cbor:"1,keyasint"`
	Files int       `cbor:"2,keyasint"`
	Index runExtent `cbor:"3,keyasint"`
}

// runExtent is where a block or the index lies, and the last path that it covers.
type runExtent struct {
	At   int64  `cbor:"1,keyasint,omitempty"`
	Size int64  `cbor:"2,keyasint,omitempty"`
	Last string `cbor:"3,keyasint,omitempty"`
}

const (
	runMagic = "ESKP"
	// blockWeight is how many files and bad rows fill a block. A look-up reads one block of each run.
	blockWeight = 1024
	// runGrowth is how much larger than a new run an old one must be to stay out of it.
	runGrowth = 3
)

// LedgerReader reads one state of a ledger, on one goroutine. It keeps the last block that it
// read of each run, so look-ups in order of path read each block once at most.
type LedgerReader struct {
	ledger *Ledger
	runs   []runReader
}

type runReader struct {
	LedgerRun
	catalog *Catalog
	index   []runExtent
	block   []LedgerFile
	blockAt int
}

// ReadLedger returns a reader. It reads nothing until it must.
func (c *Catalog) ReadLedger(ledger *Ledger) *LedgerReader {
	r := &LedgerReader{ledger: ledger}
	for _, run := range ledger.Runs {
		r.runs = append(r.runs, runReader{LedgerRun: run, catalog: c})
	}
	return r
}

// Versions returns the latest word on each version of a path.
func (r *LedgerReader) Versions(ctx context.Context, path string) ([]*LedgerFile, error) {
	versions := slices.Collect(withPrefix(&r.ledger.recent, pairKey(path, "")))
	for i := range slices.Backward(r.runs) {
		block, err := r.runs[i].blockOf(ctx, path)
		if err != nil {
			return nil, err
		}
		for at := sort.Search(len(block), func(i int) bool { return block[i].Path >= path }); at < len(block) && block[at].Path == path; at++ {
			if !slices.ContainsFunc(versions, func(newer *LedgerFile) bool { return newer.ETag == block[at].ETag }) {
				versions = append(versions, &block[at])
			}
		}
	}
	return versions, nil
}

// All yields the ledger's files in order of path and ETag.
func (r *LedgerReader) All(ctx context.Context) iter.Seq2[*LedgerFile, error] {
	return r.merged(ctx, 0)
}

// merged yields the recent files and those of the runs from one on. Of equal ones it gives the newest.
func (r *LedgerReader) merged(ctx context.Context, from int) iter.Seq2[*LedgerFile, error] {
	return func(yield func(*LedgerFile, error) bool) {
		runs := r.runs[from:]
		heads, next := make([][]LedgerFile, len(runs)+1), make([]int, len(runs))
		for _, file := range slices.SortedFunc(slices.Values(r.ledger.recent.Values()), compareFiles) {
			heads[len(runs)] = append(heads[len(runs)], *file)
		}
		for {
			var least *LedgerFile
			for i := range heads {
				if len(heads[i]) == 0 && i < len(runs) {
					var err error
					if heads[i], err = runs[i].blockNumber(ctx, next[i]); err != nil {
						yield(nil, err)
						return
					}
					next[i]++
				}
				if len(heads[i]) > 0 && (least == nil || compareFiles(&heads[i][0], least) <= 0) {
					least = &heads[i][0]
				}
			}
			if least == nil || !yield(least, nil) {
				return
			}
			for i, head := range heads {
				if len(head) > 0 && compareFiles(&head[0], least) == 0 {
					heads[i] = head[1:]
				}
			}
		}
	}
}

func (r *runReader) blockOf(ctx context.Context, path string) ([]LedgerFile, error) {
	if path > r.Index.Last {
		return nil, nil
	}
	if err := r.readIndex(ctx); err != nil {
		return nil, err
	}
	return r.blockNumber(ctx, sort.Search(len(r.index), func(i int) bool { return r.index[i].Last >= path }))
}

// blockNumber returns nothing for a block past the end.
func (r *runReader) blockNumber(ctx context.Context, n int) (_ []LedgerFile, err error) {
	if err := r.readIndex(ctx); err != nil || n >= len(r.index) {
		return nil, err
	}
	if r.block == nil || r.blockAt != n {
		if block := r.index[n]; block.At < 0 || block.Size < 0 || block.At > r.Index.At-block.Size {
			return nil, damaged(r.Key, "its index names a block outside it")
		}
		r.block, err = readExtent[LedgerFile](ctx, r, r.index[n])
		r.blockAt = n
	}
	return r.block, err
}

func (r *runReader) readIndex(ctx context.Context) (err error) {
	if r.index == nil {
		r.index, err = readExtent[runExtent](ctx, r, r.Index)
	}
	return err
}

func readExtent[T any](ctx context.Context, r *runReader, extent runExtent) (items []T, _ error) {
	data := make([]byte, extent.Size)
	if err := r.catalog.bucket.ReadAt(ctx, r.Key, data, extent.At); err != nil {
		return nil, fmt.Errorf("read a ledger: %w", err)
	}
	body, err := unframe(r.Key, runMagic, data)
	if err != nil {
		return nil, err
	}
	if body, err = decompress(body); err == nil {
		err = Unmarshal(body, &items)
	}
	if err != nil {
		return nil, damaged(r.Key, err.Error())
	}
	return items, nil
}

// FoldLedger moves a ledger's recent files out of the snapshot into a new run. That absorbs the
// newest runs that are not much larger, so their number grows with the logarithm of the files.
// If another fold gets in first, this one does nothing.
func (c *Catalog) FoldLedger(ctx context.Context, name LedgerName) error {
	snapshot := c.Current()
	ledger := snapshot.Ledger(name)
	if ledger.Recent() == 0 {
		return nil
	}
	fold := &LedgerFold{Keep: len(ledger.Runs), Folded: ledger.Folded, Run: LedgerRun{Key: newObjectKey(LedgerPrefix, snapshot.Commit)}}
	for files := ledger.Recent(); fold.Keep > 0 && ledger.Runs[fold.Keep-1].Files < runGrowth*files; fold.Keep-- {
		files += ledger.Runs[fold.Keep-1].Files
	}
	upload, err := c.bucket.Upload(ctx, fold.Run.Key)
	if err != nil {
		return fmt.Errorf("write a ledger: %w", err)
	}
	defer upload.Abort()
	if err = fold.Run.write(upload, c.ReadLedger(ledger).merged(ctx, fold.Keep)); err == nil {
		err = upload.Commit()
	}
	if err != nil {
		return fmt.Errorf("write a ledger: %w", err)
	}
	tx := snapshot.Begin("ledger")
	tx.Ledgers = []LedgerChange{{LedgerName: name, Fold: fold}}
	_, err = c.Commit(ctx, tx)
	return err
}

// write stores files that are in order, and fills in the run's description.
func (run *LedgerRun) write(out io.Writer, files iter.Seq2[*LedgerFile, error]) error {
	var index []runExtent
	var block []*LedgerFile
	put := func(body []byte) error {
		data := frame(runMagic, formatVersion, compress(body))
		run.Index.At, run.Index.Size = run.Index.At+run.Index.Size, int64(len(data))
		_, err := out.Write(data)
		return err
	}
	endBlock := func() error {
		err := put(must(Marshal(&block)))
		index, block = append(index, run.Index), block[:0]
		return err
	}
	weight := 0
	for file, err := range files {
		if err == nil && weight >= blockWeight && file.Path != run.Index.Last {
			weight, err = 0, endBlock()
		}
		if err != nil {
			return err
		}
		block, weight, run.Index.Last = append(block, file), weight+1+len(file.BadRows), file.Path
		run.Files++
	}
	if err := endBlock(); err != nil {
		return err
	}
	return put(must(Marshal(&index)))
}

// Checkpoint writes the current snapshot out of turn, which spares start-ups a stretch of large entries.
func (c *Catalog) Checkpoint(ctx context.Context) error { return c.writeCheckpoint(ctx, c.Current()) }
