// Package console serves the web console. [Register] adds its routes.
//
// The page is a client like any other: it sends SQL to the HTTP interface with its user's login, so
// nothing here needs one. Its sources are in web/, and `task console` builds assets/ from them.
package console

import (
	"bytes"
	"crypto/rand"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"time"

	"github.com/zeebo/xxh3"
)

//go:embed assets
var embedded embed.FS

// policy lets the page reach only its own server, and turn no string into markup or code.
// The nonce is for the editor's style sheet.
const policy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-%s'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes lists the files under /ui/. The system's own table of types is not to be relied on.
var contentTypes = map[string]string{
	"console.js":   "text/javascript; charset=utf-8",
	"console.css":  "text/css; charset=utf-8",
	"icon.svg":     "image/svg+xml",
	"licenses.txt": "text/plain; charset=utf-8",
}

// Options are a console's.
type Options struct {
	// Dir, unless empty, is read on each request in place of the embedded assets.
	Dir string
	// Examples are offered in an empty editor: scripts that each start with a comment, with an empty line between them.
	Examples string
}

type console struct{ assets fs.FS }

// Register serves the console at /ui and /play.
func Register(routes *http.ServeMux, options Options) {
	var c console
	if c.assets, _ = fs.Sub(embedded, "assets"); options.Dir != "" { // only an invalid name fails
		c.assets = os.DirFS(options.Dir)
	}
	for _, name := range []string{"ui", "play"} {
		routes.HandleFunc("GET /"+name, c.page)
		routes.HandleFunc("GET /"+name+"/{$}", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "../"+name) // relative, as all the page's addresses are, for the sake of a proxy's prefix
			w.WriteHeader(http.StatusFound)
		})
	}
	for name, contentType := range contentTypes {
		routes.HandleFunc("GET /ui/"+name, func(w http.ResponseWriter, r *http.Request) {
			if content, ok := c.read(w, name); ok {
				send(w, r, contentType, rand.Text(), content)
			}
		})
	}
	routes.HandleFunc("GET /ui/examples.sql", func(w http.ResponseWriter, r *http.Request) {
		send(w, r, "text/plain; charset=utf-8", rand.Text(), []byte(options.Examples))
	})
}

func (c console) page(w http.ResponseWriter, r *http.Request) {
	if content, ok := c.read(w, "index.html"); ok {
		nonce := rand.Text()
		send(w, r, "text/html; charset=utf-8", nonce, bytes.ReplaceAll(content, []byte("{{nonce}}"), []byte(nonce)))
	}
}

func (c console) read(w http.ResponseWriter, name string) ([]byte, bool) {
	content, err := fs.ReadFile(c.assets, name)
	if err != nil {
		http.Error(w, "The console lacks its file "+name, http.StatusInternalServerError)
	}
	return content, err == nil
}

func send(w http.ResponseWriter, r *http.Request, contentType, nonce string, content []byte) {
	header := w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Content-Security-Policy", fmt.Sprintf(policy, nonce))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%016x"`, xxh3.Hash(content)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}
