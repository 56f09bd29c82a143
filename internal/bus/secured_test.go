package bus_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/testenv"
)

// securedNATS starts a server that wants TLS, a client's certificate and signed credentials, and returns how to get in.
func securedNATS(t *testing.T) bus.Options {
	file := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	lender := httptest.NewTLSServer(http.NotFoundHandler()) // for its certificate, which names 127.0.0.1
	lender.Close()
	certificate := file(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	key := file(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))}))

	operator, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	accounts := &server.MemAccResolver{}
	err := accounts.Store(must(account.PublicKey()), must(jwt.NewAccountClaims(must(account.PublicKey())).Encode(operator)))
	nats := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, AccountResolver: accounts, TrustedKeys: []string{must(operator.PublicKey())},
		TLSConfig: &tls.Config{Certificates: lender.TLS.Certificates, ClientAuth: tls.RequireAnyClientCert}, TLSTimeout: 60, AuthTimeout: 60,
	}))
	nats.Start()
	t.Cleanup(nats.Shutdown)
	if err != nil || !nats.ReadyForConnections(time.Minute) {
		t.Fatal(errors.Join(errors.New("NATS did not start"), err))
	}
	credentials := must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))
	return bus.Options{URL: nats.ClientURL(), CAFile: certificate, CertFile: certificate, KeyFile: key, CredentialsFile: file(credentials)}
}

func TestCredentialsTLSAndSeveralServers(t *testing.T) {
	whole := securedNATS(t)
	for name, c := range map[string]struct {
		change func(*bus.Options)
		getsIn bool
	}{
		"all that is asked for": {func(*bus.Options) {}, true},
		"a server that is down": {func(o *bus.Options) { o.URL = "tls://" + testenv.FreeAddress(t) + "," + o.URL }, true},
		"no credentials":        {func(o *bus.Options) { o.CredentialsFile = "" }, false},
		"no certificate":        {func(o *bus.Options) { o.CertFile, o.KeyFile = "", "" }, false},
		"an unknown authority":  {func(o *bus.Options) { o.CAFile = "" }, false},
	} {
		options := whole
		c.change(&options)
		conn := must(bus.Connect(options))
		if conn.IsUp() != c.getsIn {
			t.Errorf("with %s, connected is %v: %v", name, conn.IsUp(), conn.NATS().LastError())
		}
		conn.Close()
	}
}
