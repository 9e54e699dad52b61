// Package assetref finds the assets that a text may refer to.
//
// The CDK names each file and image by a hash of 64 hexadecimal digits, and an image's digest is one too. Whatever
// refers to an asset holds that hash, however it spells the bucket or splits the key. So any such hash counts.
package assetref

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io"
)

// Fingerprint stands for a hash. Unlike the hash, which may be a secret that looks like one, it can be stored.
type Fingerprint string

// Set is the fingerprints of some texts.
type Set map[Fingerprint]bool

const (
	hashLength    = 64
	encodedLength = hashLength * 4 / 3
	// maxDepth reaches a compressed file inside user data that is itself compressed and encoded.
	maxDepth    = 3
	maxInflated = 16 << 20
)

// Of gives the fingerprints of the hashes in an asset's key, tag or digest.
func Of(name string) Set {
	s := Set{}
	s.addPlain([]byte(name))
	return s
}

// Add enters the hashes in a text, which may be JSON. It looks inside base64 and gzip.
func (s Set) Add(text []byte) { s.add(text, maxDepth) }

func (s Set) add(text []byte, depth int) {
	s.addPlain(text)
	if depth == 0 {
		return
	}
	eachEncoded(text, func(run []byte) {
		decoded := make([]byte, base64.RawStdEncoding.DecodedLen(len(run)))
		for skip := range 4 { // the run may begin with a word that is not encoded
			n, _ := base64.RawStdEncoding.Decode(decoded, run[skip:]) // only its last character can be amiss
			s.add(decoded[:n], depth-1)
			s.add(inflate(decoded[:n]), depth-1)
		}
	})
}

func (s Set) addPlain(text []byte) {
	start := 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && isHex(text[i]) {
			continue
		}
		s.addDigits(text[start:i])
		start = i + 1
	}
}

// addDigits takes each hash near an end of the digits, since a prefix such as "cafe" or "%2f" runs into it.
func (s Set) addDigits(digits []byte) {
	last := len(digits) - hashLength
	for at := 0; at <= last; at++ {
		if at <= hashLength || at >= last-hashLength {
			sum := sha256.Sum256(digits[at : at+hashLength])
			s[Fingerprint(hex.EncodeToString(sum[:16]))] = true
		}
	}
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c && c <= 'f' }

func isLetterOrDigit(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// eachEncoded calls f with each stretch of base64 that is long enough to hold a hash, in the standard alphabet,
// and without its line breaks, escapes and indentation.
func eachEncoded(text []byte, f func(run []byte)) {
	var run []byte
	escaped, indenting := false, false
	for i := 0; i <= len(text); i++ {
		var c byte
		if i < len(text) {
			c = text[i]
		}
		breaksLine := c == '\n' || c == '\r' || escaped && (c == 'n' || c == 'r')
		escaped, indenting = c == '\\', breaksLine || indenting && c == ' '
		switch {
		case escaped || indenting:
		case isLetterOrDigit(c):
			run = append(run, c)
		case c == '+' || c == '-':
			run = append(run, '+')
		case c == '/' || c == '_':
			run = append(run, '/')
		default:
			if len(run) >= encodedLength {
				f(run)
			}
			run = run[:0]
		}
	}
}

// inflate gives as much as can be read of the first gzip stream in some data.
func inflate(data []byte) []byte {
	at := bytes.Index(data, []byte{0x1f, 0x8b, 0x08})
	if at < 0 {
		return nil
	}
	stream, err := gzip.NewReader(bytes.NewReader(data[at:]))
	if err != nil {
		return nil
	}
	text, _ := io.ReadAll(io.LimitReader(stream, maxInflated)) // other text may follow the stream
	return text
}
