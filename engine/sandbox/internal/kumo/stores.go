package kumo

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

var logGroups = kind{
	address: func(k *call) {
		k.name = strings.TrimSuffix(after(k.first("logGroupName", "logGroupIdentifier", "resourceArn"), ":log-group:"), ":*")
	},
	probe:  func(k *call) *wire.Response { return k.ask("DescribeLogStreams", doc{"logGroupName": k.name}) },
	create: "CreateLogGroup", remove: "DeleteLogGroup",
	views: map[string]string{"DescribeLogGroups": "logGroups"}, id: "logGroupName",
	describe: func(k *call, shown doc) {
		arn := k.arn("log-group:" + k.name)
		shown["arn"], shown["logGroupArn"], shown["logGroupClass"] = arn+":*", arn, "STANDARD"
		k.show(shown, "kmsKeyId", "logGroupClass", "deletionProtectionEnabled")
	},
	children: [2]string{"Logs", "LogGroupName"},
	tagging:  tagging{add: "TagResource", remove: "UntagResource", list: "ListTagsForResource", field: "tags", asMap: true},
	settings: []setting{{put: "PutDataProtectionPolicy", get: "GetDataProtectionPolicy", remove: "DeleteDataProtectionPolicy"}},
	special: func(k *call) *wire.Response {
		switch k.op {
		case "DescribeMetricFilters":
			return filters(k, "AWS::Logs::MetricFilter", "metricFilters")
		case "DescribeSubscriptionFilters":
			return filters(k, "AWS::Logs::SubscriptionFilter", "subscriptionFilters")
		}
		field := map[string]string{
			"AssociateKmsKey": "kmsKeyId", "DisassociateKmsKey": "kmsKeyId", "PutLogGroupDeletionProtection": "deletionProtectionEnabled",
		}[k.op]
		if field == "" {
			return nil
		}
		return k.ifExists(func() *wire.Response {
			k.kept().shown[field] = k.in[field]
			return k.done()
		})
	},
}

// filters lists those of a log group that were made through Cloud Control.
func filters(k *call, typ, field string) *wire.Response {
	found := []doc{}
	for _, f := range k.cloud.elsewhere.Declared(k.Region, typ) {
		if f["LogGroupName"] == k.name && strings.HasPrefix(text(f["FilterName"]), k.first("filterNamePrefix")) {
			found = append(found, doc{
				"logGroupName": k.name, "filterName": f["FilterName"], "filterPattern": f["FilterPattern"], "destinationArn": f["DestinationArn"],
			})
		}
	}
	return k.ifExists(func() *wire.Response { return wire.Reply(doc{field: found}) })
}

var parameters = kind{
	address: func(k *call) { k.name = k.first("Name", "ResourceId") },
	probe: func(k *call) *wire.Response {
		answer := k.ask("GetParameter", doc{"Name": k.name})
		if !answer.OK() {
			return k.Fail(http.StatusBadRequest, "InvalidResourceId", "there is no parameter %s", k.name)
		}
		return answer
	},
	create: "PutParameter", updates: []string{"PutParameter"}, remove: "DeleteParameter",
	views: map[string]string{"DescribeParameters": "Parameters"}, id: "Name",
	describe: func(k *call, shown doc) {
		k.show(shown, "AllowedPattern", "Description", "Tier")
		var policies []doc
		if json.Unmarshal([]byte(k.first("Policies")), &policies) == nil {
			policies = slices.DeleteFunc(policies, func(policy doc) bool { return len(policy) == 0 })
			for i, policy := range policies {
				policies[i] = doc{"PolicyText": string(wire.Marshal(policy))}
			}
			shown["Policies"] = policies
		}
	},
	tagging: tagging{add: "AddTagsToResource", remove: "RemoveTagsFromResource", list: "ListTagsForResource"},
	special: func(k *call) *wire.Response {
		switch k.op {
		case "ListTagsForResource":
			return k.ifExists(func() *wire.Response { return wire.Reply(doc{"TagList": k.kept().tagsJSON(false)}) })
		case "PutParameter":
			answer := k.pass()
			if answer.OK() {
				k.kept().settings[fmt.Sprint(answer.Fields()["Version"])] = doc{"Value": k.in["Value"], "Version": answer.Fields()["Version"]}
			}
			return answer
		case "GetParameter":
			return parameter(k)
		}
		return nil
	},
}

var parameterRef = regexp.MustCompile(`^(?:arn:.*:parameter)?([^:]*):?(\d*)$`)

// parameter also takes an ARN, and a version after the name.
func parameter(k *call) *wire.Response {
	m := parameterRef.FindStringSubmatch(k.name)
	if m == nil {
		return nil
	}
	get := func(name string) *wire.Response {
		k.name = name
		return k.ask(k.op, with(k.in, doc{"Name": name}))
	}
	byARN, answer := strings.HasPrefix(k.name, "arn:"), get(m[1])
	if !answer.OK() && byARN { // an ARN has a slash before any name
		answer = get(strings.TrimPrefix(m[1], "/"))
	}
	if !answer.OK() || m[2] == "" {
		return answer
	}
	version, latest := k.kept().settings[m[2]], object(answer.Fields()["Parameter"])
	if version == nil {
		return k.Fail(http.StatusBadRequest, "ParameterVersionNotFound", "%s has no version %s", k.name, m[2])
	}
	if latest["Type"] == "SecureString" && k.in["WithDecryption"] != true {
		version = with(version, doc{"Value": latest["Value"]})
	}
	return wire.Reply(doc{"Parameter": with(latest, version)})
}

var secretARN = regexp.MustCompile(`^arn:.*:secret:(.*)-.{6}$`)

var secrets = kind{
	address: func(k *call) { k.name = secretARN.ReplaceAllString(k.first("Name", "SecretId"), "$1") },
	probe:   func(k *call) *wire.Response { return k.ask("DescribeSecret", doc{"SecretId": k.name}) },
	create:  "CreateSecret", updates: []string{"UpdateSecret"},
	views: map[string]string{"DescribeSecret": "", "ListSecrets": "SecretList"}, id: "Name",
	describe: func(k *call, shown doc) {
		k.show(shown, "Description", "KmsKeyId")
		shown["Tags"] = k.kept().tagsJSON(false)
		replicas := k.kept().settings // they are described, but cannot be read in their regions
		for _, replica := range list(k.in["AddReplicaRegions"]) {
			replicas[text(object(replica)["Region"])] = with(object(replica), doc{"Status": "InSync"})
		}
		for _, region := range list(k.in["RemoveReplicaRegions"]) {
			delete(replicas, text(region))
		}
		shown["ReplicationStatus"] = inOrder(replicas, "")
	},
	tagging: tagging{add: "TagResource", remove: "UntagResource"},
	special: func(k *call) *wire.Response {
		switch k.op {
		case "TagResource", "UntagResource":
			defer k.kind.describe(k, k.kept().shown)
			return k.ifExists(k.tag)
		case "ReplicateSecretToRegions", "RemoveRegionsFromReplication":
			defer k.kind.describe(k, k.kept().shown)
			return k.ifExists(k.done)
		}
		return nil
	},
}
