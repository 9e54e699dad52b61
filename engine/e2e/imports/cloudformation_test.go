package imports

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// formation stands in for CloudFormation where the emulators differ from it: an update or
// delete takes a few polls, an update can roll back, a nested stack is updated in place, and
// a delete removes whatever the templates do not retain.
type formation struct {
	r *rig.Rig

	mu     sync.Mutex
	stacks map[string]*source
	// deleted are the resources that it has deleted, and updates the requests of UpdateStack.
	deleted []string
	updates []url.Values
}

// source is one of its stacks.
type source struct {
	name, template, status string
	resources              map[string][2]string // type and id
	// details is more of its description.
	details string
	// rollsBack has the next update fail, and holds has a delete cancelled. after runs once an update is done.
	rollsBack, holds bool
	after            func()

	polls  int
	finish func()
}

func newFormation(r *rig.Rig) *formation {
	f := &formation{r: r, stacks: map[string]*source{}}
	r.Intercept(f.intercept)
	return f
}

// add adds a stack. Each resource is three texts: its logical id, type and id.
func (f *formation) add(name, template string, resources ...string) *source {
	s := &source{name: name, template: template, status: "CREATE_COMPLETE", resources: map[string][2]string{}}
	for i := 0; i < len(resources); i += 3 {
		s.resources[resources[i]] = [2]string{"AWS::" + resources[i+1], resources[i+2]}
	}
	f.stacks[name] = s
	return s
}

func (f *formation) intercept(c sandbox.Call, next http.Handler) http.Handler {
	isAboutWrapper := strings.Contains(string(c.Body), catalog.WrapperNamePrefix)
	if c.Service != "cloudformation" || c.Operation == "DescribeType" || c.Operation == "ListExports" || isAboutWrapper {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		result, refusal := f.serve(c.Operation, rig.Must(url.ParseQuery(string(c.Body))))
		if refusal != "" {
			xmlError("ValidationError", refusal).ServeHTTP(w, r)
		} else {
			ok(fmt.Sprintf("<%sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", c.Operation, result)).ServeHTTP(w, r)
		}
	})
}

const (
	stackARN  = "arn:aws:cloudformation:us-east-1:123456789012:stack/"
	stackUUID = "/5b9e7c10-3f21-11f1-8a6c-0a1b2c3d4e5f"
)

func (f *formation) serve(operation string, in url.Values) (result, refusal string) {
	name, byID := strings.CutPrefix(strings.TrimSuffix(in.Get("StackName"), stackUUID), stackARN)
	s := f.stacks[name]
	if s == nil || s.status == "DELETE_COMPLETE" && !byID {
		return "", "Stack with id " + name + " does not exist"
	}
	switch operation {
	case "DescribeStacks":
		if s.polls--; s.polls == 0 {
			s.finish()
		}
		return fmt.Sprintf("<Stacks><member><StackId>%s</StackId><StackName>%s</StackName><StackStatus>%s</StackStatus>%s</member></Stacks>", stackARN+name+stackUUID, name, s.status, s.details), ""
	case "DescribeStackResources":
		return "<StackResources>" + s.page(0) + "</StackResources>", ""
	case "ListStackResources":
		from := len(in.Get("NextToken"))
		if result = "<StackResourceSummaries>" + s.page(from) + "</StackResourceSummaries>"; from+100 < len(s.resources) {
			result += "<NextToken>" + strings.Repeat("x", from+100) + "</NextToken>"
		}
		return result, ""
	case "GetTemplate":
		return "<TemplateBody>" + html.EscapeString(s.template) + "</TemplateBody>", ""
	case "UpdateStack":
		if len(in.Get("TemplateBody")) > 51_200 || strings.HasSuffix(s.status, "IN_PROGRESS") {
			return "", "Stack cannot be updated like this"
		}
		f.updates = append(f.updates, in)
		s.status, s.polls, s.finish = "UPDATE_IN_PROGRESS", 3, func() { f.update(s, in.Get("TemplateBody"), in.Get("TemplateURL")) }
	case "DeleteStack":
		was := s.status
		s.status, s.polls, s.finish = "DELETE_IN_PROGRESS", 3, func() {
			if s.status = was; !s.holds {
				f.remove(s)
			}
		}
	default:
		return "", "the test does not serve " + operation
	}
	return "", ""
}

func (s *source) page(from int) (members string) {
	for _, logicalID := range value.Keys(s.resources)[from:min(from+100, len(s.resources))] {
		members += fmt.Sprintf("<member><LogicalResourceId>%s</LogicalResourceId><ResourceType>%s</ResourceType><PhysicalResourceId>%s</PhysicalResourceId></member>",
			logicalID, s.resources[logicalID][0], html.EscapeString(s.resources[logicalID][1]))
	}
	return members
}

func declared(template string, path ...string) any {
	var document value.Object
	rig.Must(0, yaml.Unmarshal([]byte(template), &document))
	return value.Get(document["Resources"], path...)
}

// update fetches the templates only now, as CloudFormation does those of nested stacks.
func (f *formation) update(s *source, template, from string) {
	if _, key, _ := strings.Cut(from, "https://s3.us-east-1.amazonaws.com/"+f.r.Store.Bucket+"/"); key != "" {
		template = string(rig.Must(f.r.Store.Get(f.r.T.Context(), key)).Data)
	}
	if s.rollsBack || template == "" {
		s.status, s.rollsBack = "UPDATE_ROLLBACK_COMPLETE", false
		return
	}
	for logicalID, r := range s.resources {
		if now := declared(template, logicalID, "Properties", "TemplateURL"); now != declared(s.template, logicalID, "Properties", "TemplateURL") {
			f.update(f.stacks[r[1]], "", now.(string))
		}
	}
	if s.status, s.template = "UPDATE_COMPLETE", template; s.after != nil {
		s.after()
	}
}

func (f *formation) remove(s *source) {
	s.status = "DELETE_COMPLETE"
	for logicalID, r := range s.resources {
		switch {
		case declared(s.template, logicalID, "DeletionPolicy") == "Retain":
		case r[0] == "AWS::CloudFormation::Stack":
			f.remove(f.stacks[r[1]])
		default:
			f.deleted = append(f.deleted, r[1])
		}
	}
}

// settle lets whatever is under way finish.
func (f *formation) settle() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.stacks {
		if s.polls > 0 {
			s.polls = 0
			s.finish()
		}
	}
}
