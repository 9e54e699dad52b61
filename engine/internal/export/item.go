package export

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// item is what becomes of one resource.
type item struct {
	template.Resource
	stack *stack
	t     *catalog.Type

	way   events.Handover
	notes []string
	// recipe is the way past what blocks it, if there is a particular one.
	recipe string

	// identifier and declaration are for the import of a deployed resource.
	identifier  map[string]string
	declaration value.Object
	remake      catalog.Remake
	nested      *stack
	templateURL any // of a nested stack's row, as deployed
}

func (it *item) note(format string, args ...any) {
	it.notes = append(it.notes, fmt.Sprintf(format, args...))
}

func (it *item) block(format string, args ...any) {
	if it.way != events.HandoverBlocking {
		it.way, it.notes = events.HandoverBlocking, nil
	}
	it.note(format, args...)
}

func (it *item) written() value.Object {
	return it.stack.written("Resources", it.LogicalID, "Properties")
}

func (it *item) decide() (err error) {
	if it.isStuck() {
		return nil
	}
	if !it.t.Importable() {
		it.decideRemake()
		return nil
	}
	it.way = events.HandoverImported
	if it.t.Nested {
		if it.nested, err = it.stack.nest(it); err != nil {
			return err
		}
		if it.stack.depth > 0 {
			it.block("CloudFormation imports only one level of nested stacks")
			return nil
		}
		it.note("it becomes the stack %s, which is then nested", it.nested.name)
	} else if !it.judgeValues() {
		return nil
	}
	if !it.stack.deployed() {
		return nil
	}
	if err := it.declare(); err != nil || it.t.Nested {
		return err
	}
	it.identify()
	return nil
}

func (it *item) decideRemake() {
	var refusal string
	if it.remake, refusal = it.t.Remake(); refusal != "" {
		it.block("%s", refusal)
		return
	}
	it.way = events.HandoverMadeAgain
	it.note("%s", it.remake.Cost)
}

// judgeValues notes what the resource reads that will change. It reports false if that would replace it.
func (it *item) judgeValues() bool {
	s, written := it.stack, it.written()
	changed, _ := substitute(written, func(m mention) any {
		if s.isUnsteady(m) {
			return value.Unknown{}
		}
		return nil
	}).(value.Object)
	replacing := it.t.Replaces(written, changed)
	for _, property := range replacing {
		it.block("its %s comes from %s, which may get another value in CloudFormation, and that would replace it",
			property, strings.Join(s.unsteadyIn(written[property]), " and "))
	}
	if len(replacing) > 0 {
		return false
	}
	for _, property := range value.Keys(written) {
		if unsteady := s.unsteadyIn(written[property]); len(unsteady) > 0 {
			it.note("its %s is updated in place if %s changes", property, strings.Join(unsteady, " or "))
		}
		switch {
		case !s.namesAssetBucket(written[property]):
		case s.namesRepository(written[property]) && it.isFixed(property):
			// It cannot keep our repository's name as a file's reader does: its role's grant moves to the CDK's.
			it.block("its %s names an image in stackrun's repository, and naming the CDK's would replace it; "+
				"deploy with --use-cdk-bootstrap-assets, which does that, and then export with the same flag", property)
			return false
		case s.namesRepository(written[property]):
			it.note("its %s is updated in place to name the CDK's repository", property)
		case it.isFixed(property):
			it.note("its %s cannot be updated, so AWS keeps the name of stackrun's asset bucket there", property)
		default:
			it.note("its %s is updated in place to name the CDK's asset bucket", property)
		}
	}
	return true
}

// isFixed reports whether naming another asset bucket in a property would replace the resource.
func (it *item) isFixed(property string) bool {
	written := it.written()
	asDeployed := value.With(written, it.stack.asDeployed(written[property]), property)
	return len(it.t.Replaces(written, asDeployed)) > 0
}

// declare writes the resource for the import. That changes nothing in AWS, so a property that can be updated is given as
// it is there, and the update to the app's template then sends the difference. One that cannot is given as the app has
// it, and so is a generated name, by being left out. CloudFormation then never sees either change.
func (it *item) declare() error {
	s := it.stack
	properties := value.Object{}
	for property, v := range it.written() {
		properties[property] = v
		if s.namesAssetBucket(v) && !it.isFixed(property) {
			properties[property] = s.asDeployed(v)
		}
	}
	// Retain keeps the resource safe from a rollback, and from the deletion of a stack that is half done.
	declared := value.Object{"Type": it.Type, "DeletionPolicy": state.Retain, "Properties": properties}
	if len(it.Metadata) > 0 {
		declared["Metadata"] = it.Metadata
	}
	if it.UpdateReplacePolicy != "" {
		declared["UpdateReplacePolicy"] = it.UpdateReplacePolicy
	}
	var after []any
	for _, other := range it.DependsOn {
		if s.isImportedEarlier(other) {
			after = append(after, other)
		}
	}
	if after != nil {
		declared["DependsOn"] = after
	}

	var errs []error
	it.declaration, _ = substitute(declared, func(m mention) any {
		pinned, err := it.pin(m)
		errs = append(errs, err)
		return pinned
	}).(value.Object)
	if value.HasHidden(it.declaration) {
		it.block("it reads a secret value of a resource that is made again, and the import's template would have to spell that out")
	}
	return errors.Join(errs...)
}

func (s *stack) isImportedEarlier(logicalID string) bool {
	it := s.byID[logicalID]
	return it != nil && it.way == events.HandoverImported
}

// pin gives the present value of a mention that the import's template cannot answer, or would answer otherwise.
func (it *item) pin(m mention) (any, error) {
	s := it.stack
	switch {
	case m.name == "AWS::StackId":
		return s.unit.Identity.StackID(s.id, s.app.Account), nil
	case m.name == "AWS::StackName" && s.isUnsteady(m):
		return s.unit.Identity.StackName(s.id), nil
	case !s.files.Template.HasResource(m.name), s.isImportedEarlier(m.name) && !s.isUnsteady(m):
		return nil, nil
	case !slices.Contains(it.Reads, m.name): // it is in a branch that is not taken
		return "", nil
	case m.attribute == "":
		return s.env.Ref(m.name)
	}
	return s.env.GetAtt(m.name, m.attribute)
}

func (it *item) identify() {
	s := it.stack
	record := s.record(it.LogicalID)
	if record == nil {
		it.block("the stack's state has no record of it")
		return
	}
	var err error
	if it.identifier, err = it.t.ImportIdentifier(record.Instance(), s.app.Account, s.id.Region); err != nil {
		it.block("%s", fault.List(err, fault.ExportBlocked)[0].Message)
		return
	}
	path := it.t.NamePath()
	property := strings.Join(path, ".")
	name, isNamed := value.Get(record.Properties, path...).(string)
	if actual := it.identifier[property]; isNamed && actual != "" && !value.HasReference(name) && !strings.EqualFold(actual, name) {
		it.block("its %s is %q in the template and %q in AWS, so CloudFormation would refuse or replace it", property, name, actual)
	}
	if record.Wrapped() && it.way == events.HandoverImported {
		it.note("it first leaves its CloudFormation stack %s, which is deleted", wrapperName(record))
	}
	if withheld := record.Own.Withheld; len(withheld) > 0 && it.way == events.HandoverImported {
		it.note("AWS was never given its %s, and CloudFormation will not send that either", strings.Join(withheld, ", "))
	}
}

func (it *item) row() events.Change {
	row := events.Change{
		LogicalID: it.LogicalID, ResourceType: it.Type, ChangeType: events.HandOver,
		Handover: it.way, Note: strings.Join(it.notes, "; "),
	}
	if record := it.stack.record(it.LogicalID); record != nil {
		row.PhysicalID, row.Route = record.PhysicalID, record.ProvisionedBy
	}
	return row
}
