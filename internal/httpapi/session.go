package httpapi

import (
	"cmp"
	"strconv"
	"sync"
	"time"

	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/fault"
)

const (
	defaultSessionSeconds = "60"
	mostSessionSeconds    = 3600
)

type sessionID struct{ user, name string }

type session struct {
	*coordinator.Session
	busy   bool
	expiry *time.Timer
}

// sessions keeps what SET and USE did from one request to the next with the same session_id.
type sessions struct {
	mu     sync.Mutex
	byID   map[sessionID]*session
	logout func(*coordinator.Session)
}

// enter gives the request its named session, if it names one, until leave is called.
func (s *sessions) enter(in *input, request *coordinator.Request) (leave func(), err error) {
	id := sessionID{request.Session.Owner(), in.get("session_id")}
	if id.name == "" {
		return func() { s.logout(request.Session) }, nil
	}
	seconds, err := strconv.ParseUint(cmp.Or(in.get("session_timeout"), defaultSessionSeconds), 10, 32)
	if err != nil || seconds > mostSessionSeconds {
		return nil, fault.New(fault.InvalidSessionTimeout, "session_timeout must be a number of seconds up to %d", mostSessionSeconds)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.byID[id]
	switch {
	case current == nil && in.flag("session_check"):
		return nil, fault.New(fault.SessionNotFound, "Session %s not found", id.name)
	case current == nil:
		current = &session{Session: request.Session}
	case current.busy:
		return nil, fault.New(fault.SessionIsLocked, "Session %s is locked by a concurrent client", id.name)
	default:
		current.expiry.Stop()
		current = &session{Session: current.Session} // a timer that has already fired ends only the old one
	}
	s.byID[id], current.busy, request.Session = current, true, current.Session
	if in.flag("close_session") {
		return func() { s.end(id, current) }, nil
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		current.busy, current.expiry = false, time.AfterFunc(time.Duration(seconds)*time.Second, func() { s.end(id, current) })
	}, nil
}

func (s *sessions) end(id sessionID, ended *session) {
	s.mu.Lock()
	isLatest := s.byID[id] == ended
	if isLatest {
		delete(s.byID, id)
	}
	s.mu.Unlock()
	if isLatest {
		s.logout(ended.Session)
	}
}
