package lambda

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Lambda does not say where a function's archive came from, only what its hash is. So an upload leaves a receipt among
// the attributes: a digest of the Code that was sent, and the hash that Lambda answered. An audit compares with that.
const receiptAttribute = "CodeReceipt"

// otherCode begins what an audit gives for code that someone else uploaded. A record that has accepted that may hold it.
const otherCode = "(other code, with the SHA-256 "

// isOthers reports whether the code only stands for someone else's upload, so that there is nothing to send.
func (c code) isOthers() bool {
	return strings.HasPrefix(aws.ToString(c.ZipFile), otherCode) || strings.HasPrefix(aws.ToString(c.S3Key), otherCode)
}

func codeDigest(c *kit.Call[function]) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(value.JSON(kit.Unbind(c.New.Code)))))
}

// keepReceipt adds the receipt of an upload to its attributes. Code with a secret in it gets none, as a hash could give that away.
func keepReceipt(c *kit.Call[function], attributes value.Object, hash *string) {
	if aws.ToString(hash) != "" && c.New.Code.ImageUri == nil && !value.HasSecret(c.Unrevealed["Code"]) {
		attributes[receiptAttribute] = codeDigest(c) + " " + *hash
	}
}

// auditedCode is the declared code while Lambda holds what that uploaded. Without a receipt for it, nothing can be told.
func auditedCode(c *kit.Call[function], live code, hash string) code {
	receipt, _ := value.Text(c.Attributes[receiptAttribute])
	uploaded, isOfThisCode := strings.CutPrefix(receipt, codeDigest(c)+" ")
	if !isOfThisCode {
		return live
	}
	audited, other := c.New.Code, new(otherCode+hash+")")
	audited.SourceKMSKeyArn = live.SourceKMSKeyArn
	switch {
	case hash == uploaded:
	case audited.ZipFile != nil:
		audited.ZipFile = other
	default:
		audited.S3Key = other
	}
	return audited
}
