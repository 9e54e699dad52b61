package value

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
)

// The services that a dynamic reference can name.
const (
	SecretsManager = "secretsmanager"
	SSM            = "ssm"
	SSMSecure      = "ssm-secure"
)

// Reference is a parsed {{resolve:...}} expression.
type Reference struct {
	Text    string // as written, braces included
	Service string
	ID      string // secret id or parameter name; either may be an ARN
	Region  string // set if ID is an ARN, or by InRegion
	JSONKey string
	Stage   string
	Version string
}

var referencePattern = regexp.MustCompile(`\{\{resolve:[^{}]*\}\}`)

// IsRegion reports whether s is spelled like a region, which becomes part of a host name.
func IsRegion(s string) bool {
	return s != "" && len(s) < 64 && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// HasReference reports whether a string holds a dynamic reference.
func HasReference(s string) bool {
	return strings.Contains(s, "{{resolve:") && referencePattern.MatchString(s)
}

// ReferenceSpans gives the start and end of each reference in a string.
func ReferenceSpans(s string) [][]int { return referencePattern.FindAllStringIndex(s, -1) }

// ReplaceReferences substitutes each reference once; what f returns is not scanned again.
func ReplaceReferences(s string, f func(Reference) (string, error)) (string, error) {
	if !HasReference(s) {
		return s, nil
	}
	var out strings.Builder
	last := 0
	for _, span := range ReferenceSpans(s) {
		ref, err := ParseReference(s[span[0]:span[1]])
		if err != nil {
			return "", err
		}
		text, err := f(ref)
		if err != nil {
			return "", err
		}
		out.WriteString(s[last:span[0]])
		out.WriteString(text)
		last = span[1]
	}
	return out.String() + s[last:], nil
}

// ParseReference parses one whole reference.
func ParseReference(text string) (Reference, error) {
	body := strings.TrimSuffix(strings.TrimPrefix(text, "{{resolve:"), "}}")
	service, body, _ := strings.Cut(body, ":")
	service, region, placed := strings.Cut(service, "@")
	ref := Reference{Text: text, Service: service, Region: region}
	if placed && (service == SSM || !IsRegion(region)) {
		service = ""
	}
	idParts, maxRest := 6, 1 // an ARN has colons of its own
	switch service {
	case SecretsManager:
		idParts, maxRest = 7, 4
	case SSM, SSMSecure:
	default:
		return ref, fmt.Errorf("%s: the service must be secretsmanager, ssm or ssm-secure", text)
	}
	parts := strings.Split(body, ":")
	switch {
	case parts[0] != "arn":
		idParts = 1
	case len(parts) < idParts:
		return ref, fmt.Errorf("%s: the ARN is incomplete", text)
	case !IsRegion(parts[3]):
		return ref, fmt.Errorf("%s: the ARN names no region", text)
	default:
		ref.Region = parts[3]
	}
	ref.ID = strings.Join(parts[:idParts], ":")
	if ref.ID == "" || len(parts)-idParts > maxRest {
		return ref, fmt.Errorf("%s: expected a name and at most %d more segments", text, maxRest)
	}
	var rest [4]string
	copy(rest[:], parts[idParts:])
	if service != SecretsManager {
		ref.Version = rest[0]
		return ref, nil
	}
	ref.JSONKey, ref.Stage, ref.Version = rest[1], rest[2], rest[3]
	if rest[0] != "" && rest[0] != "SecretString" {
		return ref, fmt.Errorf("%s: only SecretString can be read", text)
	}
	if ref.Stage != "" && ref.Version != "" {
		return ref, fmt.Errorf("%s: give a version stage or a version id, not both", text)
	}
	return ref, nil
}

// InRegion ties the secrets that a value names to a region, for a reader in another one.
// They become {{resolve:<service>@<region>:...}}: the name alone does not give a secret's ARN.
func InRegion(v any, region string) any {
	return Map(v, func(leaf any) any {
		switch leaf := leaf.(type) {
		case Hidden:
			return Hidden{InRegion(leaf.plain, region)}
		case string:
			return referencePattern.ReplaceAllStringFunc(leaf, func(text string) string {
				ref, err := ParseReference(text)
				if err != nil || ref.Region != "" {
					return text
				}
				rest := strings.TrimPrefix(text, "{{resolve:"+ref.Service)
				if ref.Service == SSM { // only a SecureString is left as a reference
					ref.Service = SSMSecure
				}
				return "{{resolve:" + ref.Service + "@" + region + rest
			})
		}
		return leaf
	})
}

const (
	base64Open  = "{{base64:"
	base64Close = "{{:base64}}" // its first brace keeps it from completing a reference
)

// HasBase64Mark reports whether a part of a text is to be encoded when it is revealed.
func HasBase64Mark(s string) bool { return strings.Contains(s, base64Open) }

// Base64 is Fn::Base64. Text that holds a reference is only marked, and is encoded when
// it is revealed: encoding it now would send AWS the reference instead of the secret.
func Base64(s string) string {
	if HasReference(s) {
		return base64Open + s + base64Close
	}
	return base64.StdEncoding.EncodeToString([]byte(s))
}

// References lists the secrets that a value reads, each once, in the order of their text.
func References(v any) []Reference {
	found := map[string]Reference{}
	Any(Unhide(v), func(leaf any) bool {
		text, _ := leaf.(string)
		_, _ = ReplaceReferences(text, func(ref Reference) (string, error) { // the evaluator has checked them
			found[ref.Text] = ref
			return "", nil
		})
		return false
	})
	var all []Reference
	for _, text := range Keys(found) {
		all = append(all, found[text])
	}
	return all
}

// Pinned reports whether the reference names one version. A stage or a parameter's label may move to another.
func (r Reference) Pinned() bool {
	return r.Version != "" && (r.Service == SecretsManager || strings.Trim(r.Version, "0123456789") == "")
}

// At is the reference's text, naming one version in the place of its stage or label.
func (r Reference) At(version string) string {
	service, _, _ := strings.Cut(strings.TrimPrefix(r.Text, "{{resolve:"), ":")
	if r.Service == SecretsManager {
		version = "SecretString:" + r.JSONKey + "::" + version
	} else {
		version, _, _ = strings.Cut(version, "@") // state adds a parameter's time to its number
	}
	return "{{resolve:" + service + ":" + r.ID + ":" + version + "}}"
}
