package scrub

import (
	"encoding/json"
	"io"
	"net/http"
	"testing"
	"testing/fstest"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

const producerPlaintext = "SCRUB_CROSS_STACK_PRODUCER_PLAINTEXT"

func stackOutput(stack, output any) o {
	return o{"Fn::GetStackOutput": o{"StackName": stack, "OutputName": output}}
}

// chain plants three stacks through which the secret passes, and gives their assembly.
func (s *site) chain() fstest.MapFS {
	s.plant("Origin", exported("first", plain))
	s.plant("Middle", and(has("u:"+plain), exported("second", "u:"+plain)))
	s.plant("End", has("u:"+plain))
	return app(map[string]o{
		"Origin": exporting("first", ref), "Middle": and(uses("-"), exporting("second", join("u:", importValue("first")))), "End": uses(stackOutput("Middle", "Out")),
	})
}

// S35, S36, S37, S38
func TestOneRunSettlesAChain(t *testing.T) {
	s := newSite(t)
	assembly := s.chain()
	s.scrub(assembly, "End", 2).refused("End", producerPlaintext, "Scrub Origin, then Middle first")
	s.scrub(assembly, "--all --dry-run", 2).refused("Middle", producerPlaintext, "Scrub Origin first").refused("End", producerPlaintext)
	s.wroteNothing()
	s.scrub(assembly, "--all --fail", 0).covers("Origin", "Middle", "End")
	s.holds("End", valuePath, "u:"+ref)
	s.scrub(assembly, gate, 0)
}

// S36, S37, S39
func TestWhichExportsBearASecret(t *testing.T) {
	conditions := o{"Conditions": o{"Yes": o{"Fn::Equals": []any{"a", "a"}}}}
	unnamed := func(name string, v any) o {
		return and(declares("Unset", nil), exporting(o{"Fn::Sub": "${Unset}" + name}, v))
	}
	for name, c := range map[string]struct {
		templates map[string]o
		refused   bool
	}{
		"a selected branch":        {map[string]o{"P": and(conditions, exporting("p", o{"Fn::If": []any{"Yes", ref, "x"}}))}, true},
		"an unselected branch":     {map[string]o{"P": and(conditions, exporting("p", o{"Fn::If": []any{"Yes", "x", ref}}))}, false},
		"a name beside a secret":   {map[string]o{"P": and(exporting("p", "x"), o{"Outputs": o{"Other": o{"Value": ref}}})}, false},
		"an uncomputed name":       {map[string]o{"P": unnamed("p", ref)}, true},
		"upstream":                 {map[string]o{"P": exporting("p", importValue("q")), "Q": exporting("q", ref)}, true},
		"a nested stack's output":  {map[string]o{"P": and(parentOf("c.json", o{"In": importValue("q")}), exporting("p", getAtt("Child", "Outputs.Out"))), "Q": exporting("q", ref)}, true},
		"a cycle":                  {map[string]o{"P": exporting("p", importValue("q")), "Q": exporting("q", importValue("p"))}, false},
		"outside the app":          {map[string]o{}, false},
		"a computed upstream read": {map[string]o{"P": exporting("p", importValue(join("q", ""))), "Q": exporting("q", ref)}, false},
		"an uncomputed upstream":   {map[string]o{"P": exporting("p", importValue("q")), "Q": unnamed("q", ref)}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.plant("P", exported("p", plain))
			s.plant("Q", exported("q", plain))
			s.plant("App", has(plain))
			c.templates["App"], c.templates["c.json"] = uses(importValue("p")), and(declares("In", nil), o{"Outputs": o{"Out": o{"Value": o{"Ref": "In"}}}})
			if c.refused {
				s.scrub(app(c.templates), "App", 2).refused("App", producerPlaintext)
			} else {
				s.scrub(app(c.templates), "App --fail", 0)
			}
			s.wroteNothing()
		})
	}
}

// S39
func TestAValueFromCloudFormationIsNotRefused(t *testing.T) {
	s := newSite(t)
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation != "ListExports" {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `<ListExportsResponse><ListExportsResult><Exports><member><Name>p</Name><Value>theirs</Value></member></Exports></ListExportsResult></ListExportsResponse>`)
		})
	})
	s.plant("App", has("theirs"))
	s.scrub(app(map[string]o{"App": uses(importValue("p")), "P": exporting("p", ref)}), "--all --fail", 0).covers("App")
}

// S40, S41
func TestOnlyAReadThatIsMadeCanFail(t *testing.T) {
	s := newSite(t)
	s.plant("App", has(plain))
	for _, read := range []o{importValue("gone"), stackOutput("Gone", "Out"), importValue("gone-" + ref)} {
		s.scrub(one(uses([]any{ref, read})), "--all", 2).refused("App", "SCRUB_CROSS_STACK_READ_UNRESOLVED", "Deploy the producer")
		s.wroteNothing()
	}
	s.scrub(one(uses(o{"Fn::If": []any{"No", importValue("gone"), ref}}), o{
		"Conditions": o{"No": o{"Fn::Equals": []any{"a", "b"}}}, "Outputs": o{"Off": o{"Condition": "No", "Value": importValue("gone")}},
	}), "--all --fail", 0)
	s.holds("App", valuePath, ref)
}

// S42
func TestAnotherAccountsSecretIsNeverResolved(t *testing.T) {
	s := newSite(t)
	theirs := s.Reader("444455556666", "read").Store
	rig.Must(theirs.Put(t.Context(), theirs.StateKey(id("Far")), []byte(value.JSON(o{"version": 9, "resources": o{}, "outputs": o{"Out": s.secret("far", "another-accounts")}}))))
	read := and(stackOutput("Far", "Out"), o{"Fn::GetStackOutput": o{"RoleArn": "arn:aws:iam::444455556666:role/read"}})
	s.plant("App", has(o{"A": "another-accounts", "B": plain}))
	s.scrub(one(uses(o{"A": read, "B": ref})), "--all --fail", 1).stuck("the output Far.Out")
	for _, c := range s.Calls() {
		var in struct{ SecretID string }
		if _ = json.Unmarshal(c.Body, &in); in.SecretID == "far" {
			t.Error("it fetched the other account's secret")
		}
	}
	s.holds("App", valuePath, o{"A": "another-accounts", "B": ref})
}

func imported(stack, name string) o {
	return o{"sourceStack": stack, "sourceRegion": rig.Region, "exportName": name}
}

func readOutput(stack, name string) o {
	return o{"sourceStack": stack, "sourceRegion": rig.Region, "outputName": name}
}

// S43, S44
func TestRewritesTheNamesOfReads(t *testing.T) {
	s := newSite(t)
	region := s.secret("region", rig.Region)
	s.plant("P-"+plain, o{"outputs": o{plain + "-export": "v", "Out" + plain: "v"}})
	s.plant("App", o{"imports": []any{imported("P-"+plain, plain+"-export")}, "outputReads": []any{readOutput("P-"+plain, "Out"+plain)}})
	s.planted = []string{plain}
	assembly := one(uses([]any{importValue(o{"Fn::Sub": ref + "-export"}), stackOutput("P-"+ref, "Out"+ref), region}))
	s.scrub(assembly, "--all --fail", 0)
	s.holds("App", "imports", []any{imported("P-"+plain, ref+"-export")})
	s.holds("App", "outputReads", []any{readOutput("P-"+ref, "Out"+ref)})
	s.scrub(assembly, gate, 0)
}

// S45, S46, S47
func TestAStaleNameIsReportedByPosition(t *testing.T) {
	s := newSite(t)
	const earlier = "its-earlier-value"
	s.planted = append(s.planted, earlier)
	s.plant("P", o{"outputs": o{plain + "-export": "v", "second-value-export": "v", "fixed-export": "v", "Out" + plain: "v", "Outsecond-value": "v"}})
	s.plant("App", o{
		"imports":     []any{imported("P", "fixed-export"), imported("P", earlier+"-export"), imported("P", "another-shape"), imported("Q", "q-export"), imported("P", ref+"-export")},
		"outputReads": []any{readOutput("P", "Out"+earlier)},
	})
	assembly := one(uses([]any{importValue("fixed-export"), importValue(ref + "-export"), stackOutput("P", "Out"+ref)}))
	s.scrub(assembly, "--all --fail", 1).stuck("state.imports[1]", "state.outputReads[0]")
	s.wroteNothing()
	s.secret("db", "second-value")
	s.scrub(assembly, "--all --fail", 1).stuck("state.imports[1]", "state.outputReads[0]")

	changed := one(o{"Resources": o{"R": o{"Type": "AWS::SSM::Parameter", "Properties": o{"Type": "String", "Value": importValue("fixed-export")}}}})
	s.Deploy(changed)
	s.holds("App", "imports", []any{imported("P", "fixed-export")})
	s.scrub(assembly, gate, 0)
}
