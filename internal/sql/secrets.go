package sql

import (
	"slices"
	"strings"
)

const hiddenSecret = "'[HIDDEN]'"

// WithoutSecrets returns a statement's text with passwords and keys hidden. It works on tokens,
// so it serves for text that does not parse too.
func WithoutSecrets(text string) string {
	var (
		shown    strings.Builder
		copied   int
		previous [2]token // the latest first
		calls    []openCall
	)
	for t := scan(text, 0); t.kind != endToken && t.end > t.pos; t = scan(text, t.end) {
		switch {
		case t.is("("):
			calls = append(calls, openCall{name: strings.ToLower(previous[0].text)})
		case t.is(")") && len(calls) > 0:
			calls = calls[:len(calls)-1]
		case t.is(",") && len(calls) > 0:
			calls[len(calls)-1].argument++
		case t.kind == stringToken || t.kind == badToken:
			literal := text[t.pos:t.end]
			if followsSecretWord(previous) || len(calls) > 0 && calls[len(calls)-1].holdsSecret(t.text, previous[0]) {
				literal = hiddenSecret
			} else if strings.Contains(literal, "://") {
				literal = WithoutURLSecrets(literal)
			}
			shown.WriteString(text[copied:t.pos] + literal)
			copied = t.end
		}
		previous = [2]token{t, previous[0]}
	}
	if copied == 0 {
		return text
	}
	return shown.String() + text[copied:]
}

func followsSecretWord(previous [2]token) bool {
	if previous[0].is("=") {
		return previous[1].isAny("secret_access_key", "session_token")
	}
	return previous[0].is("PASSWORD") || previous[0].is("SALT") ||
		previous[0].is("BY") && !previous[1].isAny("ORDER", "GROUP", "PARTITION") && previous[1].kind == wordToken
}

type openCall struct {
	name     string
	argument int
	keyless  bool // the argument where a key would stand was something else
}

// holdsSecret reports whether a string among the call's arguments is a secret. In s3(url, key,
// secret[, token], …) what is not a format, a structure or a compression method is taken for one.
func (c *openCall) holdsSecret(text string, previous token) bool {
	key := 1
	switch c.name {
	case "headers":
		return previous.is("=")
	case "s3cluster":
		key = 2
	case "s3", "gcs":
	default:
		return false
	}
	if c.argument == key && previous.kind == stringToken { // a comma is missing
		return true
	} else if c.argument == key {
		c.keyless = previous.is("=") || namesFormat(text)
	}
	return !c.keyless && !previous.is("=") && (c.argument == key+1 || c.argument == key+2 && !namesFormat(text))
}

func namesFormat(text string) bool {
	families := []string{"auto", "nosign", "csv", "tsv", "tskv", "tabseparated", "json", "ndjson", "parquet", "arrow", "native",
		"rowbinary", "values", "lineasstring", "rawblob", "customseparated", "debezium"}
	return slices.ContainsFunc(families, func(family string) bool { return strings.HasPrefix(strings.ToLower(text), family) })
}

// WithoutURLSecrets returns text that holds a URL with the URL's password and signature hidden.
func WithoutURLSecrets(text string) string {
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL {
		return text
	}
	authority, _, _ := strings.Cut(rest, "/")
	if colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@'); colon >= 0 && colon < at {
		rest = rest[:colon] + ":[HIDDEN]" + rest[at:]
	}
	for _, name := range []string{"X-Amz-Signature=", "X-Amz-Security-Token="} {
		if before, after, found := strings.Cut(rest, name); found {
			end := strings.IndexAny(after+"&", "&'\" ")
			rest = before + name + "[HIDDEN]" + after[end:]
		}
	}
	return scheme + "://" + rest
}
