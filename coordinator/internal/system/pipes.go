package system

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/coordinator/internal/ingest"
	"github.com/eskerdb/esker/internal/pipe"
	"github.com/eskerdb/esker/internal/sql"
)

// ledgerRow is a file of a ledger, or one of its bad rows.
type ledgerRow struct {
	owner catalog.Name
	file  *catalog.LedgerFile
	bad   *catalog.BadRow
}

func ledgerRows(kind string, badRows bool) func(*Sources) ([]ledgerRow, error) {
	return func(s *Sources) (rows []ledgerRow, _ error) {
		for _, d := range pipe.All(s.Snapshot, kind) {
			for file, err := range s.Catalog.ReadLedger(s.Snapshot.Ledger(d.Ledger())).All(s.Context) {
				if err != nil {
					return nil, err
				}
				if !badRows {
					rows = append(rows, ledgerRow{owner: d.Name, file: file})
					continue
				}
				for i := range file.BadRows {
					rows = append(rows, ledgerRow{d.Name, file, &file.BadRows[i]})
				}
			}
		}
		return rows, nil
	}
}

func init() {
	type status = ingest.Status
	statuses := func(kind string) func(*Sources) ([]status, error) {
		return func(s *Sources) ([]status, error) {
			// The last error may quote a row, so a user whom a policy confines sees only its own.
			return slices.DeleteFunc(s.Ingest.Statuses(s.Snapshot, kind), func(one status) bool {
				granted := s.Rights.HasSome(access.Privilege(strings.ToUpper(kind)+"S"), access.On(one.Definition.Name))
				return one.UserID != s.Definer() && (!granted || s.Rights.IsConfined(access.Object{}))
			}), nil
		}
	}
	database := text("database", func(s status) string { return s.Definition.Name.Database })
	name, state := text("name", func(s status) string { return s.Definition.Name.Table }), text("state", status.State)
	lag, lastError := float("lag_seconds", func(s status) float64 { return s.Lag().Seconds() }), text("last_error", status.LastError)
	query := text("create_query", func(s status) string { return sql.WithoutSecrets(s.Text) })
	define("pipes", statuses(pipe.PipeKind), database, name, state,
		count("files_loaded", func(s status) int64 { return s.Ledger.Loaded }),
		count("files_failed", func(s status) int64 { return s.Ledger.Failed }),
		count("files_pending", func(s status) int64 { return s.Pending }),
		count("rows_loaded", func(s status) int64 { return s.Ledger.Rows }),
		lag, lastError, query,
		text("target_database", func(s status) string { return orFail(s.Definition.Destination()).Database }),
		text("target_table", func(s status) string { return orFail(s.Definition.Destination()).Table }),
	)
	define("triggers", statuses(pipe.TriggerKind), database, name, state,
		text("subject", func(s status) string {
			if t, err := pipe.CompileTrigger(s.Definition); err == nil {
				return t.Subject
			}
			return ""
		}),
		count("runs", func(s status) int64 { return s.Ledger.Loaded + s.Runs }),
		count("failures", func(s status) int64 { return s.Ledger.Failed }),
		count("pending", func(s status) int64 { return s.Pending }),
		lag, lastError, query,
	)

	owner := func(r ledgerRow) string { return r.owner.Table }
	ownerDatabase := text("database", func(r ledgerRow) string { return r.owner.Database })
	path, commit := text("path", func(r ledgerRow) string { return r.file.Path }), count("commit", func(r ledgerRow) uint64 { return r.file.Commit })
	raw, cause := text("raw", func(r ledgerRow) string { return r.bad.Raw }), text("error", func(r ledgerRow) string { return r.bad.Error })
	define("pipe_files", ledgerRows(pipe.PipeKind, false), text("pipe", owner), path,
		text("etag", func(r ledgerRow) string { return r.file.ETag }),
		text("state", func(r ledgerRow) string {
			if r.file.Error != "" {
				return "failed"
			}
			return "loaded"
		}),
		count("rows", func(r ledgerRow) int64 { return r.file.Rows }), commit,
		text("error", func(r ledgerRow) string { return r.file.Error }),
		count("rows_skipped", func(r ledgerRow) int64 { return r.file.Skipped }), ownerDatabase,
	)
	define("pipe_errors", ledgerRows(pipe.PipeKind, true), text("pipe", owner), path,
		count("line", func(r ledgerRow) int64 { return r.bad.Line }), raw, cause, commit, ownerDatabase,
	)
	define("trigger_errors", ledgerRows(pipe.TriggerKind, true), text("trigger", owner), path, raw, cause, commit, ownerDatabase)
}
