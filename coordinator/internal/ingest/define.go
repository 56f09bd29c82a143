package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/ddl"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/pipe"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/storage"
)

// create stores a statement as a definition that check accepts. One that is replaced keeps its ledger.
func create(kind string, name sql.TableName, mode sql.CreateMode, text func(sql.TableName) string, check func(*scope.Scope, *catalog.Transaction, *pipe.Definition) error) ddl.Change {
	return func(in *scope.Scope, tx *catalog.Transaction) error {
		d := &pipe.Definition{
			Kind: kind, Name: in.Qualify(name), Parameters: in.Parameters,
			User: in.Session.User, UserID: in.Definer(), Database: in.Session.Database, Created: time.Now().UnixNano(),
		}
		if in.Snapshot.Database(d.Name.Database) == nil {
			return fault.New(fault.UnknownDatabase, "Database %s does not exist, or cannot hold a %s", sql.QuoteIdentifier(d.Name.Database), kind)
		}
		switch existing, err := pipe.Find(in.Snapshot, kind, d.Name); {
		case err != nil:
		case mode.IfNotExists:
			return nil
		case mode.OrReplace:
			d.Version = existing.Version
		default:
			return fault.New(fault.TableAlreadyExists, "The %s %s already exists", kind, d.Name)
		}
		d.Text = text(sql.TableName{Database: d.Name.Database, Name: d.Name.Table})
		err := check(in, tx, d)
		tx.Objects = append(tx.Objects, d.Change())
		return err
	}
}

// CreatePipe is CREATE PIPE. It makes a missing table at once if the source has a file to go by.
func (s *Service) CreatePipe(p *sql.CreatePipe) ddl.Change {
	text := func(name sql.TableName) string {
		return sql.Format(&sql.CreatePipe{Name: name, PipeSettings: p.PipeSettings, Insert: p.Insert})
	}
	return create(pipe.PipeKind, p.Name, p.CreateMode, text, func(in *scope.Scope, tx *catalog.Transaction, d *pipe.Definition) error {
		l, err := s.inspect(in, d)
		if err != nil {
			return err
		}
		if l.pipe.Subject != "" {
			err = s.checkSubject(l.pipe.Subject)
		} else {
			_, err = l.connect(in.Context)
		}
		if err != nil {
			return err
		}
		in = in.At(in.Snapshot)
		in.Session.Settings = l.pipe.Settings
		prepare := func(p *pipe.Pipe) error {
			if target := in.Snapshot.Table(p.Target); target != nil {
				return checkTarget(in, p, target)
			} else if err := in.RequireDatabase(p.Target.Database); err != nil {
				return err
			}
			return createTarget(in, tx, p)
		}
		if err := prepare(l.pipe); !errors.Is(err, pipe.ErrNeedsSample) {
			return err
		}
		if sampled := l.firstSample(in); sampled != nil {
			d.Structure = sampled.Structure
			return prepare(sampled)
		}
		return nil
	})
}

// inspect returns a loader that only looks.
func (s *Service) inspect(in *scope.Scope, d *pipe.Definition) (*loader, error) {
	own, err := s.Scope(in.Context, d)
	if err != nil {
		return nil, err
	}
	p, err := pipe.Compile(d, own.Binder())
	return &loader{&runner{Service: s, definition: d}, p}, err
}

// firstSample returns the pipe with the columns of its first file, or nil if that cannot be had now.
func (l *loader) firstSample(in *scope.Scope) *pipe.Pipe {
	in = in.At(in.Snapshot)
	var cancel context.CancelFunc
	in.Context, cancel = context.WithTimeout(in.Context, 3*time.Second)
	defer cancel()
	files, err := l.connect(in.Context)
	if err != nil || l.pipe.Subject != "" {
		return nil
	}
	for file, err := range files.List(in.Context, l.pipe.StartAfter) {
		if err != nil {
			break
		}
		if l.pipe.Covers(file) {
			if sampled, err := l.sample(in, &item{file: file}); err == nil {
				return sampled
			}
		}
	}
	return nil
}

// checkSubject keeps users' statements off the subjects that carry jobs and replies.
func (s *Service) checkSubject(subject string) error {
	for _, private := range []string{s.nats.Subject("cluster"), "_INBOX", "$JS", "$SYS"} {
		if pipe.Overlap(subject, private+".>") {
			return fault.New(fault.BadArguments, "The subject %s would take in %s.>, which carries the cluster's own messages; start it with a word of your own", subject, private)
		}
	}
	return nil
}

// CreateTrigger is CREATE TRIGGER.
func (s *Service) CreateTrigger(p *sql.CreateTrigger) ddl.Change {
	text := func(name sql.TableName) string {
		return "CREATE TRIGGER " + name.String() + " ON NATS " + sql.QuoteString(p.Subject) + " AS " + p.Body
	}
	return create(pipe.TriggerKind, p.Name, p.CreateMode, text, func(in *scope.Scope, _ *catalog.Transaction, d *pipe.Definition) error {
		d.Parameters = nil
		if _, err := pipe.CompileTrigger(d); err != nil {
			return err
		}
		if err := s.checkSubject(p.Subject); err != nil {
			return err
		}
		// Without an answer now, the time of creation says where to start.
		if feed, err := s.findFeed(in.Context, p.Subject); err == nil {
			d.Origin = feed.identity
			d.Origin.Sequence = feed.stream.CachedInfo().State.LastSeq
		}
		if old, err := pipe.Find(in.Snapshot, d.Kind, d.Name); err == nil {
			if was, err := pipe.CompileTrigger(old); err == nil && was.Subject == p.Subject {
				d.Origin, d.Created = old.Origin, old.Created
			}
		}
		return nil
	})
}

// AlterPipe is ALTER PIPE.
func AlterPipe(p *sql.AlterPipe) ddl.Change {
	return func(in *scope.Scope, tx *catalog.Transaction) error {
		d, err := pipe.Find(in.Snapshot, pipe.PipeKind, in.Qualify(p.Name))
		if err != nil {
			return err
		}
		if p.Action == sql.RetryPipe {
			d.RetryUpTo = in.Snapshot.Commit
		} else {
			d.Paused = p.Action == sql.PausePipe
		}
		tx.Objects = append(tx.Objects, d.Change())
		return nil
	}
}

// Unloaded is a file that CHECK PIPE lists.
type Unloaded struct {
	catalog.LedgerFile
	Size int64
}

// Check returns the files of a pipe's source that it covers and has not loaded.
func (s *Service) Check(in *scope.Scope, name sql.TableName) (unloaded []Unloaded, _ error) {
	d, err := pipe.Find(in.Snapshot, pipe.PipeKind, in.Qualify(name))
	if err != nil {
		return nil, err
	}
	l, err := s.inspect(in, d)
	if err != nil {
		return nil, err
	} else if l.pipe.Source.Kind == external.Inline {
		return nil, fault.New(fault.NotImplemented, "CHECK PIPE lists files; for nats() see files_pending in system.pipes")
	}
	files, err := l.connect(in.Context)
	if err != nil {
		return nil, err
	}
	ledger := s.Catalog.ReadLedger(in.Snapshot.Ledger(d.Ledger()))
	for file, err := range files.List(in.Context, l.pipe.StartAfter) {
		if errors.Is(err, storage.ErrNotFound) {
			break
		} else if err != nil {
			return nil, err
		}
		entry := catalog.LedgerFile{Path: files.Path(file.Key), ETag: file.ETag}
		versions, err := ledger.Versions(in.Context, entry.Path)
		if err != nil {
			return nil, err
		}
		if wanted, failed := l.pipe.Wants(entry, versions); l.pipe.Covers(file) && (wanted || failed) {
			for _, version := range versions {
				if version.ETag == entry.ETag {
					entry = *version
				}
			}
			unloaded = append(unloaded, Unloaded{entry, file.Size})
		}
	}
	return unloaded, nil
}
