package refactor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/template/jsonfile"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/events"
)

// mappingFile is the CDK's override file. Its CLI reads the list as "environments", and its README calls it "mappings".
type mappingFile struct {
	Environments, Mappings []struct {
		Account, Region string
		Resources       members
	}
}

// members are those of a JSON object, with any that share a name, which a map would drop.
type members []struct{ from, to string }

// UnmarshalJSON is given valid JSON.
func (ms *members) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, new(map[string]string)); err != nil {
		return err
	}
	d := json.NewDecoder(bytes.NewReader(data))
	_, _ = d.Token() // the brace
	for d.More() {
		name, _ := d.Token()
		text, _ := d.Token()
		from, _ := name.(string)
		to, _ := text.(string)
		*ms = append(*ms, struct{ from, to string }{from, to})
	}
	return nil
}

var regionName = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

// ParseMappingFile reads the CDK's override file. Each key of the result is aws://ACCOUNT/REGION/ and then the source.
func ParseMappingFile(name string, data []byte) (events.Pairs, error) {
	const form = `Write {"environments": [{"account": "123456789012", "region": "us-east-1", "resources": {"Stack.Old": "Stack.New"}}]}.`
	refuse := func(format string, args ...any) (events.Pairs, error) {
		return nil, fault.New(fault.InvalidMapping, form, "%s: %s", name, fmt.Sprintf(format, args...))
	}
	text, err := jsonfile.Clean(name, data)
	if err != nil {
		return nil, err
	}
	var file mappingFile
	if err := json.Unmarshal(text, &file); err != nil {
		return refuse("it must be an object with a list of environments, whose accounts, regions and resources are in quotes")
	}
	if file.Environments == nil && file.Mappings == nil {
		return refuse(`it has no "environments"`)
	}
	pairs := events.Pairs{}
	for i, env := range append(file.Environments, file.Mappings...) {
		switch {
		case !trust.IsAccountID(env.Account):
			return refuse("environment %d needs an account of 12 digits, and has %q", i+1, env.Account)
		case !regionName.MatchString(env.Region):
			return refuse("environment %d needs a region, and has %q", i+1, env.Region)
		case len(env.Resources) == 0:
			return refuse(`environment %d has no "resources"`, i+1)
		}
		for _, pair := range env.Resources {
			key := environmentScheme + env.Account + "/" + env.Region + "/" + pair.from
			if other, taken := pairs[key]; taken && other != pair.to {
				return refuse("%q is mapped to both %q and %q", pair.from, other, pair.to)
			}
			pairs[key] = pair.to
		}
	}
	if _, err := parseMappings(pairs); err != nil {
		return nil, err
	}
	return pairs, nil
}
