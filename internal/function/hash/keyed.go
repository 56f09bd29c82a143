package hash

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"hash"
	"maps"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	define("HMAC", "algorithm, message, key", "Gives a message's HMAC, as bytes, with MD5, SHA-1, SHA-2 or SHA-3.", kit.Fixed("s", kit.Build(column.String, appendHMAC)))
}

var hmacDigests = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	"sha512-224": sha512.New512_224, "sha512-256": sha512.New512_256,
	"sha3-224": func() hash.Hash { return sha3.New224() }, "sha3-256": func() hash.Hash { return sha3.New256() },
	"sha3-384": func() hash.Hash { return sha3.New384() }, "sha3-512": func() hash.Hash { return sha3.New512() },
}

func appendHMAC(out *column.Builder, args kit.Args, row int) error {
	newHash := hmacDigests[strings.ToLower(string(args[0].Bytes(row)))]
	if newHash == nil {
		return fault.New(fault.BadArguments, "Function HMAC has no algorithm %.40q, only %s",
			args[0].Bytes(row), strings.Join(slices.Sorted(maps.Keys(hmacDigests)), ", "))
	}
	mac := hmac.New(newHash, args[2].Bytes(row))
	mac.Write(args[1].Bytes(row))
	out.EndString(mac.Sum(out.Buffer()))
	return nil
}
