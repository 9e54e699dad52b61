package stepfunctions

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// maxDefinition is the most that Step Functions takes, in bytes.
const maxDefinition = 1 << 20

// source is a machine's definition, in any of a template's three forms.
type source struct {
	Definition              kit.Document
	DefinitionString        string
	DefinitionS3Location    *location
	DefinitionSubstitutions map[string]string
}

type location struct{ Bucket, Key, Version *string }

// unsent leaves a definition written in YAML to Cloud Control.
func unsent(props value.Object) []string {
	key, _ := value.Text(value.Get(props, "DefinitionS3Location", "Key"))
	if extension := strings.ToLower(path.Ext(key)); extension == ".yaml" || extension == ".yml" {
		return []string{"DefinitionS3Location"}
	}
	return nil
}

func (s source) definition(ctx context.Context, session *cloud.Session) (string, error) {
	inline := cmp.Or(s.DefinitionString, string(s.Definition))
	if (inline == "") == (s.DefinitionS3Location == nil) || s.Definition != "" && s.DefinitionString != "" {
		return "", resource.Invalid("a state machine takes exactly one of Definition, DefinitionString and DefinitionS3Location")
	}
	if inline != "" {
		return s.substitute(inline), nil
	}
	stored, err := s.DefinitionS3Location.fetch(ctx, session)
	return s.substitute(stored), err
}

var placeholder = regexp.MustCompile(`\$\{[^${}]+\}`)

// substitute fills in ${a}, and ${a,b} as the two values with a comma between them. As under
// CloudFormation, a value may hold placeholders itself, and an unknown one stays as it is.
func (s source) substitute(text string, within ...string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		names := []string{match[len("${") : len(match)-len("}")]}
		if _, whole := s.DefinitionSubstitutions[names[0]]; !whole {
			names = strings.Split(names[0], ",")
		}
		var values []string
		for _, name := range names {
			v, known := s.DefinitionSubstitutions[name]
			if !known || slices.Contains(within, name) {
				return match
			}
			values = append(values, s.substitute(v, append(slices.Clone(within), name)...))
		}
		return strings.Join(values, ",")
	})
}

func (l location) fetch(ctx context.Context, session *cloud.Session) (string, error) {
	where := "s3://" + aws.ToString(l.Bucket) + "/" + aws.ToString(l.Key)
	out, err := session.S3().GetObject(ctx, &s3.GetObjectInput{Bucket: l.Bucket, Key: l.Key, VersionId: l.Version})
	if cloud.Missing(err) { // must not pass for a missing machine
		return "", resource.Invalid("DefinitionS3Location: %s does not exist", where)
	} else if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(out.Body, maxDefinition+1))
	if len(data) > maxDefinition {
		err = resource.Invalid("DefinitionS3Location: %s is over Step Functions' limit of 1 MiB", where)
	}
	return strings.TrimPrefix(string(data), "\ufeff"), errors.Join(err, out.Body.Close())
}

// shaped gives a live definition in the declared form, placeholders included if it still
// says the same.
func (s source) shaped(live kit.Document) source {
	declared := kit.Document(s.substitute(cmp.Or(s.DefinitionString, string(s.Definition))))
	switch {
	case declared.Value() != nil && value.Equal(declared.Value(), live.Value()):
		return s
	case s.Definition != "":
		return source{Definition: live}
	}
	return source{DefinitionString: string(live)}
}

// audited is shaped for an audit, which also fetches a stored definition to compare with. The substitutions are
// not AWS's to hold: a change shows in the definition alone.
func (s source) audited(ctx context.Context, session *cloud.Session, live kit.Document, survey *kit.Survey) source {
	seen, declared := s.shaped(live), cmp.Or(kit.Document(s.DefinitionString), s.Definition).Value()
	if lostPlaceholders := len(seen.DefinitionSubstitutions) < len(s.DefinitionSubstitutions); lostPlaceholders && declared != nil && live.Value() != nil {
		seen = s.shaped(kit.Document(value.JSON(s.withPlaceholders(declared, live.Value()))))
	}
	seen.DefinitionSubstitutions = s.DefinitionSubstitutions
	if s.DefinitionS3Location == nil {
		return seen
	}
	found := source{DefinitionSubstitutions: s.DefinitionSubstitutions}
	survey.Read("DefinitionS3Location", func() error {
		stored, err := s.definition(ctx, session)
		switch {
		case err != nil:
		case value.Equal(kit.Document(stored).Value(), live.Value()):
			found = s
		default:
			found = seen
		}
		return err
	})
	return found
}

// withPlaceholders is a live definition with the declared text wherever that still says the same, so that only what was changed differs.
func (s source) withPlaceholders(declared, live any) any {
	texts := map[string]string{}
	value.MapAt(declared, "", func(pointer string, leaf any) any {
		texts[pointer], _ = leaf.(string)
		return leaf
	})
	return value.MapAt(live, "", func(pointer string, leaf any) any {
		if text := texts[pointer]; text != "" && leaf == s.substitute(text) {
			return text
		}
		return leaf
	})
}
