package catalog

import (
	"strings"
	"testing"

	jsonata "github.com/blues/jsonata-go"

	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestOnlyAnotherSpellingOfAValueIsNoChange(t *testing.T) {
	const key = "arn:aws:kms:us-east-1:123456789012:key/"
	for _, c := range []struct {
		typ, recorded, desired string
		same                   bool
	}{
		{"Route53::HostedZone", `{"Name": "example.com"}`, `{"Name": "example.com."}`, true},
		{"Route53::HostedZone", `{"Name": "example.com."}`, `{"Name": "Example.com"}`, true},
		{"Route53::HostedZone", `{"Name": "example.com"}`, `{"Name": "example-com"}`, false},
		{"RDS::DBInstance", `{"DBInstanceIdentifier": "Orders"}`, `{"DBInstanceIdentifier": "ORDERS"}`, true},
		{"RDS::DBInstance", `{"DBInstanceIdentifier": "orders"}`, `{"DBInstanceIdentifier": "?"}`, false},
		{"RDS::DBInstance", `{"MasterUsername": "admin"}`, `{"MasterUsername": "Admin"}`, false},
		{"RDS::DBInstance", `{"EngineVersion": "8.0"}`, `{"EngineVersion": "8.0.36"}`, false},
		{"RDS::DBInstance", `{"KmsKeyId": "k1"}`, `{"KmsKeyId": "` + key + `k1"}`, true},
		{"EFS::FileSystem", `{"KmsKeyId": "` + key + `k1"}`, `{"KmsKeyId": "` + key + `k2"}`, false},
		{"DirectConnect::Connection", `{"Location": "EqDC2"}`, `{"Location": "EqSV5"}`, false},
		{"Lambda::EventSourceMapping", `{"FunctionName": "arn:aws:lambda:us-east-1:123456789012:function:a"}`, `{"FunctionName": "a"}`, true},
		{"Lambda::EventSourceMapping", `{"FunctionName": "a:live"}`, `{"FunctionName": "b:live"}`, false},
		{"EC2::SecurityGroupIngress", `{"IpProtocol": "6"}`, `{"IpProtocol": "tcp"}`, true},
		{"EC2::SecurityGroupIngress", `{"IpProtocol": "tcp", "FromPort": 80}`, `{"IpProtocol": "tcp", "FromPort": 81}`, false},
		{"EC2::SecurityGroupIngress", `{"IpProtocol": "icmp", "FromPort": -1}`, `{"IpProtocol": "icmp", "FromPort": 8}`, false},
		{"EC2::EIP", `{"Domain": "standard"}`, `{"Domain": "vpc"}`, false},
		{"EC2::Subnet", `{"CidrBlock": "10.0.1.5/24"}`, `{"CidrBlock": "10.0.1.0/24"}`, true},
		{"EC2::Subnet", `{"CidrBlock": "10.0.1.0/24"}`, `{"CidrBlock": "10.0.2.0/24"}`, false},
		{"Cassandra::Table", `{"RegularColumns": [{"ColumnType": "TEXT"}]}`, `{"RegularColumns": [{"ColumnType": "text"}]}`, true},
		{"AmazonMQ::Broker", `{"MaintenanceWindowStartTime": {"DayOfWeek": "MONDAY"}}`, `{"MaintenanceWindowStartTime": {"DayOfWeek": "Monday"}}`, true},
		// The old rule's port was meaningless, and must not be carried into the new rule.
		{
			"EC2::SecurityGroup", `{"SecurityGroupIngress": [{"IpProtocol": "-1", "FromPort": 80}]}`,
			`{"SecurityGroupIngress": [{"IpProtocol": "icmp", "FromPort": -1}]}`, false,
		},
	} {
		recorded, desired := object(t, c.recorded), object(t, c.desired)
		want := desired
		if c.same {
			want = recorded
		}
		if got := of(c.typ).SpelledLike(recorded, desired); value.JSON(value.Described(got)) != value.JSON(value.Described(want)) {
			t.Errorf("%s from %s to %s: got %v", c.typ, c.recorded, c.desired, got)
		}
	}
}

func TestValuesReadBackInTheSchemasForms(t *testing.T) {
	for _, c := range []struct {
		typ, property, written, stored string
		want                           bool
	}{
		{"RDS::DBInstance", "EngineVersion", "8.0", "8.0.36", true},
		{"RDS::DBInstance", "EngineVersion", "8.0", "5.7.44", false},
		{"RDS::DBInstance", "Engine", "MySQL", "mysql", true},
		{"RDS::DBInstance", "DBInstanceClass", "db.T3.micro", "db.t3.micro", false},
		{"ECS::Service", "Role", "worker", "arn:aws:iam::123456789012:role/worker", true},
		{"ECS::Service", "Role", "worker", "arn:aws:iam::123456789012:role/worker2", false},
		{"Lambda::Permission", "Principal", "123456789012", "arn:aws:iam::123456789012:root", true},
	} {
		props := value.Object{c.property: c.written}
		if got := of(c.typ).ReadsBackAs(props, props, []string{c.property}, c.stored); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	ping := object(t, `{"IpProtocol": "icmp", "FromPort": 8}`)
	if of("EC2::SecurityGroupIngress").ReadsBackAs(ping, ping, []string{"FromPort"}, "-1") {
		t.Error("a rule for one ICMP type passes for one that admits all")
	}
}

// An expression that the library cannot read states no form, so its values are compared as they are.
func TestTheBundlesTransformsCompile(t *testing.T) {
	total, unreadable := 0, []string{}
	for _, name := range Names() {
		for path, tr := range Lookup(name).transforms {
			total++
			for _, source := range tr.alternatives {
				if _, err := jsonata.Compile(source); err != nil {
					unreadable = append(unreadable, name+" "+path)
					break
				}
			}
		}
	}
	// Go's regular expressions have no look-ahead.
	if total < 150 || strings.Join(unreadable, "\n") != "AWS::Lambda::Url TargetFunctionArn" {
		t.Errorf("of %d transforms, these do not compile:\n%s", total, strings.Join(unreadable, "\n"))
	}
}
