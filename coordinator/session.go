package coordinator

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/ddl"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
)

const defaultUser = "default"

// Session is who is connected, and what their SET and USE statements have done.
// It serves one statement at a time.
type Session struct {
	user       string
	database   string
	settings   settings.Values
	parameters map[string]string
	// temporaryPrefix is set once the session has made a temporary table.
	temporaryPrefix string
}

// User returns the name that the session logged in with.
func (s *Session) User() string { return s.user }

// Login returns a fresh session, if the password is the user's.
func (c *Coordinator) Login(_ context.Context, user, password string) (*Session, error) {
	given, wanted := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(c.config.Password))
	if subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 && user == defaultUser {
		return &Session{user: user, database: catalog.DefaultDatabase}, nil
	}
	code := fault.AuthenticationFailed
	if password == "" && user == defaultUser {
		code = fault.RequiredPassword
	}
	return nil, fault.New(code, "%s: Authentication failed: password is incorrect, or there is no user with such name", user)
}

// Logout ends a session, and drops its temporary tables.
func (c *Coordinator) Logout(session *Session) {
	if session.temporaryPrefix == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	s := &statement{Coordinator: c, Scope: &scope.Scope{
		Context: ctx, Catalog: c.config.Catalog, Snapshot: c.config.Catalog.Current(), TemporaryPrefix: session.temporaryPrefix,
	}}
	if err := s.define(ddl.DropTemporary); err != nil {
		slog.Warn("a session's temporary tables are left for a later one to drop", "error", err)
	}
}
