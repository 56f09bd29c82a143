package sql

import (
	"strings"
	"testing"
)

func TestWithoutSecrets(t *testing.T) {
	for _, text := range []string{
		"SELECT * FROM s3('https://h/b/k', 'key', 'SECRET', 'CSV', 'a String') ORDER BY 'x'",
		"SELECT * FROM s3Cluster(c, concat('a', 'b'), 'key', 'SECRET', 'SECRET', 'Parquet')",
		"SELECT * FROM s3('u', 'CSV', 'a String'), s3('u', secret_access_key = 'SECRET', format = 'CSV')",
		"SELECT * FROM url('https://me:SECRET@h/p?X-Amz-Signature=SECRET&a=1', headers('Authorization' = 'SECRET'))",
		"CREATE USER u IDENTIFIED WITH sha256_password BY 'SECRET'",
		"SELEC oops FROM s3('u', 'key', 'SECRET'",
	} {
		if got, want := WithoutSecrets(text), strings.ReplaceAll(text, "SECRET", "[HIDDEN]"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestASyntaxErrorQuotesNoSecret(t *testing.T) {
	for _, text := range []string{
		"SELECT * FROM s3('u', 'key' 'SECRET')", "SELECT * FROM s3('u', 'key', 'SECRET' 'CSV')", "SELECT * FORM s3('u', 'key', 'SECRET')",
		"SELECT * FROM s3('u', 'key', 'SECRET)",
	} {
		if _, err := Parse(text); err == nil || strings.Contains(err.Error()+WithoutSecrets(text), "SECRET") {
			t.Errorf("%s gave %v, and shows as %s", text, err, WithoutSecrets(text))
		}
	}
}
