// Package url registers the functions that take URLs apart. Like ClickHouse's, they follow
// no standard strictly: each looks for a few delimiters, and gives an empty string if lost.
package url

import (
	"bytes"
	"math"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

var family = kit.Family{Category: "URLs"}

func init() {
	family.Add("protocol", "url", "Returns the scheme.", kit.Cut(scheme))
	family.Add("netloc", "url", "Returns the user, password, host and port.", kit.Cut(func(url []byte) []byte {
		start, end := authority(url)
		return url[start:end]
	}))
	family.Add("cutWWW", "url", "Removes www. from the start of the host.", kit.Rewrite(cutWWW))
	for suffix, strict := range map[string]bool{"": false, "RFC": true} {
		ending := map[bool]string{false: ".", true: ", allowing a password and an IPv6 host."}[strict]
		add := func(name, what string, part func(host []byte) []byte) {
			family.Add(name+suffix, "url", "Returns "+what+ending, kit.Cut(func(url []byte) []byte {
				host, _ := hostOf(url, strict)
				return part(host)
			}))
		}
		add("domain", "the host", func(host []byte) []byte { return host })
		add("domainWithoutWWW", "the host without www.", withoutWWW)
		add("topLevelDomain", "the host's last label", topLevel)
		add("firstSignificantSubdomain", "the label before the public suffix", func(host []byte) []byte {
			label, _, _ := bytes.Cut(registered(withoutWWW(host)), dot)
			return label
		})
		add("cutToFirstSignificantSubdomain", "the host from the label before the public suffix", func(host []byte) []byte { return registered(withoutWWW(host)) })
		add("cutToFirstSignificantSubdomainWithWWW", "the same, where www can be that label", registered)
		family.Add("port"+suffix, "url[, default]", "Returns the port"+ending, kit.Fixed("si", ports(strict)))
	}
}

var dot, www, slashes = []byte("."), []byte("www."), []byte("//")

func isLetter(c byte) bool { return c|0x20-'a' < 26 }
func isDigit(c byte) bool  { return c-'0' <= 9 }

func scheme(url []byte) []byte {
	for i, c := range url {
		if c == ':' {
			return url[:i]
		}
		if !isLetter(c) && (i == 0 || !isDigit(c) && c != '+' && c != '-' && c != '.') {
			break
		}
	}
	return nil
}

// authority returns the place of what stands between the scheme's slashes, if any, and the path.
func authority(url []byte) (start, end int) {
	if name := scheme(url); len(name) > 0 && bytes.HasPrefix(url[len(name)+1:], slashes) {
		start = len(name) + 1 + len(slashes)
	} else if bytes.HasPrefix(url, slashes) {
		start = len(slashes)
	}
	for end = start; end < len(url) && url[end] != '/' && url[end] != '?' && url[end] != '#'; {
		end++
	}
	return start, end
}

var notInHost = func() (set [256]bool) {
	for _, c := range []byte(" \t<>%{}|\\^~[];=&") {
		set[c] = true
	}
	return set
}()

// hostOf returns the host, which must have a dot before its last label, and the rest of the authority.
func hostOf(url []byte, strict bool) (host, rest []byte) {
	start, end := authority(url)
	host = url[start:end]
	if strict {
		host = host[bytes.LastIndexByte(host, '@')+1:]
		if address, rest, ok := bytes.Cut(host, []byte("]")); ok && host[0] == '[' {
			return address[1:], rest
		}
	}
	start, lastDot := 0, -1
	for end = 0; end < len(host) && host[end] != ':'; end++ {
		switch c := host[end]; {
		case c == '.':
			lastDot = end
		case c == '@':
			start = end + 1
		case notInHost[c]:
			return nil, nil
		}
	}
	if lastDot < start || lastDot == end-1 {
		return nil, nil
	}
	return host[start:end], host[end:]
}

func withoutWWW(host []byte) []byte { return bytes.TrimPrefix(host, www) }

func topLevel(host []byte) []byte {
	label := host[bytes.LastIndexByte(host, '.')+1:]
	if len(label) == len(host) || label[0] <= '9' {
		return nil
	}
	return label
}

// registered returns the host's last two labels, or three if the last two are a public suffix.
func registered(host []byte) []byte {
	start := len(host)
	for labels := 1; labels <= 3 && start >= 0; labels++ {
		start = bytes.LastIndexByte(host[:start], '.')
		if labels == 2 && !isPublicSuffix(column.AsString(host[start+1:])) {
			break
		}
	}
	return host[start+1:]
}

func isPublicSuffix(name string) bool {
	suffix, _ := publicsuffix.PublicSuffix("x." + name)
	return strings.EqualFold(suffix, name)
}

func ports(strict bool) function.Overload {
	return kit.Compute(column.UInt16, func(args kit.Args, row int) uint16 {
		_, rest := hostOf(args[0].Bytes(row), strict)
		port := 0
		for _, c := range rest[min(1, len(rest)):] {
			if port = port*10 + int(c-'0'); !isDigit(c) || port > math.MaxUint16 {
				rest = nil
				break
			}
		}
		if len(rest) < 2 {
			port = kit.IntOr(args, 1, row, 0)
		}
		return uint16(port)
	})
}

func cutWWW(dst, url []byte) []byte {
	start, end := authority(url)
	host, rest := hostOf(url, false)
	if start == 0 || len(scheme(url)) == 0 || !bytes.HasPrefix(host, www) {
		return append(dst, url...)
	}
	start = end - len(rest) - len(host)
	return append(append(dst, url[:start]...), url[start+len(www):]...)
}
