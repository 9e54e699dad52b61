package sandbox

import (
	"regexp"
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

const placeholder = value.Placeholder

// placeholders stand for the parameters and secrets that a real account would already hold.
// A name that the sandbox itself has held gets none, so what is deleted stays gone.
type placeholders struct {
	mu          sync.Mutex
	held, given map[string]bool
}

// Placeholders names the parameters and secrets that Simulate has made up so far. Each such
// answer also has the header X-Stackrun-Placeholder. Outside Account, the name ends with its account.
func (s *Sandbox) Placeholders() []string {
	names := map[string]bool{}
	for _, a := range s.allAccounts() {
		for _, name := range a.placeholders.names() {
			if a.id != Account {
				name += " in account " + a.id
			}
			names[name] = true
		}
	}
	return value.Keys(names)
}

func (p *placeholders) names() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return value.Keys(p.given)
}

var storedName = regexp.MustCompile(`^arn:.*:(?:parameter/|secret:)|^/|:\d+$`)

// fill replaces the answer that a value does not exist.
func (p *placeholders) fill(r *wire.Request, answer *wire.Response) *wire.Response {
	in, out := r.Fields(), answer.Fields()
	key := func(name string) string { return r.Service + r.Region + storedName.ReplaceAllString(name, "") }
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held == nil {
		p.held, p.given = map[string]bool{}, map[string]bool{}
	}
	code, _ := out["__type"].(string)
	switch name, id := r.Field("Name"), r.Field("SecretId"); {
	case answer.OK() && (r.Operation == "PutParameter" || r.Operation == "CreateSecret"):
		arn, _ := out["ARN"].(string)
		p.held[key(name)], p.held[key(arn)] = true, true
		return answer
	// A read that does not mention decryption only asks whether the name is free.
	case r.Operation == "GetParameter" && strings.HasSuffix(code, "ParameterNotFound") && in["WithDecryption"] != nil && !p.held[key(name)]:
		p.given["SSM parameter "+name] = true
		answer = wire.Reply(value.Object{"Parameter": value.Object{"Name": name, "Type": "String", "DataType": "text", "Version": 1, "Value": parameterValue(name)}})
	case r.Operation == "GetSecretValue" && strings.HasSuffix(code, "ResourceNotFoundException") && !p.held[key(id)]:
		p.given["secret "+id] = true
		answer = wire.Reply(value.Object{"Name": id, "ARN": id, "SecretString": value.JSON(secretValue)})
	default:
		return answer
	}
	answer.Header.Set("X-Stackrun-Placeholder", "true")
	return answer
}

// secretValue has the keys of the database secrets that AWS documents.
var secretValue = value.Object{
	"username": placeholder + "-user", "password": placeholder + "-password", "engine": placeholder + "-engine",
	"host": placeholder + ".sandbox.invalid", "port": "54321", "dbname": placeholder + "-database",
}

func parameterValue(name string) string {
	switch {
	case strings.HasPrefix(name, "/cdk-bootstrap/"):
		return "99"
	case strings.HasPrefix(name, "/aws/service/") && (strings.Contains(name, "ami") || strings.Contains(name, "image")):
		return "ami-0123456789abcdef0"
	}
	return placeholder
}
