package coordinator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/coordinator/internal/ddl"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
)

// Session is who is connected, and what their SET and USE statements have done.
// It serves one statement at a time.
type Session struct {
	user, userID string
	// credential is the one that it logged in with. It is empty for a pipe or a trigger, which does not log in.
	credential string
	// roles are those of SET ROLE, or nil for the user's default ones.
	roles *access.Members
	// profile is what settings started from.
	profile    access.Profile
	database   string
	settings   settings.Values
	parameters map[string]string
	// temporaryPrefix is set once the session has made a temporary table.
	temporaryPrefix string
}

// Owner is the same for two sessions only if one user opened both, with one password.
func (s *Session) Owner() string { return s.credential }

// Login returns a fresh session, if the password is the user's.
func (c *Coordinator) Login(ctx context.Context, name, password string) (*Session, error) {
	if name == access.DefaultUser {
		given, wanted := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(c.config.Password))
		if subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 {
			return &Session{user: name, userID: name, credential: name, database: catalog.DefaultDatabase}, nil
		} else if password == "" {
			return nil, loginFailure(fault.RequiredPassword, name)
		}
		return nil, loginFailure(fault.AuthenticationFailed, name)
	}
	user, err := c.keeper.Authenticate(ctx, c.config.Catalog, name, password)
	if user == nil {
		return nil, cmp.Or(err, loginFailure(fault.AuthenticationFailed, name))
	}
	return &Session{user: name, userID: user.ID, credential: user.Credential(), database: cmp.Or(user.DefaultDatabase, catalog.DefaultDatabase)}, nil
}

func loginFailure(code fault.Code, user string) error {
	return fault.New(code, "%s: Authentication failed: password is incorrect, or there is no user with such name", user)
}

// identify gives a statement its first settings, which for all but the default user are in the catalog.
func (s *statement) identify(ctx context.Context) error {
	session := s.request.Session
	if session.userID != access.DefaultUser {
		if err := s.lookUpRights(ctx); err != nil {
			return err
		}
		if !s.Profile.Equal(session.profile) { // or an earlier SET would outlast a new limit
			session.profile, session.settings = s.Profile, s.Profile.Values
		}
	}
	s.Session.Settings = merged(session.settings, s.request.Settings)
	return nil
}

// lookUpRights takes the latest snapshot, so that a change of rights binds the next statement on every coordinator.
func (s *statement) lookUpRights(ctx context.Context) (err error) {
	if s.Snapshot, err = s.Catalog.Latest(ctx); err != nil {
		return err
	}
	session := s.request.Session
	if err := s.actAs(session); err != nil {
		return err
	}
	user := s.Rights.User
	if session.credential != "" && (session.credential != user.Credential() || !user.Admits(s.request.Client.Address)) {
		return loginFailure(fault.AuthenticationFailed, session.user)
	}
	session.user = user.Name
	return nil
}

// actAs gives the statement a session's rights as of its snapshot.
func (s *statement) actAs(session *Session) error {
	directory, err := s.keeper.At(s.Snapshot)
	if err != nil {
		return err
	}
	if s.Rights = directory.RightsOf(session.userID, session.roles); s.Rights == nil || s.Rights.User.HasExpired() {
		return fault.New(fault.AuthenticationFailed, "%s: Authentication failed: the user has been dropped, or has expired", session.user)
	}
	s.Present, s.Profile, s.Session.User = s.Snapshot, s.Rights.Profile, s.Rights.User.Name
	return nil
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
