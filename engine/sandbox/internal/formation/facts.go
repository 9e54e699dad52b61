package formation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
)

// Where the facts come from. Pages are those of AWS's CloudFormation User Guide.
const (
	apiReference = "the API reference, as the SDK's doc comments have it"
	quotas       = "cloudformation-limits.html"
	importGuide  = "resource-import.html"
	typeSupport  = "resource-import-supported-resources.html"
	nestingGuide = "resource-import-nested-stacks.html"
	exportGuide  = "using-cfn-stack-exports.html"
	reported     = "AWS's message, as users quote it in public issues and notes"
	remembered   = "assumed: AWS's behaviour as we know it, with no source at hand"
)

// The limits, from quotas and apiReference.
const (
	maxBodyBytes     = 51_200
	maxTemplateBytes = 1 << 20
	maxResources     = 500
	maxImports       = 200
	maxParameters    = 200
	maxOutputs       = 200
	maxTags          = 50
	maxTagKey        = 128
	maxTagValue      = 256
	maxValueBytes    = 4096
	maxAnswerBytes   = 4096
	pageSize         = 100 // DescribeStackResources gives no more; AWS's other pages end at 1 MB
)

// operationTime is the least that an operation takes where the sandbox is as slow as AWS (remembered).
const operationTime = 5 * time.Second

// rule is something that CloudFormation refuses: the error's code, its words, and how we know.
// The source vouches for the rule. The words are AWS's own only where it is reported.
type rule struct{ code, words, source string }

const validation = "ValidationError"

var (
	noStack          = rule{validation, "Stack with id %s does not exist", reported}
	noStackToChange  = rule{validation, "Stack [%s] does not exist", apiReference}
	noHolder         = rule{validation, "Stack for %s does not exist", apiReference}
	stackExists      = rule{"AlreadyExistsException", "Stack [%s] already exists", apiReference}
	createdAgain     = rule{validation, "Stack [%s] already exists and cannot be created again with the changeSet [%s].", apiReference}
	badName          = rule{validation, "Value '%s' at '%s' failed to satisfy constraint: Member must satisfy regular expression pattern: [a-zA-Z][-a-zA-Z0-9]* and have length at most 128", apiReference}
	badToken         = rule{validation, "Value '%s' at 'clientRequestToken' failed to satisfy constraint: Member must satisfy regular expression pattern: [a-zA-Z0-9][-a-zA-Z0-9]* and have length at most 128", apiReference}
	tokenUsed        = rule{"TokenAlreadyExistsException", "ClientRequestToken %s is already associated with another operation", apiReference}
	wrongStatus      = rule{validation, "Stack:%s is in %s state and can not be updated.", remembered}
	busyStack        = rule{validation, "Stack [%s] cannot be deleted while in status %s", remembered}
	protectedStack   = rule{validation, "Stack [%s] cannot be deleted while TerminationProtection is enabled", apiReference}
	protectsNested   = rule{validation, "Termination protection of the nested stack [%s] is that of its root stack", apiReference}
	retainsTooEarly  = rule{validation, "Invalid operation on stack [%s]. RetainResources is only for a stack in the DELETE_FAILED state", apiReference}
	noUpdates        = rule{validation, "No updates are to be performed.", remembered}
	noChanges        = rule{validation, "The submitted information didn't contain changes. Submit different information to create a change set.", remembered}
	noChangeSet      = rule{"ChangeSetNotFound", "ChangeSet [%s] does not exist", apiReference}
	changeSetExists  = rule{"AlreadyExistsException", "ChangeSet [%s] already exists", apiReference}
	changeSetUnready = rule{"InvalidChangeSetStatus", "ChangeSet [%s] cannot be %s in its current status of [%s]", apiReference}
	badValue         = rule{validation, "Value '%s' at '%s' is not valid", apiReference}
	tooMany          = rule{validation, "Number of %s, %d, is greater than maximum allowed, %d", quotas}

	oneTemplate       = rule{validation, "Exactly one of TemplateBody, TemplateURL and UsePreviousTemplate must be specified.", apiReference}
	bodyTooLong       = rule{validation, "Value at 'templateBody' failed to satisfy constraint: Member must have length less than or equal to 51200", apiReference}
	templateTooLong   = rule{validation, "Template may not exceed 1 MB in size.", quotas}
	badURL            = rule{validation, "TemplateURL must be a supported URL.", apiReference}
	unreadTemplate    = rule{validation, "S3 error: %v", remembered}
	badTemplate       = rule{validation, "Template format error: %v", remembered}
	unknownTypes      = rule{validation, "Template format error: Unrecognized resource types: %s", remembered}
	circular          = rule{validation, "Circular dependency between resources: %s", remembered}
	needsCapability   = rule{"InsufficientCapabilitiesException", "Requires capabilities : [%s]", apiReference}
	unknownParameters = rule{validation, "Parameters: %s do not exist in the template", remembered}
	missingParameters = rule{validation, "Parameters: %s must have values", remembered}
	noPreviousValue   = rule{validation, "Invalid input for parameter key %s. Cannot specify usePreviousValue as true for a parameter key not in the previous template, or with a value", apiReference}
	unfetched         = rule{validation, "Unable to fetch parameters [%s] from parameter store for this account.", remembered}

	noTransform     = rule{validation, "No transform named %s found.", remembered}
	transformFailed = rule{validation, "Transform %v failed with: %v", reported}
	noLocation      = rule{validation, "Resource with id [%s] is invalid. Location is a URL, or has an ApplicationId and a SemanticVersion.", remembered}
	twoFunctions    = rule{validation, "Can only specify either HostedRotationLambda or RotationLambdaARN.", reported}
	noRotationType  = rule{validation, "The HostedRotationLambda of [%s] has no RotationType.", remembered}
	untransformed   = rule{validation, "To use the HostedRotationLambda property, you must use the AWS::SecretsManager transform.", remembered}
	noGroup         = rule{validation, "No Deployment Group found for name: %s", remembered}
	emptyProperty   = rule{validation, "Property %s cannot be empty.", remembered}
	otherProperty   = rule{validation, "Encountered unsupported property %s", remembered}

	badPolicy    = rule{validation, "Error validating stack policy: Invalid stack policy", remembered}
	policyDenies = rule{validation, "Action denied by stack policy: [%s] is not allowed for resource [LogicalResourceId/%s]", "protect-stack-resources.html"}
	notStuck     = rule{validation, "Stack [%s] is in %s state, and only a rollback in the UPDATE_ROLLBACK_FAILED state can be continued", apiReference}

	noExport      = rule{validation, "No export named %s found", exportGuide}
	exportTaken   = rule{validation, "Export with name %s is already exported by stack %s", exportGuide}
	exportInUse   = rule{validation, "Cannot %s export %s as it is in use by %s", exportGuide}
	notImported   = rule{validation, "Export '%s' is not imported by any stack.", remembered}
	typeChanged   = rule{validation, "Update of resource type is not permitted. The new template modifies resource type of the following resources: [%s]", remembered}
	tokenChanged  = rule{validation, "Modifying service token is not allowed.", "aws-resource-cloudformation-customresource.html"}
	namedReplaced = rule{validation, "CloudFormation cannot update a stack when a custom-named resource requires replacing. Rename %s and update the stack again.", "aws-properties-name.html"}

	importsNothing   = rule{validation, "Must Provide at least one resource to import, and only with the ChangeSetType IMPORT", apiReference}
	importUndeclared = rule{validation, "The logical resource ids [%s] provided in ResourceToImport do not exist in the template.", reported}
	importRepeated   = rule{validation, "Resource [%s] is imported twice, or is in the stack already", importGuide}
	importWrongType  = rule{validation, "Resource type of [%s] passed in ResourceToImport does not match with resource type [%s] defined in the template.", apiReference}
	unimportable     = rule{validation, "ResourceTypes [%s] are not supported for Import", typeSupport + "; " + reported}
	wrongIdentifier  = rule{validation, "Invalid resource identifier for resource type %s. Expected %s", reported}
	otherIdentifier  = rule{validation, "The Identifier [%s] for resource [%s] does not match the identifier value for the resource in the template.", reported}
	needsPolicy      = rule{validation, "The following resources to import [%s] must have DeletionPolicy attribute specified in the template.", importGuide}
	offSchema        = rule{validation, "Properties validation failed for resource %s: %s key [%s]", importGuide}
	importModifies   = rule{validation, "You have modified resources %s in your template that are not being imported. Update, create or delete operations cannot be executed during import operations.", importGuide + "; " + reported}
	importAdds       = rule{validation, "As part of the import operation, you cannot modify or add %s", reported}
	inOtherStack     = rule{validation, "%s already exists in stack %s", importGuide}
	nestsTooDeep     = rule{validation, "Import supports one level of nesting: %s", nestingGuide}
	nestedDiffers    = rule{validation, "The %s of nested stack [%s] in the template must match those of the stack %s", nestingGuide + "; for parameters, " + remembered}
	nestedUnready    = rule{validation, "Stack %s is not in an importable status, current stack status is %s.", reported}

	unsupported = rule{"UnsupportedOperation", "the sandbox's CloudFormation does not serve %s", "the sandbox's own limit"}
)

// refusal is a broken rule.
type refusal struct {
	rule
	message string
}

func (r refusal) Error() string { return r.message }

func (r rule) broken(args ...any) error { return refusal{r, fmt.Sprintf(r.words, args...)} }

func (r rule) is(err error) bool {
	refused, _ := errors.AsType[refusal](err)
	return refused.rule == r
}

// neverImported has types that cannot be imported whatever their schemas say, each with its source.
var neverImported = map[string]string{
	"AWS::IAM::Policy":      "aws/aws-cdk#26420",
	"AWS::SQS::QueuePolicy": "aws-cloudformation/cloudformation-coverage-roadmap#1700",
	"AWS::SNS::TopicPolicy": "aws-cloudformation/cloudformation-coverage-roadmap#1476",
}

// importKeys gives the keys that identify a resource to import, or nil if its type cannot be imported.
// By typeSupport, the types that can are by and large Cloud Control's.
func importKeys(typ string) []string {
	switch t := catalog.Lookup(typ); {
	case t.Nested:
		return []string{"StackId"}
	case t.CloudControl && neverImported[typ] == "":
		return t.Identifier
	}
	return nil
}

// overwriting has the types whose create succeeds on top of what exists, as their services' calls do
// (remembered). An inline policy and a bucket's policy are reported to fail with "already exists".
var overwriting = []string{
	"AWS::SQS::QueuePolicy", "AWS::SNS::TopicPolicy", "AWS::IAM::UserToGroupAddition", "AWS::ApiGateway::Account", "AWS::AppSync::GraphQLSchema",
}

// iamNames has the types that need CAPABILITY_IAM, and the property with which they need CAPABILITY_NAMED_IAM (apiReference).
var iamNames = map[string]string{
	"AWS::IAM::AccessKey": "", "AWS::IAM::Policy": "", "AWS::IAM::UserToGroupAddition": "",
	"AWS::IAM::Group": "GroupName", "AWS::IAM::InstanceProfile": "InstanceProfileName", "AWS::IAM::ManagedPolicy": "ManagedPolicyName",
	"AWS::IAM::Role": "RoleName", "AWS::IAM::User": "UserName",
}

// The statuses in which a stack can be changed (remembered), and nested (reported).
var (
	nestable   = []string{"CREATE_COMPLETE", "UPDATE_COMPLETE"}
	changeable = slices.Concat(nestable, []string{"UPDATE_ROLLBACK_COMPLETE", "IMPORT_COMPLETE", "IMPORT_ROLLBACK_COMPLETE"})
)
