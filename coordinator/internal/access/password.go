package access

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"runtime"
	"sync"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// iterations makes a guess take about a tenth of a second. Each password keeps its own count, so this can rise.
const iterations = 600_000

// password is PBKDF2-HMAC-SHA256 of the SHA-256 of a password and its Suffix. The inner hash is
// ClickHouse's sha256_hash, so users can be brought over without knowing their passwords.
type password struct {
	Suffix     string `cbor:"1,keyasint,omitempty"`
	Salt       string `cbor:"2,keyasint"`
	Iterations int    `cbor:"3,keyasint"`
	Key        []byte `cbor:"4,keyasint"`
}

// hashing keeps guessers to half of the cores.
var hashing = make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))

func takeTurn(ctx context.Context) (leave func(), _ error) {
	select {
	case hashing <- struct{}{}:
		return func() { <-hashing }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (p *password) stretch(digest []byte) ([]byte, error) {
	return pbkdf2.Key(sha256.New, string(digest), []byte(p.Salt), p.Iterations, sha256.Size)
}

func (p *password) digest(text string) []byte {
	sum := sha256.Sum256([]byte(text + p.Suffix))
	return sum[:]
}

// newPassword returns nil for a user who needs none.
func newPassword(ctx context.Context, a *sql.Authentication) (_ *password, err error) {
	p := &password{Salt: rand.Text(), Iterations: iterations}
	digest := p.digest(a.Secret)
	switch a.Method {
	case "no_password":
		return nil, nil
	case "", "plaintext_password", "sha256_password", "double_sha1_password", "bcrypt_password", "scram_sha256_password":
	case "sha256_hash":
		p.Suffix = a.Salt
		if digest, err = hex.DecodeString(a.Secret); err != nil || len(digest) != sha256.Size {
			return nil, fault.New(fault.BadArguments, "A sha256_hash is 64 hexadecimal digits")
		}
	default:
		return nil, fault.New(fault.NotImplemented, "Of the ways to be IDENTIFIED, only a password and sha256_hash are supported")
	}
	leave, err := takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	p.Key, err = p.stretch(digest)
	return p, err
}

// Credential changes whenever the user's password does, and tells nothing of it.
func (p *Principal) Credential() string {
	if p.Password == nil {
		return p.ID
	}
	return p.ID + "/" + p.Password.Salt
}

// HasExpired reports whether a user's VALID UNTIL has passed.
func (p *Principal) HasExpired() bool { return p.ValidUntil != 0 && time.Now().Unix() > p.ValidUntil }

// logins holds, in memory only, a quick hash of each user's password once it has passed the slow one.
type logins struct{ byUser sync.Map }

func quickHash(user *Principal, text string) []byte {
	sum := sha256.Sum256([]byte(user.Credential() + "\x00" + text))
	return sum[:]
}

// recalls reports whether the password is known to be right without slow hashing.
func (l *logins) recalls(user *Principal, text string) bool {
	if user == nil || user.Password == nil {
		return user != nil && text == ""
	}
	entry, _ := l.byUser.Load(user.ID)
	known, _ := entry.([]byte)
	return subtle.ConstantTimeCompare(known, quickHash(user, text)) == 1
}

func (k *Keeper) storedUser(snapshot *catalog.Snapshot, name string) (*Principal, error) {
	d, err := k.At(snapshot)
	if err != nil {
		return nil, err
	}
	if user := d.named[name]; user != nil && user != defaultUser && !user.IsRole && !user.HasExpired() {
		return user, nil
	}
	return nil, nil
}

// Authenticate returns the catalog's user with a name and a password, or nil. It may go by a
// snapshot that is not the latest, so each statement must compare [Principal.Credential] again.
func (k *Keeper) Authenticate(ctx context.Context, store *catalog.Catalog, name, text string) (*Principal, error) {
	if user, err := k.storedUser(store.Current(), name); err != nil || k.logins.recalls(user, text) {
		return user, err
	}
	snapshot, err := store.Latest(ctx)
	if err != nil {
		return nil, err
	}
	user, err := k.storedUser(snapshot, name)
	if err != nil {
		return nil, err
	}
	leave, err := takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	if k.logins.recalls(user, text) { // as when a pool opens many connections at once
		return user, nil
	}
	wanted := &password{Iterations: iterations} // a name that is no user's takes as long
	if user != nil && user.Password != nil {
		wanted = user.Password
	}
	key, err := wanted.stretch(wanted.digest(text))
	if err != nil || subtle.ConstantTimeCompare(key, wanted.Key) != 1 {
		return nil, err
	}
	k.logins.byUser.Store(user.ID, quickHash(user, text))
	return user, nil
}
