package catalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

// checkpoint is a snapshot as it is stored. The indexes of names and views are rebuilt from it.
type checkpoint struct {
	Commit       uint64         `cbor:"1,keyasint"`
	Time         int64          `cbor:"2,keyasint"`
	Store        uniqueID       `cbor:"3,keyasint"`
	Entry        uniqueID       `cbor:"4,keyasint"`
	Cutoff       uint64         `cbor:"5,keyasint,omitempty"`
	LastPart     PartID         `cbor:"6,keyasint,omitempty"`
	NamesChanged uint64         `cbor:"7,keyasint,omitempty"`
	Databases    []*Database    `cbor:"8,keyasint,omitempty"`
	Tables       []storedTable  `cbor:"9,keyasint,omitempty"`
	Objects      []*Object      `cbor:"10,keyasint,omitempty"`
	Tokens       []usedToken    `cbor:"11,keyasint,omitempty"`
	Claims       []claim        `cbor:"12,keyasint,omitempty"`
	Origin       uint64         `cbor:"31,keyasint,omitempty"`
	Ledgers      []storedLedger `cbor:"20,keyasint,omitempty"`
}

type storedTable struct {
	ID         TableID    `cbor:"1,keyasint"`
	Name       Name       `cbor:"2,keyasint"`
	Definition Definition `cbor:"3,keyasint"`
	Version    uint64     `cbor:"4,keyasint"`
	Modified   int64      `cbor:"5,keyasint"`
	Dropped    uint64     `cbor:"6,keyasint,omitempty"`
	Changed    stamps     `cbor:"7,keyasint"`
	Parts      []*Part    `cbor:"8,keyasint,omitempty"`
}

// maxCheckpointBytes bounds what a checkpoint may claim to expand to.
const maxCheckpointBytes = 8 << 30

func compress(body []byte) []byte {
	const window = 1 << 17
	options := []zstd.EOption{zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window)}
	return must(zstd.NewWriter(nil, options...)).EncodeAll(body, nil)
}

func decompress(body []byte) ([]byte, error) {
	decoder := must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxCheckpointBytes)))
	defer decoder.Close()
	return decoder.DecodeAll(body, nil)
}

func (s *Snapshot) stored() *checkpoint {
	cp := &checkpoint{
		Commit: s.Commit, Time: s.Time.UnixNano(), Store: s.store, Entry: s.entry,
		Origin: s.origin, Cutoff: s.Cutoff, LastPart: s.lastPart, NamesChanged: s.namesChanged,
		Databases: s.databases.Values(), Objects: s.objects.Values(), Tokens: s.tokens.Values(), Claims: s.claims,
		Ledgers: s.storedLedgers(),
	}
	for _, t := range append(s.tables.Values(), s.dropped.Values()...) {
		cp.Tables = append(cp.Tables, storedTable{
			ID: t.ID, Name: t.Name, Definition: *t.Definition, Version: t.Version,
			Modified: t.Modified.UnixNano(), Dropped: t.Dropped, Changed: t.changed, Parts: t.parts.Values(),
		})
	}
	return cp
}

func (cp *checkpoint) restore() (*Snapshot, error) {
	if slices.Contains(cp.Databases, nil) || slices.Contains(cp.Objects, nil) {
		return nil, errors.New("it has an empty record")
	}
	s := (&Snapshot{
		Commit: cp.Commit, Time: time.Unix(0, cp.Time), store: cp.Store, entry: cp.Entry,
		origin: cp.Origin, Cutoff: cp.Cutoff, lastPart: cp.LastPart, namesChanged: cp.NamesChanged, claims: cp.Claims,
	}).fork()
	for _, database := range cp.Databases {
		s.databases.Set(database.Name, database)
	}
	for _, object := range cp.Objects {
		s.objects.Load(pairKey(object.Kind, object.Name), object)
	}
	for _, used := range cp.Tokens {
		s.tokens.Load(used.Token.key(), used)
	}
	s.restoreLedgers(cp.Ledgers)
	for _, stored := range cp.Tables {
		if err := s.restoreTable(stored); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Snapshot) restoreTable(stored storedTable) error {
	if slices.Contains(stored.Parts, nil) {
		return errors.New("it has an empty part")
	}
	t := (&Table{
		ID: stored.ID, Name: stored.Name, Definition: new(stored.Definition), Version: stored.Version,
		Modified: time.Unix(0, stored.Modified), Dropped: stored.Dropped, changed: stored.Changed,
	}).fork()
	for _, part := range stored.Parts {
		t.parts.Load(part.ID, part)
	}
	if t.Dropped != 0 {
		s.dropped.Set(t.ID, t)
		return nil
	}
	s.tables.Set(t.ID, t)
	s.names.Set(t.Name.key(), t.ID)
	for _, key := range viewKeys(t) {
		s.views.Set(key, t.ID)
	}
	return nil
}

func encodeCheckpoint(s *Snapshot) []byte {
	return frame(checkpointMagic, formatVersion, compress(must(Marshal(s.stored()))))
}

func decodeCheckpoint(commit uint64, data []byte) (*Snapshot, error) {
	key := numberedKey(checkpointPrefix, commit)
	body, err := unframe(key, checkpointMagic, data)
	if err != nil {
		return nil, err
	}
	if body, err = decompress(body); err != nil {
		return nil, damaged(key, err.Error())
	}
	var cp checkpoint
	if err := Unmarshal(body, &cp); err != nil {
		return nil, damaged(key, err.Error())
	}
	if cp.Commit != commit {
		return nil, damaged(key, "it holds another checkpoint's number")
	}
	s, err := cp.restore()
	if err != nil {
		return nil, damaged(key, err.Error())
	}
	return s, nil
}

// checkpointIfDue is called by an entry's writer, so that one process writes each checkpoint.
func (c *Catalog) checkpointIfDue(s *Snapshot) {
	if s.Commit%c.options.CheckpointEvery != 0 || !c.checkpointing.CompareAndSwap(false, true) {
		return
	}
	c.background.Go(func() {
		defer c.checkpointing.Store(false)
		if err := c.writeCheckpoint(c.life, s); err != nil && c.life.Err() == nil {
			slog.Warn("could not write a checkpoint", "commit", s.Commit, "error", err)
		}
	})
}

func (c *Catalog) writeCheckpoint(ctx context.Context, s *Snapshot) (err error) {
	defer fault.Recover(&err)
	_, err = createOnce(ctx, c.bucket, numberedKey(checkpointPrefix, s.Commit), encodeCheckpoint(s), uploadAttempts)
	return err
}

// listNumbered yields in order the numbers in the keys under a prefix, ignoring other keys.
func (c *Catalog) listNumbered(ctx context.Context, prefix, startAfter string) iter.Seq2[uint64, error] {
	return func(yield func(uint64, error) bool) {
		for object, err := range c.bucket.List(ctx, prefix, startAfter) {
			if err != nil {
				yield(0, fmt.Errorf("list %s: %w", prefix, err))
				return
			}
			number, err := strconv.ParseUint(strings.TrimPrefix(object.Key, prefix), 10, 64)
			if err == nil && object.Key == numberedKey(prefix, number) && !yield(number, nil) {
				return
			}
		}
	}
}

// listCheckpoints returns the numbers of the checkpoints up to a commit, in order.
func (c *Catalog) listCheckpoints(ctx context.Context, upTo uint64) (commits []uint64, _ error) {
	for commit, err := range c.listNumbered(ctx, checkpointPrefix, "") {
		if err != nil || commit > upTo {
			return commits, err
		}
		commits = append(commits, commit)
	}
	return commits, nil
}

// loadCheckpoint returns the newest sound checkpoint up to a commit, or nil if there is none.
func (c *Catalog) loadCheckpoint(ctx context.Context, upTo uint64) (*Snapshot, error) {
	commits, err := c.listCheckpoints(ctx, upTo)
	if err != nil {
		return nil, err
	}
	for _, commit := range slices.Backward(commits) {
		data, err := c.bucket.Get(ctx, numberedKey(checkpointPrefix, commit))
		if errors.Is(err, storage.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("read checkpoint %d: %w", commit, err)
		}
		s, err := decodeCheckpoint(commit, data)
		if err == nil {
			return s, nil
		}
		slog.Warn("passing over a checkpoint", "error", err)
	}
	return nil, nil
}
