// Package httpapi serves ClickHouse's HTTP interface. [New] returns the handler.
package httpapi

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/fault"
	_ "github.com/eskerdb/esker/internal/format/all" // clients name formats
	"github.com/eskerdb/esker/internal/job"
)

type handler struct {
	coordinator *coordinator.Coordinator
	sessions    sessions
	patience    time.Duration
}

// New returns the handler of SQL at / and /query. Patience is how long a client may leave it waiting for more of a request.
func New(c *coordinator.Coordinator, patience time.Duration) http.Handler {
	return &handler{coordinator: c, patience: patience, sessions: sessions{byID: map[sessionID]*session{}, logout: c.Logout}}
}

// Ping answers that the process is alive.
func Ping(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=UTF-8")
	_, _ = io.WriteString(w, "Ok.\n") // a client that left needs no answer
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path != "/" && r.URL.Path != "/query":
		http.Error(w, "There is nothing at this path. Send SQL to /, and check health at /ping.", http.StatusNotFound)
	case r.Method == http.MethodOptions:
		allowOtherOrigins(w.Header())
		w.WriteHeader(http.StatusNoContent)
	case r.Method != http.MethodPost && r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD, POST, OPTIONS")
		http.Error(w, "Send SQL with GET or POST.", http.StatusMethodNotAllowed)
	case r.Method != http.MethodPost && r.URL.RawQuery == "":
		Ping(w, r)
	default:
		reply := newReply(w, r)
		defer reply.release()
		body := &upload{body: r.Body, control: http.NewResponseController(w), patience: h.patience}
		err := h.execute(r.Context(), r, body, reply)
		if cut, silence := body.end(); err != nil {
			reply.fail(cmp.Or(silence, err), !cut)
		}
	}
}

func allowOtherOrigins(header http.Header) {
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Access-Control-Allow-Methods", "GET, POST, OPTIONS")
	header.Set("Access-Control-Allow-Headers", "Authorization, *")
	header.Set("Access-Control-Expose-Headers", "*")
}

func (h *handler) execute(ctx context.Context, r *http.Request, body *upload, reply *reply) (err error) {
	defer fault.Recover(&err)
	in, err := readInput(r, body)
	if err != nil {
		return err
	}
	request := &coordinator.Request{
		ID: cmp.Or(in.get("query_id"), r.Header.Get("X-ClickHouse-Query-Id"), uuid.NewString()), Text: in.get("query"), Body: in.body,
		Database: cmp.Or(in.get("database"), r.Header.Get("X-ClickHouse-Database")), ReadOnly: r.Method != http.MethodPost,
		Client:   coordinator.Client{Protocol: "HTTP", Address: r.RemoteAddr, Agent: r.UserAgent()},
		Progress: new(job.Progress), Interrupt: body.stop,
	}
	reply.identify(request)
	user, password, err := credentials(r, in)
	if err != nil {
		return err
	}
	if request.Session, err = h.coordinator.Login(ctx, user, password); err != nil {
		return err
	}
	if request.Settings, request.Parameters, err = in.settings(); err != nil {
		return err
	}
	if err := reply.configure(in, request.Settings); err != nil {
		return err
	}
	if request.Tables, err = in.readTables(ctx, request.Settings); err != nil {
		return err
	}
	leave, err := h.sessions.enter(in, request)
	if err != nil {
		return err
	}
	outcome, err := h.coordinator.Execute(ctx, request, reply)
	leave() // before the client can have its answer, and send the session's next statement
	if err != nil {
		return err
	}
	return reply.finish(outcome)
}

// credentials reads whichever one of ClickHouse's three forms of login a request uses.
func credentials(r *http.Request, in *input) (user, password string, err error) {
	forms := 0
	if name, key := r.Header.Get("X-ClickHouse-User"), r.Header.Get("X-ClickHouse-Key"); name != "" || key != "" {
		user, password, forms = name, key, forms+1
	}
	if name, key, ok := r.BasicAuth(); ok {
		user, password, forms = name, key, forms+1
	} else if r.Header.Get("Authorization") != "" {
		return "", "", fault.New(fault.AuthenticationFailed, "Authentication failed: of Authorization headers, only Basic is supported")
	}
	if in.values.Has("user") || in.values.Has("password") {
		user, password, forms = in.get("user"), in.get("password"), forms+1
	}
	if forms > 1 {
		return "", "", fault.New(fault.AuthenticationFailed,
			"Authentication failed: use only one of the Authorization header, the X-ClickHouse headers and the user and password parameters")
	}
	return cmp.Or(user, "default"), password, nil
}
