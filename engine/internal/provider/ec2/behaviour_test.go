package ec2

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// D74
func TestRouteNeedsExactlyOneDestination(t *testing.T) {
	check := Providers["AWS::EC2::Route"].(interface{ Check(value.Object) error }).Check
	for want, props := range map[string]value.Object{
		"exclude each other": {"DestinationCidrBlock": "0.0.0.0/0", "DestinationIpv6CidrBlock": "::/0"},
		"is required":        {"GatewayId": "igw-1"},
	} {
		if err := check(props); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", props, err, want)
		}
	}
	if err := check(value.Object{"DestinationCidrBlock": "0.0.0.0/0", "DestinationIpv6CidrBlock": value.Unknown{}}); err != nil {
		t.Errorf("an unknown destination may turn out absent, but got %v", err)
	}
}

func liveRules(e *env) map[string]rule {
	rules, err := ruleSet{e.Cloud, *text(e, "group")}.list(e.Ctx)
	e.Check(err)
	return byKey(rules)
}

func TestGroupUpdateLeavesOthersRulesAlone(t *testing.T) {
	e := providertest.New(t)
	withVPC(e)
	const base = `"VpcId": "${vpc}", "GroupName": "${name}", "GroupDescription": "a"`
	g := add(e, "group", "SecurityGroup", `{`+base+`, "SecurityGroupIngress": [{"IpProtocol": "tcp", "FromPort": 1, "ToPort": 1, "CidrIp": "10.0.0.0/8"}]}`)
	add(e, "rule", "SecurityGroupIngress", `{"GroupId": "${group}", "IpProtocol": "tcp", "FromPort": 2, "ToPort": 2, "CidrIp": "10.0.0.0/8"}`)
	_, err := ruleSet{e.Cloud, g.ID}.authorize(e.Ctx, []rule{ingress{traffic: traffic{IPProtocol: "-1", CidrIP: "192.0.2.0/24"}}.rule()}, nil)
	e.Check(err)

	e.Check(g.Update(`{` + base + `}`))
	const want = "false|-1|-1|-1|192.0.2.0/24 false|tcp|2|2|10.0.0.0/8 true|-1|-1|-1|0.0.0.0/0"
	if got := strings.Join(value.Keys(liveRules(e)), " "); got != want {
		t.Errorf("the group has %s, want %s", got, want)
	}
}

func TestFirstEgressRuleDisplacesTheDefault(t *testing.T) {
	e := providertest.New(t)
	withGroups(e)
	add(e, "rule", "SecurityGroupEgress", `{"GroupId": "${group}", "IpProtocol": "tcp", "FromPort": 2, "ToPort": 2, "CidrIp": "10.0.0.0/8"}`)
	if got := strings.Join(value.Keys(liveRules(e)), " "); got != "true|tcp|2|2|10.0.0.0/8" {
		t.Errorf("the group has %s, want only the new rule", got)
	}
}

// Nearly every group that the CDK makes restates EC2's default rule, with a description.
func TestRestatedDefaultEgressIsKept(t *testing.T) {
	e := providertest.New(t)
	withVPC(e)
	const rules = `"SecurityGroupEgress": [{"IpProtocol": "-1", "CidrIp": "0.0.0.0/0", "Description": "Allow all outbound traffic by default"}]`
	add(e, "group", "SecurityGroup", `{"VpcId": "${vpc}", "GroupName": "${name}", "GroupDescription": "a", `+rules+`}`).Expect(`{` + rules + `}`)
}

func TestSubnetGainsAnIPv6BlockInPlace(t *testing.T) {
	e := providertest.New(t)
	withVPC(e)
	const base, block = `"VpcId": "${vpc}", "CidrBlock": "10.0.1.0/24"`, `"Ipv6CidrBlock": "2001:db8:1::/64"`
	s := add(e, "subnet", "Subnet", `{`+base+`}`)

	e.Stub("AssociateSubnetCidrBlock", &ec2.AssociateSubnetCidrBlockOutput{}) // accepted, but never done
	late := s.Request
	late.Previous, late.Properties, late.Now = s.Properties, e.Object(`{`+base+`, `+block+`}`), s.Started.Add(4*lag)
	if _, err := e.Do(Providers[s.Type].Update, late); err == nil || !strings.Contains(err.Error(), "did not associate") {
		t.Errorf("got %v, want the wait given up", err)
	}

	e.Stub("AssociateSubnetCidrBlock", nil)
	e.Check(s.Update(`{` + base + `, ` + block + `}`))
	s.Expect(`{` + block + `}`)
}

func TestVPCTenancyChangesOnlyToDefault(t *testing.T) {
	e := providertest.New(t)
	const dedicated = `{"CidrBlock": "10.0.0.0/16", "InstanceTenancy": "dedicated"}`
	v := add(e, "vpc", "VPC", dedicated)
	e.Check(v.Update(`{"CidrBlock": "10.0.0.0/16"}`))
	v.Expect(`{"InstanceTenancy": "default"}`)
	if err := v.Update(dedicated); err == nil {
		t.Error("the change back to dedicated passed")
	}
}

// D35
func TestNATGatewayIsAwaitedUnlessNoWait(t *testing.T) {
	e := providertest.New(t)
	withSubnet(e)
	state := types.NatGatewayStatePending
	e.Stub("DescribeNatGateways", func(*env, any) any {
		return &ec2.DescribeNatGatewaysOutput{NatGateways: []types.NatGateway{{State: state, FailureMessage: new("no internet gateway")}}}
	})
	const kind, props = "AWS::EC2::NatGateway", `{"SubnetId": "${subnet}", "ConnectivityType": "private"}`
	hasty := e.Request(kind, props)
	hasty.NoWait = true
	if result, err := Providers[kind].Create(e.Ctx, hasty); err != nil || result.Handle != "" || result.ID == "" {
		t.Errorf("with NoWait: got %+v, %v; want it done", result, err)
	}

	r := e.Request(kind, props)
	result, err := Providers[kind].Create(e.Ctx, r)
	if err != nil || result.Handle == "" {
		t.Fatalf("while pending: got %+v, %v; want a handle", result, err)
	}
	r.ID, r.Handle, state = result.ID, result.Handle, types.NatGatewayStateFailed
	if result, err = Providers[kind].Create(e.Ctx, r); result.ID != r.ID || err == nil || !strings.Contains(err.Error(), "no internet gateway") {
		t.Errorf("once failed: got %+v, %v; want the id and EC2's reason", result, err)
	}
}

func TestDeleteWaitsOnlyForInterfacesThatAWSWillRelease(t *testing.T) {
	e := providertest.New(t)
	e.Stub("DeleteSubnet", &smithy.GenericAPIError{Code: "DependencyViolation"})
	for _, c := range []struct {
		kind    types.NetworkInterfaceType
		elapsed time.Duration
		waits   bool
	}{{types.NetworkInterfaceTypeLambda, 0, true}, {types.NetworkInterfaceTypeLambda, 2 * drain, false}, {types.NetworkInterfaceTypeInterface, 0, false}} {
		e.Stub("DescribeNetworkInterfaces", &ec2.DescribeNetworkInterfacesOutput{NetworkInterfaces: []types.NetworkInterface{{InterfaceType: c.kind}}})
		r := e.Request("AWS::EC2::Subnet", `{}`)
		r.ID, r.Now = "subnet-1", r.Now.Add(c.elapsed)
		if result, err := Providers[r.Type].Delete(e.Ctx, r); (result.Handle != "") != c.waits || (err == nil) != c.waits {
			t.Errorf("%+v: got %+v, %v", c, result, err)
		}
	}
}

func TestDeleteRefusesAnIDOfAnotherForm(t *testing.T) {
	for kind, provider := range Providers {
		_, err := provider.Delete(t.Context(), resource.Request{Type: kind, ID: "nonsense"})
		if err == nil || cloud.Missing(err) {
			t.Errorf("%s: got %v, want a refusal", kind, err)
		}
	}
}

func TestABlockedDeleteRemovesOnlyTheInterfacesThatLambdaLeft(t *testing.T) {
	e := providertest.New(t)
	e.Stub("DeleteSecurityGroup", &smithy.GenericAPIError{Code: "DependencyViolation"})
	e.Stub("DeleteNetworkInterface", func(e *env, _ any) any {
		e.Stub("DeleteSecurityGroup", &ec2.DeleteSecurityGroupOutput{})
		return &ec2.DeleteNetworkInterfaceOutput{}
	})
	const free, lambda = types.NetworkInterfaceStatusAvailable, types.NetworkInterfaceTypeLambda
	e.Stub("DescribeNetworkInterfaces", &ec2.DescribeNetworkInterfacesOutput{NetworkInterfaces: []types.NetworkInterface{
		{NetworkInterfaceId: new("eni-left"), InterfaceType: lambda, Status: free},
		{NetworkInterfaceId: new("eni-serving"), InterfaceType: lambda, Status: types.NetworkInterfaceStatusInUse},
		{NetworkInterfaceId: new("eni-by-hand"), InterfaceType: types.NetworkInterfaceTypeInterface, Status: free},
	}})
	r := e.Request("AWS::EC2::SecurityGroup", `{}`)
	r.ID = "sg-1"
	_, err := e.Do(Providers[r.Type].Delete, r)
	e.Check(err)
	calls := slices.DeleteFunc(e.Calls(), func(c providertest.Call) bool { return c.Operation != "DeleteNetworkInterface" })
	if len(calls) != 1 || calls[0].Input["NetworkInterfaceId"] != "eni-left" {
		t.Errorf("the interfaces deleted were %s", value.JSON(calls))
	}
}

func TestADetachWaitsForPublicAddressesToGo(t *testing.T) {
	e := providertest.New(t)
	e.Stub("DetachInternetGateway", &smithy.GenericAPIError{Code: "DependencyViolation", Message: "Network has some mapped public address(es)"})
	e.Stub("DescribeNetworkInterfaces", &ec2.DescribeNetworkInterfacesOutput{})
	for elapsed, waits := range map[time.Duration]bool{0: true, 9 * time.Minute: true, 11 * time.Minute: false} {
		r := e.Request("AWS::EC2::VPCGatewayAttachment", `{}`)
		r.ID, r.Now = "igw-1|vpc-1", r.Now.Add(elapsed)
		if result, err := Providers[r.Type].Delete(e.Ctx, r); (result.Handle != "") != waits || (err == nil) != waits {
			t.Errorf("after %s: got %+v, %v", elapsed, result, err)
		}
	}
}

func TestAResendIsNotFooledByRulesThatDoNotShowYet(t *testing.T) {
	e := providertest.New(t)
	withVPC(e)
	const base = `{"VpcId": "${vpc}", "GroupName": "${name}", "GroupDescription": "a"`
	r := add(e, "group", "SecurityGroup", base+`}`).Request
	e.Stub("DescribeSecurityGroupRules", func(e *env, _ any) any {
		e.Stub("DescribeSecurityGroupRules", nil)
		return &ec2.DescribeSecurityGroupRulesOutput{}
	})
	r.Resend = true
	r.Properties = e.Object(base + `, "SecurityGroupEgress": [{"IpProtocol": "tcp", "FromPort": 2, "ToPort": 2, "CidrIp": "10.0.0.0/8"}]}`)
	_, err := e.Do(Providers[r.Type].Update, r)
	e.Check(err)
	if got := strings.Join(value.Keys(liveRules(e)), " "); got != "true|tcp|2|2|10.0.0.0/8" {
		t.Errorf("the group has %s, want EC2's default rule gone", got)
	}
}
