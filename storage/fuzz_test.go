package storage

import (
	"path"
	"path/filepath"
	"testing"
)

func FuzzKeysStayUnderTheRoot(f *testing.F) {
	for _, key := range []string{"a/b", "../a", "a/./b", "/a", "a/.upload-b"} {
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, key string) {
		if checkKey(key) == nil && (!filepath.IsLocal(key) || path.Clean(key) != key) {
			t.Errorf("%q was accepted", key)
		}
	})
}

func FuzzParseS3Location(f *testing.F) {
	f.Add("s3://bucket/a/b/?endpoint=http://127.0.0.1:9000&region=r&storage_class=standard")
	f.Fuzz(func(t *testing.T, location string) {
		parsed, err := parseS3Location(location)
		if err == nil && (parsed.bucket == "" || parsed.prefix != "" && checkKey(parsed.prefix) != nil) {
			t.Errorf("%q was accepted as %+v", location, parsed)
		}
	})
}
