package formation

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

const (
	applicationType = "AWS::Serverless::Application"
	scheduleType    = "AWS::SecretsManager::RotationSchedule"

	languageTransform   = "AWS::LanguageExtensions"
	serverlessTransform = "AWS::Serverless-2016-10-31"
)

var secretsTransforms = []string{"AWS::SecretsManager-2020-07-23", "AWS::SecretsManager-2024-09-16"}

// transformed is the processed template: an application and a hosted rotation function have become nested stacks.
// SAM's other types stay as they are, and can only be simulated.
func transformed(document value.Object) (value.Object, error) {
	names, isList := document["Transform"].([]any)
	if document["Transform"] == nil {
		return document, nil
	} else if !isList {
		names = []any{document["Transform"]}
	}
	processed := value.Without(document, "Transform")
	for _, name := range names {
		var err error
		switch text := textAt(name); {
		case text == languageTransform: // the evaluator runs it
			processed = value.With(processed, text, "Transform")
		case text == serverlessTransform:
			processed, err = rewritten(processed, applicationType, expandApplication)
		case slices.Contains(secretsTransforms, text):
			processed, err = rewritten(processed, scheduleType, expandSchedule)
		default:
			return nil, noTransform.broken(value.JSON(name))
		}
		if err != nil {
			return nil, transformFailed.broken(name, err)
		}
	}
	return processed, nil
}

// rewritten puts what expand gives, by logical id, in the place of each resource of a type.
func rewritten(document value.Object, typ string, expand func(logicalID string, row value.Object) (value.Object, error)) (value.Object, error) {
	resources, _ := document["Resources"].(value.Object)
	for _, logicalID := range value.Keys(resources) {
		row, _ := resources[logicalID].(value.Object)
		if row["Type"] != typ {
			continue
		}
		rows, err := expand(logicalID, row)
		if err != nil {
			return nil, err
		}
		for id, made := range rows {
			document = value.With(document, made, "Resources", id)
		}
	}
	return document, nil
}

func expandApplication(logicalID string, row value.Object) (value.Object, error) {
	declared, _ := row["Properties"].(value.Object)
	location := declared["Location"]
	id, version := value.Get(location, "ApplicationId"), value.Get(location, "SemanticVersion")
	switch {
	case location == nil || (id == nil) != (version == nil):
		return nil, noLocation.broken(logicalID)
	case id != nil:
		location = applicationURL(id, version)
	}
	props := value.With(value.Without(declared, "Location", "Tags"), location, "TemplateURL")
	tags := []any{value.Object{"Key": "lambda:createdBy", "Value": "SAM"}}
	own, _ := declared["Tags"].(value.Object)
	for _, key := range value.Keys(own) {
		tags = append(tags, value.Object{"Key": key, "Value": own[key]})
	}
	row = value.With(row, value.With(props, tags, "Tags"), "Properties")
	return value.Object{logicalID: value.With(row, stackType, "Type")}, nil
}

// hostedParameters maps the properties of a hosted function to the parameters of its application.
var hostedParameters = map[string]string{
	"RotationLambdaName": "functionName", "KmsKeyArn": "kmsKeyArn", "ExcludeCharacters": "excludeCharacters", "Runtime": "runtime",
	"VpcSubnetIds": "vpcSubnetIds", "VpcSecurityGroupIds": "vpcSecurityGroupIds",
	"MasterSecretArn": "superuserSecretArn", "MasterSecretKmsKeyArn": "superuserSecretKmsKeyArn",
	"SuperuserSecretArn": "superuserSecretArn", "SuperuserSecretKmsKeyArn": "superuserSecretKmsKeyArn",
}

func expandSchedule(logicalID string, row value.Object) (value.Object, error) {
	declared, _ := row["Properties"].(value.Object)
	hosted, isHosted := declared["HostedRotationLambda"].(value.Object)
	switch {
	case !isHosted:
		return nil, nil
	case declared["RotationLambdaARN"] != nil:
		return nil, twoFunctions.broken()
	case textAt(hosted, "RotationType") == "":
		return nil, noRotationType.broken(logicalID)
	}
	parameters := value.Object{"endpoint": value.Object{"Fn::Sub": "https://secretsmanager.${AWS::Region}.${AWS::URLSuffix}"}}
	for property, parameter := range hostedParameters {
		if hosted[property] != nil {
			parameters[parameter] = hosted[property]
		}
	}
	nestedID := logicalID + "HostedRotationLambda"
	nested := value.Object{"Type": stackType, "Properties": value.Object{
		"TemplateURL": applicationURL("applications/SecretsManagerRotation"+textAt(hosted, "RotationType"), "hosted"), "Parameters": parameters,
	}}
	if row["Condition"] != nil {
		nested["Condition"] = row["Condition"]
	}
	function := value.Object{"Fn::GetAtt": []any{nestedID, "Outputs.RotationLambdaARN"}}
	props := value.With(value.Without(declared, "HostedRotationLambda"), function, "RotationLambdaARN")
	return value.Object{logicalID: value.With(row, props, "Properties"), nestedID: nested}, nil
}

// isServerless reports whether a type is one that only SAM's transform knows.
func isServerless(typ string) bool { return strings.HasPrefix(typ, "AWS::Serverless::") }
