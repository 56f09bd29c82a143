package httpapi

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// LocalOnly guards a server that has no password. Listening on loopback keeps other machines out, but not a
// web page in a browser on this one: it can send requests there, or have its own name resolve to it.
func LocalOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const cure = " Set a password with --password-file or ESKER_PASSWORD to allow that."
		switch {
		case !namesThisMachine(r.Host):
			http.Error(w, "Without a password, Esker answers only to localhost and loopback addresses, not to another Host."+cure, http.StatusForbidden)
		case comesFromElsewhere(r):
			http.Error(w, "Without a password, Esker refuses requests from pages of other origins."+cure, http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func namesThisMachine(host string) bool {
	name := strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
	ip, err := netip.ParseAddr(name)
	return host == "" || name == "localhost" || strings.HasSuffix(name, ".localhost") || err == nil && (ip.Unmap().IsLoopback() || ip.IsUnspecified())
}

func comesFromElsewhere(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		from, err := url.Parse(origin)
		return err != nil || !strings.EqualFold(from.Host, r.Host) || from.Host == ""
	}
	// An image or a link sends no Origin. A plain link carries no SQL, and may well lead to the console.
	isLink := r.Method == http.MethodGet && r.URL.RawQuery == "" && r.Header.Get("Sec-Fetch-Dest") == "document"
	site := r.Header.Get("Sec-Fetch-Site")
	return site != "" && site != "same-origin" && site != "none" && !isLink
}
