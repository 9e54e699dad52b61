package plan

import (
	"strings"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// The resources that the edits are made of. R is always the one that is edited.
const (
	queue        = `R SQS::Queue {}`
	slowQueue    = `R SQS::Queue {"VisibilityTimeout":60}`
	delayedQueue = `R SQS::Queue {"DelaySeconds":5}`
	fifoQueue    = `R SQS::Queue {"FifoQueue":true}`
	topic        = `R SNS::Topic {}`
	topicA       = `R SNS::Topic {"TopicName":"a"}`
	topicB       = `R SNS::Topic {"TopicName":"b"}`
	secretTopic  = `R SNS::Topic {"TopicName":{"Fn::Base64":"{{resolve:secretsmanager:s}}"}}`
	role         = `R IAM::Role {"AssumeRolePolicyDocument":{}}`
	movedRole    = `R IAM::Role {"AssumeRolePolicyDocument":{},"Path":"/new/"}`
	roleA        = `R IAM::Role {"AssumeRolePolicyDocument":{},"RoleName":"a"}`
	movedRoleA   = `R IAM::Role {"AssumeRolePolicyDocument":{},"RoleName":"a","Path":"/new/"}`
	bucketA      = `R S3::Bucket {"BucketName":"aaa"}`
	bucketB      = `R S3::Bucket {"BucketName":"bbb"}`
	tableA       = `R DynamoDB::Table {"TableName":"aaa","KeySchema":[]}`
	tableB       = `R DynamoDB::Table {"TableName":"bbb","KeySchema":[]}`
	function     = `R Lambda::Function {"Role":"arn:aws:iam::111122223333:role/r","Code":{"ZipFile":"x"}}`
	custom1      = `R CloudFormation::CustomResource {"ServiceToken":"arn:aws:lambda:us-east-1:111122223333:function:f","N":"1"}`
	custom2      = `R CloudFormation::CustomResource {"ServiceToken":"arn:aws:lambda:us-east-1:111122223333:function:f","N":"2"}`
	nestedStack  = `R CloudFormation::Stack {"TemplateURL":"u"}`
	retained     = ` {"UpdateReplacePolicy":"Retain"}`
	snapshotted  = ` {"UpdateReplacePolicy":"Snapshot"}`

	other       = "\n" + `Other SNS::Topic {}`
	reader      = "\n" + `Reader SNS::Topic {"DisplayName":{"Ref":"R"}}`
	namedAfter  = "\n" + `Named SNS::Topic {"TopicName":{"Ref":"R"}}`
	bucketAfter = "\n" + `Bucket S3::Bucket {"BucketName":{"Ref":"R"}}`
	byARN       = "\n" + `ByArn SNS::Topic {"TopicName":{"Fn::GetAtt":["R","Arn"]}}`
	grants      = "\n" + `Inline IAM::Policy {"PolicyName":"p","Roles":[{"Ref":"R"}]}
		Shared IAM::Policy {"PolicyName":"s","Roles":[{"Ref":"R"},"outside"]}
		Managed IAM::ManagedPolicy {"Roles":[{"Ref":"R"}]}`
	functionParts = "\n" + `Version Lambda::Version {"FunctionName":{"Ref":"R"}}
		Alias Lambda::Alias {"Name":"live","FunctionName":{"Ref":"R"},"FunctionVersion":{"Fn::GetAtt":["Version","Version"]}}
		Url Lambda::Url {"TargetFunctionArn":{"Fn::GetAtt":["R","Arn"]}}`
	export   = "\n" + `Out output {"Value":{"Ref":"R"},"Export":{"Name":"shared"}}`
	consumer = "\n== Consumer\n" + `C SNS::Topic {"DisplayName":{"Fn::ImportValue":"shared"}}`
	inNested = "\n== App~R\n"
)

var (
	withReplace = events.Request{Replace: true}
	withForce   = events.Request{ForceStatefulRecreation: true}
	toCC        = events.Request{RecreateViaCcAPI: events.List{"R"}}
	toCCForced  = events.Request{RecreateViaCcAPI: events.List{"R"}, ForceStatefulRecreation: true}
	toSDK       = events.Request{RecreateViaSdkProvider: events.List{"R"}}
	waiving     = events.Request{PreferSdkRoute: events.List{"AWS::SQS::Queue:DelaySeconds,AWS::SQS::Queue:FifoQueue"}}
	onlyApp     = events.Request{Stacks: events.List{"App"}}
)

func given(changes ...func(*world)) []func(*world) { return changes }

func typeDeletesFirst(w *world) { w.deleteFirst = true }
func namesTaken(w *world)       { w.taken = true }
func resourcesGone(w *world)    { w.gone = true }
func holdingData(w *world)      { w.holdsData = true }
func unreachable(w *world)      { w.unreachable = true }
func onCloudControl(w *world)   { w.edited().ProvisionedBy = events.CloudControl }
func incomplete(w *world)       { w.edited().Own.Incomplete = true }
func fifoWithheld(w *world)     { w.edited().Own.Withheld = []string{"FifoQueue"} }
func nameMasked(w *world)       { w.edited().Properties["TopicName"] = value.Mask }

func (w *world) edited() *state.Record { return w.states[appID].Resources["R"] }

func missing(w *world) {
	w.states.Apply(state.Edit{Stack: appID, Part: state.Resources, Key: "R", Recreating: true})
}

// movedTo moves a resource's record to another part of state, as a record of R.
func movedTo(part state.Part, logicalID string) func(*world) {
	return func(w *world) {
		r, slot := w.states[appID].Resources[logicalID], "R"
		if part == state.Leftovers {
			r, slot = r.AsLeftover("R", ""), "R-old"
		}
		w.states.Apply(state.Put(appID, state.Resources, logicalID, nil))
		w.states.Apply(state.Put(appID, part, slot, r))
	}
}

// asOld gives a resource the logical id Old.
func asOld(resource string) string { return "\nOld" + strings.TrimPrefix(resource, "R") }

var goldenEdits = map[string][]edit{
	"create": {
		{name: "a generated name", after: queue + reader},
		{name: "a given name", after: topicA},
		{name: "a name that is taken", after: topicA, given: given(namesTaken)},
		{name: "a preview asks for no name", after: topicA, preview: true, given: given(namesTaken)},
		{name: "a gap", after: delayedQueue},
		{name: "a waived gap", after: fifoQueue, request: waiving},
		{name: "no SDK provider", after: `R Athena::WorkGroup {"Name":"a"}`},
		{name: "an unknown type", after: `R No::Such {}`},
		{name: "a property that cannot be sent", after: `R SQS::Queue {"Misspelt":1}`},
		{name: "a custom resource", after: custom1 + reader},
		{name: "a cycle", after: `R SNS::Topic {"DisplayName":{"Ref":"Reader"}}` + reader},
	},
	"update": {
		{name: "no change", before: queue + reader, after: queue + reader},
		{name: "a property", before: queue + reader, after: slowQueue + reader},
		{name: "a policy", before: queue, after: queue + retained},
		{name: "a dependency", before: queue + other, after: queue + ` {"DependsOn":["Other"]}` + other},
		{name: "a new gap", before: queue, after: delayedQueue},
		{name: "a new gap that is waived", before: queue, after: delayedQueue, request: waiving},
		{name: "a gap that cannot be reset", before: delayedQueue, after: slowQueue},
		{name: "on Cloud Control", before: queue, after: slowQueue, given: given(onCloudControl)},
		{name: "a waiver on Cloud Control", before: queue, after: delayedQueue, request: waiving, given: given(onCloudControl)},
		{name: "an incomplete record", before: queue + byARN, after: queue + byARN, given: given(incomplete)},
		{name: "a custom resource", before: custom1 + reader, after: custom2 + reader},
		{name: "with --replace", before: queue + reader, after: slowQueue + reader, request: withReplace},
		{name: "a withheld value is dropped", before: fifoQueue, after: queue, given: given(fifoWithheld)},
		{name: "a masked name", before: topicA, after: secretTopic, given: given(nameMasked)},
		{name: "a removal", before: bucketA + other, after: other},
		{name: "a retained removal", before: bucketA + ` {"DeletionPolicy":"Retain"}` + other, after: other},
	},
	"replace": {
		{name: "a new name", before: topicA + reader + namedAfter, after: topicB + reader + namedAfter},
		{name: "a new name that is taken", before: topicA, after: topicB, given: given(namesTaken)},
		{name: "a generated name", before: role, after: movedRole},
		{name: "a new type", before: topic, after: role},
		{name: "to a nested stack", before: topic, after: nestedStack + inNested + topic},
		{name: "from a nested stack", before: nestedStack + inNested + topic, after: topic},
		{name: "the same name", before: roleA, after: movedRoleA},
		{name: "the same name in a preview", before: roleA, after: movedRoleA, preview: true},
		{
			name:   "the same name with --replace",
			before: roleA + namedAfter + byARN, after: movedRoleA + namedAfter + byARN, request: withReplace,
		},
		{name: "the same name, retained", before: roleA, after: movedRoleA + retained, request: withReplace},
		{name: "the type deletes first", before: role + reader, after: movedRole + reader, given: given(typeDeletesFirst)},
		{name: "the type deletes first, with a new name", before: topicA, after: topicB, given: given(typeDeletesFirst)},
		{name: "the type deletes first, retained", before: topicA, after: topicB + retained, given: given(typeDeletesFirst)},
		{name: "data", before: tableA, after: tableB},
		{name: "data, forced", before: tableA, after: tableB, request: withForce},
		{name: "data, retained", before: bucketA, after: bucketB + retained},
		{name: "no snapshot to be had", before: topicA, after: topicB + snapshotted},
		{name: "maybe", before: custom1 + namedAfter + bucketAfter, after: custom2 + namedAfter + bucketAfter},
		{name: "maybe, deleted first", before: custom1 + namedAfter, after: custom2 + namedAfter, given: given(typeDeletesFirst)},
		{name: "a withheld value", before: fifoQueue, after: fifoQueue, given: given(fifoWithheld)},
		{
			name:   "a withheld value that is still waived",
			before: fifoQueue, after: fifoQueue, request: waiving, given: given(fifoWithheld),
		},
		{
			name: "a withheld value with --replace", before: fifoQueue, after: fifoQueue, given: given(fifoWithheld),
			request: events.Request{Replace: true, ForceStatefulRecreation: true},
		},
	},
	"recreate": {
		{name: "to Cloud Control", before: role + reader + byARN, after: role + reader + byARN, request: toCC},
		{name: "to the SDK", before: topicA, after: topicA, request: toSDK, given: given(onCloudControl)},
		{name: "with a new name", before: topicA, after: topicB, request: toCC},
		{name: "already there", before: topicA, after: topicA, request: toSDK},
		{name: "not yet created", before: other, after: topicA + other, request: toCC},
		{name: "no such id", before: other, after: other, request: toCC},
		{name: "an open gap", before: delayedQueue, after: delayedQueue, request: toSDK, given: given(onCloudControl)},
		{
			name:   "a required property is missing",
			before: `R Lambda::Function {"Odd":1}`, after: `R Lambda::Function {"Odd":1}`, request: toCC,
		},
		{name: "an empty bucket", before: bucketA, after: bucketA, request: toCC},
		{name: "a full bucket", before: bucketA, after: bucketA, request: toCC, given: given(holdingData)},
		{name: "a bucket that gives no answer", before: bucketA, after: bucketA, request: toCC, given: given(unreachable)},
		{name: "a full bucket, forced", before: bucketA, after: bucketA, request: toCCForced, given: given(holdingData)},
		{name: "retained", before: topic, after: topic + retained, request: toCC},
		{name: "retained, with the same name", before: topicA, after: topicA + retained, request: toCC},
		{name: "a secret", before: topic, after: `R SNS::Topic {"DisplayName":"{{resolve:secretsmanager:s}}"}`, request: toCC},
		{
			name: "with consumers", before: topic + export + consumer, after: topic + export,
			request: events.Request{RecreateViaCcAPI: events.List{"R"}, Stacks: events.List{"App"}},
		},
	},
	"children": {
		{name: "of a recreated role", before: role + grants, after: role + grants, request: toCC},
		{name: "of a recreated function", before: function + functionParts, after: function + functionParts, request: toCC},
		{name: "of a role that is deleted first", before: roleA + grants, after: movedRoleA + grants, request: withReplace},
		{name: "of a role that is replaced", before: role + grants, after: movedRole + grants, request: withReplace},
		{
			name:   "of a role that may be replaced",
			before: role + grants, after: `R IAM::Role {"AssumeRolePolicyDocument":{},"Description":"d"}` + grants,
			request: withReplace,
		},
	},
	"unfinished": {
		{name: "a pending create", before: queue, after: queue, given: given(movedTo(state.Pending, "R"))},
		{name: "a pending create with a name", before: topicA, after: topicA, given: given(movedTo(state.Pending, "R"))},
		{name: "a pending create with another name", before: topicA, after: topicB, given: given(movedTo(state.Pending, "R"))},
		{name: "a pending create of another type", before: topicA, after: queue, given: given(movedTo(state.Pending, "R"))},
		{name: "a missing resource", before: role + namedAfter, after: role + namedAfter, given: given(missing)},
		{
			name:   "a half-made resource has the name",
			before: topicA, after: topicA, given: given(incomplete, movedTo(state.Leftovers, "R")),
		},
		{name: "a leftover", before: topicB + asOld(topicA), after: topicB, given: given(movedTo(state.Leftovers, "Old"))},
		{name: "back to a leftover", before: topicB + asOld(topicA), after: topicA, given: given(movedTo(state.Leftovers, "Old"))},
		{
			name:   "back to a leftover, from data",
			before: tableB + asOld(tableA), after: tableA, given: given(movedTo(state.Leftovers, "Old")),
		},
		{name: "an orphan", before: topicA, after: topicA, given: given(movedTo(state.Orphans, "R"))},
		{name: "an orphan that is gone", before: topicA, after: topicA, given: given(movedTo(state.Orphans, "R"), resourcesGone)},
		{name: "an orphan that must be replaced", before: topicA, after: topicB, given: given(movedTo(state.Orphans, "R"))},
		{
			name:   "an orphaned replacement",
			before: topicA + asOld(topicB), after: topicB, given: given(movedTo(state.Orphans, "Old")),
		},
	},
	"stacks": {
		{name: "a new nested stack", after: nestedStack + inNested + topic},
		{name: "a change in a nested stack", before: nestedStack + inNested + topicA, after: nestedStack + inNested + topicB},
		{name: "a nested stack is removed", before: nestedStack + other + inNested + topic, after: other},
		{name: "a new export and its consumer", after: topic + export + consumer},
		{name: "an export changes", before: topicA + export + consumer, after: topicB + export + consumer},
		{
			name:   "an export changes without its consumer",
			before: topicA + export + consumer, after: topicB + export, request: onlyApp,
		},
		{name: "an export in use is dropped", before: topic + export + consumer, after: topic, request: onlyApp},
		{
			name:   "an export is dropped with its import",
			before: topic + export + consumer, after: topic + "\n== Consumer\nC SNS::Topic {}",
		},
		{name: "an export's name is taken", before: "== Owner\n" + topic + export, after: topic + export},
	},
}
