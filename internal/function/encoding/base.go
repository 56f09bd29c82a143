package encoding

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	addBase("64", " TO_BASE64", " FROM_BASE64", infallible(base64.StdEncoding.AppendEncode), func(dst, s []byte) ([]byte, error) {
		return base64.StdEncoding.AppendDecode(dst, withoutSpace(s))
	})
	addBase("64URL", "", "", infallible(base64.RawURLEncoding.AppendEncode), func(dst, s []byte) ([]byte, error) {
		return base64.RawURLEncoding.AppendDecode(dst, bytes.TrimRight(withoutSpace(s), "="))
	})
	addBase("32", "", "", infallible(base32.StdEncoding.AppendEncode), func(dst, s []byte) ([]byte, error) {
		return base32.StdEncoding.AppendDecode(dst, bytes.ToUpper(s))
	})
	addBase("58", "", "", encode58, decode58)
}

func withoutSpace(s []byte) []byte {
	if !bytes.ContainsAny(s, " \t") {
		return s
	}
	return bytes.Join(bytes.Fields(s), nil)
}

type coder func(dst, s []byte) ([]byte, error)

func infallible(code func(dst, s []byte) []byte) coder {
	return func(dst, s []byte) ([]byte, error) { return code(dst, s), nil }
}

func addBase(base, encodeAlias, decodeAlias string, encode, decode coder) {
	family.AnyCase().Add("base"+base+"Encode"+encodeAlias, "s", "Encodes a string as Base"+base+".", bindCoder(encode, kit.Fail))
	family.AnyCase().Add("base"+base+"Decode"+decodeAlias, "s", "Decodes Base"+base+".", bindCoder(decode, kit.Fail))
	family.Add("tryBase"+base+"Decode", "s", kit.OrDefault.Describe("Decodes Base"+base), bindCoder(decode, kit.OrDefault))
}

func bindCoder(code coder, on kit.OnFailure) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		return kit.Build(column.String, func(out *column.Builder, args kit.Args, row int) error {
			switch text, err := code(out.Buffer(), args[0].Bytes(row)); {
			case err == nil:
				out.EndString(text)
			case on == kit.Fail:
				return fault.New(fault.IncorrectData, "Function %s cannot take %.100q: %w", call.Name, args[0].Bytes(row), err)
			default:
				out.AppendDefault()
			}
			return nil
		}), kit.Check(call, "s")
	}
}

const (
	alphabet58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
	maxBase58  = 10000 // the time taken is the square of the length
)

var (
	errLong58  = errors.New("it is longer than 10000 bytes")
	errDigit58 = errors.New("it has a character that is no digit")
)

// rebase appends the digits, in one base, of a number in another. Leading zeros stay zeros.
func rebase(dst, digits []byte, from, to int) []byte {
	start, significant := len(dst), bytes.TrimLeft(digits, "\x00")
	for _, digit := range significant {
		carry := int(digit)
		for i := start; i < len(dst) || carry > 0; i++ {
			if i == len(dst) {
				dst = append(dst, 0)
			}
			carry += int(dst[i]) * from
			dst[i], carry = byte(carry%to), carry/to
		}
	}
	dst = append(dst, digits[:len(digits)-len(significant)]...)
	slices.Reverse(dst[start:])
	return dst
}

func encode58(dst, s []byte) ([]byte, error) {
	if len(s) > maxBase58 {
		return nil, errLong58
	}
	start := len(dst)
	dst = rebase(dst, s, 256, len(alphabet58))
	for i, digit := range dst[start:] {
		dst[start+i] = alphabet58[digit]
	}
	return dst, nil
}

func decode58(dst, s []byte) ([]byte, error) {
	if len(s) > maxBase58 {
		return nil, errLong58
	}
	digits := make([]byte, 0, 64)
	for _, c := range s {
		digit := strings.IndexByte(alphabet58, c)
		if digit < 0 {
			return nil, errDigit58
		}
		digits = append(digits, byte(digit))
	}
	return rebase(dst, digits, len(alphabet58), 256), nil
}
