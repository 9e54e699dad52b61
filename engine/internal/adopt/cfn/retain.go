package cfn

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// CloudFormation's limits on a template, in a request and in S3.
const (
	maxInline = 51_200
	maxStored = 1 << 20
)

const retain = "Retain"

// rewrite is the templates of a stack and its nested stacks, with every resource retained.
type rewrite struct {
	ctx     context.Context
	session *cloud.Session
	run     string
	// url says where a file will be, and files has those that must be there.
	url   func(name string) string
	files map[string][]byte
}

// retaining gives a stack's new template, or nil if deleting the stack as it is would leave every resource alone.
func (w *rewrite) retaining(s *Stack) ([]byte, error) {
	// Only the processed template names the resources that a transform has added.
	in := &cloudformation.GetTemplateInput{StackName: &s.ID, TemplateStage: types.TemplateStageProcessed}
	out, err := client(w.session).GetTemplate(w.ctx, in)
	if err != nil {
		return nil, err
	}
	d, err := parse(aws.ToString(out.TemplateBody))
	if err != nil {
		return nil, fault.New(fault.MigrationFailed, byHand, "the template of %s cannot be read: %v", s.Name, err)
	}
	for _, logicalID := range value.Keys(s.Resources) {
		if d.get(logicalID, "Type") == "" {
			return nil, fault.New(fault.MigrationFailed, byHand,
				"the template of %s does not declare its resource %s, so that cannot be retained", s.Name, logicalID)
		}
	}
	changed := false
	set := func(text, logicalID string, path ...string) {
		changed = changed || d.get(logicalID, path...) != text
		d.set(text, logicalID, path...)
	}
	for _, logicalID := range d.resources() {
		if d.get(logicalID, "Type") != NestedType {
			set(retain, logicalID, "DeletionPolicy")
			set(retain, logicalID, "UpdateReplacePolicy")
			continue
		}
		nested := s.Resources[logicalID].Nested
		if nested == nil {
			continue
		}
		if d.get(logicalID, "DeletionPolicy") != "Delete" { // the nested stack goes with its parent
			set("", logicalID, "DeletionPolicy")
		}
		body, err := w.retaining(nested)
		if err != nil {
			return nil, err
		}
		if body != nil {
			d.set(w.addFile(body), logicalID, "Properties", "TemplateURL")
			changed = true
		}
	}
	if !changed {
		return nil, nil
	}
	body, err := d.encode()
	if len(body) > maxStored {
		return nil, fault.New(fault.MigrationFailed, byHand,
			"with its resources retained, the template of %s has %d bytes, and CloudFormation takes %d",
			s.Name, len(body), maxStored)
	}
	return body, err
}

// addFile gives the URL that a template will have. No earlier run gave it, as CloudFormation only
// looks at a nested template whose URL has changed.
func (w *rewrite) addFile(body []byte) string {
	name := fmt.Sprintf("%s.template", plan.Token(w.run, string(body)))
	w.files[name] = body
	return w.url(name)
}
