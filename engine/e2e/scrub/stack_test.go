package scrub

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// S1, S19
func TestWritesOnlyStateUnderItsLease(t *testing.T) {
	s := newSite(t)
	both := app(map[string]o{"App": uses(ref), "NeverDeployed": uses(ref)})
	s.plant("App", has(plain))
	s.scrub(nil, "--all", 2).says("USAGE_ERROR")
	s.scrub(both, "--all --dry-run", 0).covers("App").says("Examined 1 stack: 1 value left in the clear.")
	s.wroteNothing()

	var owner, condition string
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if c.Mutating && strings.HasSuffix(c.Path, "/state.json") {
				owner, condition = rig.Must(s.Store.Lease(t.Context(), id("App"))).Owner, r.Header.Get("If-Match")
			}
			next.ServeHTTP(w, r)
		})
	})
	run := s.scrub(both, "--all", 0)
	if keys := s.writes(); !slices.Equal(keys, []string{"cdkd/App/us-east-1/state.json"}) || owner != run.ID || condition == "" {
		t.Errorf("it wrote %v, with the lease held by %q and the condition %q", keys, owner, condition)
	}
	if lease := rig.Must(s.Store.Lease(t.Context(), id("App"))); lease.Busy() {
		t.Errorf("the lease is left as %+v", lease)
	}
	s.scrub(both, "--all --fail", 0).says("clean")
	s.wroteNothing()
}

// S1
func TestAnotherWritersStateIsNotOverwritten(t *testing.T) {
	s := newSite(t)
	s.plant("App", has(plain))
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Mutating && strings.HasSuffix(c.Path, "/state.json") {
			s.plant("App", has("theirs"))
		}
		return next
	})
	s.scrub(one(uses(ref)), "--all", 2).refused("App", "STATE_ERROR")
	s.holds("App", valuePath, "theirs")
}

// S2, S3, S4, S7, S8, S9, S12, S13
func TestRewritesAValue(t *testing.T) {
	s := newSite(t)
	twin, short, long := s.secret("twin", plain), s.secret("short", "q7x"), s.secret("long", plain+"-staple")
	port, word := s.secret("port", "54321"), s.secret("word", "secretsmanager")
	s.parameter("secure", ssmtypes.ParameterTypeSecureString, "a-secure-string")
	s.parameter("public", ssmtypes.ParameterTypeString, "a-public-string")
	s.parameter("list", ssmtypes.ParameterTypeStringList, "one,two")
	named := func(key string, pairs ...any) (list []any) {
		for i := 0; i < len(pairs); i += 2 {
			list = append(list, o{key: pairs[i], "Value": pairs[i+1]})
		}
		return list
	}
	missing, hidden := o{"Ref": "NotInState"}, o{"Ref": "Hidden"}
	surroundings := and(
		declares("Name", o{"Default": "db"}), declares("Unset", nil), declares("Hidden", o{"NoEcho": true}),
		declares("HiddenDefault", o{"NoEcho": true, "Default": "a-hidden-default"}), declares("HiddenReference", o{"NoEcho": true, "Default": "x:" + ref}),
		o{"Conditions": o{"Unknown": o{"Fn::Equals": []any{o{"Ref": "Unset"}, "x"}}}, "Resources": o{"NotInState": thing(o{})}})

	for name, c := range map[string]struct{ written, stored, want any }{
		"ssm-secure":                 {"{{resolve:ssm-secure:secure}}", "a-secure-string", "{{resolve:ssm-secure:secure}}"},
		"a SecureString":             {"{{resolve:ssm:secure}}", "a-secure-string", "{{resolve:ssm:secure}}"},
		"public parameters":          {[]any{"{{resolve:ssm:public}}", "{{resolve:ssm:list}}"}, []any{"a-public-string", "one,two"}, []any{"a-public-string", "one,two"}},
		"public beside secret":       {"{{resolve:ssm:public}}:" + short, "a-public-string:q7x", "a-public-string:" + short},
		"joined":                     {join("{{resolve:secretsmanager:", o{"Ref": "Name"}, "}}"), plain, ref},
		"substituted":                {o{"Fn::Sub": "u:{{resolve:secretsmanager:${Name}}}@h"}, "u:" + plain + "@h", "u:" + ref + "@h"},
		"encoded":                    {o{"Fn::Base64": "pw=" + ref}, base64.StdEncoding.EncodeToString([]byte("pw=" + plain)), value.Base64("pw=" + ref)},
		"an unknown condition":       {o{"Fn::If": []any{"Unknown", twin, ref}}, plain, ref},
		"beside a missing resource":  {o{"A": missing, "B": ref}, o{"A": "a", "B": plain}, o{"A": "a", "B": ref}},
		"joined to a missing one":    {join(missing, ":", short, "@", o{"Ref": "Unset"}), "user:q7x@q7x", "user:" + short + "@q7x"},
		"substituted with one":       {o{"Fn::Sub": "${NotInState.Arn}/${Unset}/" + ref}, "a/b/" + plain, "a/b/" + ref},
		"inside a call that fails":   {o{"Fn::Select": []any{o{"Ref": "Unset"}, []any{"a", ref}}}, plain, ref},
		"named by a missing one":     {join("{{resolve:secretsmanager:", missing, "}}"), "other", "other"},
		"two spellings":              {o{"A": ref, "B": twin}, o{"A": plain, "B": plain}, o{"A": ref, "B": twin}},
		"paired by Name":             {named("Name", "a", ref, "b", twin), named("Name", "b", plain, "a", plain), named("Name", "b", twin, "a", ref)},
		"paired by Key":              {named("Key", "a", ref, "b", twin), named("Key", "c", "-", "b", plain, "a", plain), named("Key", "c", "-", "b", twin, "a", ref)},
		"not paired":                 {named("Name", "a", ref), named("Name", "b", "x"+plain), named("Name", "b", "x"+ref)},
		"everywhere":                 {o{"A": ref}, o{"B": plain + " and " + plain}, o{"B": ref + " and " + ref}},
		"longest first":              {o{"A": ref, "B": long}, o{"C": plain + "-staple " + plain}, o{"C": long + " " + ref}},
		"a short one":                {o{"A": "u:" + short}, o{"A": "u:q7x", "B": "q7x", "C": "aq7xb"}, o{"A": "u:" + short, "B": short, "C": "aq7xb"}},
		"a number":                   {o{"A": port}, o{"A": json.Number("54321")}, o{"A": port}},
		"inside a reference":         {o{"A": word, "B": ref}, o{"A": word, "B": ref, "C": ref + " secretsmanager"}, o{"A": word, "B": ref, "C": ref + " " + word}},
		"an older reference":         {ref, twin, twin},
		"NoEcho":                     {o{"A": hidden, "B": join("u:", hidden)}, o{"A": "typed", "B": "u:typed", "C": "typed"}, o{"A": "***", "B": "***", "C": "typed"}},
		"NoEcho with a default":      {o{"A": o{"Ref": "HiddenDefault"}}, o{"A": "typed", "B": "a-hidden-default"}, o{"A": "***", "B": "a-hidden-default"}},
		"NoEcho in a list":           {[]any{"--password", hidden}, []any{"--password", "typed"}, []any{"--password", "***"}},
		"NoEcho fed by a reference":  {o{"Ref": "HiddenReference"}, "x:" + plain, "x:" + ref},
		"NoEcho stored as reference": {hidden, ref, ref},
		"a mask":                     {o{"A": ref, "B": hidden}, o{"A": "***", "B": "***"}, o{"A": "***", "B": "***"}},
		"rotated":                    {ref, "its-earlier-value", "its-earlier-value"},
		"no longer referred to":      {"literal", plain, plain},
	} {
		t.Run(name, func(t *testing.T) {
			s.T = t
			s.plant("App", has(c.stored))
			assembly, status := one(surroundings, uses(c.written)), 1
			if value.JSON(c.stored) == value.JSON(c.want) {
				status = 0
			}
			s.scrub(assembly, gate, status)
			s.scrub(assembly, "--all --fail", 0)
			s.holds("App", valuePath, c.want)
			s.scrub(assembly, gate, 0)
		})
	}
}

// S8, S13
func TestSaysWhatItLeavesAlone(t *testing.T) {
	s := newSite(t)
	short := s.secret("short", "q7x")
	s.plant("App", o{"resources": o{"R": record(o{"Value": "its-earlier-value"}), "Short": record(o{"Value": "q7x"}), "Other": record(o{"Value": "q7x"})}})
	s.scrub(one(uses(ref), o{"Resources": o{"Short": thing(o{"Value": short})}}), "--all --fail", 0).says("state."+valuePath+" is not what", "scrub first, then rotate")
	s.holds("App", "resources.Short.properties.Value", short)
	s.holds("App", "resources.Other.properties.Value", "q7x")
}

// S5
func TestASecretThatCannotBeFetchedIsNotClean(t *testing.T) {
	s := newSite(t)
	s.plant("App", has(o{"A": "unknowable", "B": plain}))
	for _, written := range []string{"{{resolve:secretsmanager:gone}}", "{{resolve:ssm:gone}}", "{{resolve:secretsmanager:db:SecretString:noSuchKey}}"} {
		s.scrub(one(uses(o{"A": written, "B": ref})), "--all --fail", 1).stuck(written)
		s.holds("App", valuePath, o{"A": "unknowable", "B": ref})
	}

	built := one(declares("Name", nil), uses(o{"Fn::Sub": "{{resolve:secretsmanager:${Name}}}"}))
	s.plant("App", has(plain))
	s.scrub(built, "--all --fail", 1).stuck("resources.R").says("--parameters")
	s.scrub(built, "--all --fail Name=db", 0)
	s.holds("App", valuePath, ref)
	s.scrub(built, gate, 0) // state now says which secret it is
}

// S6
func TestRewritesEveryFieldAndNothingElse(t *testing.T) {
	s := newSite(t)
	file := func(v string) o {
		r := and(record(o{"Value": v, "Big": json.Number("12345678901234567890.10")}), o{"attributes": o{"Deep": []any{o{"A": v}}}, "observedProperties": o{"Value": v}, "future": true})
		return o{
			"resources": o{"R": r}, "orphans": []any{o{"logicalId": "Gone", "state": r, "since": 5}}, "outputs": o{"Old": v}, "future": "kept",
			"stackrun": o{"leftovers": o{"R~1": r}},
		}
	}
	s.plant("App", file(plain))
	s.scrub(one(uses(ref)), "--all --fail", 0)
	for field, want := range file(ref) {
		s.holds("App", field, want)
	}

	s.plant("App", o{"resources": o{"R": and(record(o{"Value": o{plain: "x"}}), o{"physicalId": "id-" + plain})}})
	s.scrub(one(uses(ref)), "--all --fail", 1).stuck("state.resources.R.physicalId", "state."+valuePath+".***")
	s.wroteNothing()
}

func TestASecretInAnotherFormIsNotClean(t *testing.T) {
	s := newSite(t)
	const odd = `pa"ss/wo rd+1`
	written := one(uses(s.secret("odd", odd)))
	for _, form := range []string{value.JSON(o{"password": odd}), "pa%22ss%2Fwo+rd%2B1", base64.StdEncoding.EncodeToString([]byte("x=" + odd))} {
		s.plant("App", has(form))
		s.scrub(written, "--all --fail", 1).stuck("state." + valuePath)
	}
}

func TestAWordThatTheTemplateUsesIsOnlyReplacedInItsPlace(t *testing.T) {
	s := newSite(t)
	user := s.secret("user", "postgres")
	properties := func(user string) o { return o{"Engine": "postgres", "MasterUsername": user} }
	db := func(user string) o {
		return and(record(properties(user)), o{"physicalId": "postgres-1", "attributes": o{"Address": "postgres-1.example"}, "observedProperties": properties(user)})
	}
	s.plant("App", o{"resources": o{"Db": db("postgres")}})
	s.scrub(one(o{"Resources": o{"Db": thing(properties(user))}}), "--all --fail", 0)
	s.holds("App", "resources.Db", db(user))
}

func TestARewriteNeverCausesAReplacement(t *testing.T) {
	s := newSite(t)
	properties := func(v string) o { return o{"Name": "/" + plain, "Description": v, "Value": v} }
	s.plant("App", o{"resources": o{"R": o{"physicalId": "r", "resourceType": "AWS::SSM::Parameter", "properties": properties(plain)}}})
	written := o{"Resources": o{"R": o{"Type": "AWS::SSM::Parameter", "Properties": and(properties(plain), o{"Value": ref})}}}
	s.scrub(one(written), "--all --fail", 1).stuck("state.resources.R.properties.Name")
	s.holds("App", "resources.R.properties", properties(ref))
}

// S10, S11
func TestOutputs(t *testing.T) {
	s := newSite(t)
	twin := s.secret("twin", plain)
	outputs := o{"Outputs": o{"Own": o{"Value": twin, "Export": o{"Name": "own"}}, "Literal": o{"Value": plain + "-cdn"}, "Read": o{"Value": getAtt("R", "Value")}}}
	s.plant("App", and(has(plain), o{
		"resources": o{"R": o{"attributes": o{"Value": plain}}}, "outputs": o{"Own": plain, "own": plain, "Literal": plain + "-cdn", "Read": plain, "Removed": "u:" + plain},
	}))
	s.scrub(one(uses(ref), outputs), "--all --fail", 0)
	s.holds("App", "outputs", o{"Own": twin, "own": twin, "Literal": plain + "-cdn", "Read": ref, "Removed": "u:" + ref})

	s.plant("App", o{"outputs": o{"Edited": plain}})
	s.scrub(one(uses(ref), o{"Outputs": o{"Edited": o{"Value": "new"}}}), "--all --fail", 1).stuck("state.outputs.Edited")

	s.plant("App", exported("name-"+plain, "v"))
	s.scrub(one(exporting("name-"+ref, "v")), "--all --fail", 1).stuck("state.outputs.name-***").says("Export.Name")
	s.wroteNothing()
}

// S15
func TestRegionsOfSecrets(t *testing.T) {
	s := newSite(t)
	answers := map[string]string{"there": "a-value-in-ireland", "chained": ref}
	s.planted = append(s.planted, answers["there"])
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		var in struct{ SecretID string }
		_ = json.Unmarshal(c.Body, &in)
		text := answers[in.SecretID[strings.LastIndex(in.SecretID, ":")+1:]]
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if text != "" && strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
				_ = json.NewEncoder(w).Encode(o{"SecretString": text})
			} else {
				next.ServeHTTP(w, r)
			}
		})
	})
	in := func(region, name string) string {
		return "{{resolve:secretsmanager:arn:aws:secretsmanager:" + region + ":" + sandbox.Account + ":secret:" + name + "}}"
	}
	s.plant("App", and(has(answers["there"]), o{"outputReads": []any{o{"sourceStack": "Far", "sourceRegion": "eu-west-1", "outputName": "Out"}}}))
	s.scrub(one(uses(ref)), gate, 0)
	s.scrub(one(uses(in("eu-west-1", "gone"))), "--all", 2).refused("App", "SCRUB_CROSS_REGION_SECRET_UNRESOLVED")
	s.scrub(one(uses(in("eu-west-1", "chained"))), "--all", 2).refused("App", "SCRUB_SECRET_RESOLUTION_REINTRODUCED_TOKEN")
	s.scrub(one(uses(in(rig.Region, "there"))), gate, 1).stuck(in(rig.Region, "there"))
	s.scrub(one(uses(in("eu-west-1", "there"))), "--all --fail", 0)
	s.holds("App", valuePath, in("eu-west-1", "there"))
}

// S58
func TestRefusesWhatItCannotReadOrWrite(t *testing.T) {
	s := newSite(t)
	s.plant("App", has(plain))
	for _, written := range []string{"{{resolve:secretsmanager:" + ref + "}}", "{{resolve:vault:db}}"} {
		s.scrub(one(uses([]any{ref, written})), "--all", 2).refused("App", "SCRUB_SECRET_TOKEN_SCAN_MISMATCH")
		s.wroteNothing()
	}
	s.plant("App", and(has(plain), o{"version": 17}))
	s.scrub(one(uses(ref)), gate, 1)
	s.scrub(one(uses(ref)), "--all", 2).refused("App", "STATE_ERROR", "Upgrade")
	s.scrub(one(uses(ref)), "NoSuchStack", 2).says("STACK_NOT_FOUND")
	s.ended(s.Await(s.Upload(one(uses(ref)), request("NoSuchStack"))), 2)
	s.wroteNothing()
}

func TestScrubbedStateDeploysWithNoChange(t *testing.T) {
	s := newSite(t)
	assembly := one(o{"Resources": o{"R": o{"Type": "AWS::SSM::Parameter", "Properties": o{"Name": "/r", "Type": "String", "Value": "u:" + ref}}}}, exporting("shared", ref))
	s.Deploy(assembly)
	s.scrub(assembly, gate, 0)
	s.expose("App")
	s.scrub(assembly, gate, 1)
	s.scrub(assembly, "--all --fail", 0)
	s.Succeeded(s.Direct(assembly, events.Request{}))
	if changes := s.Changes(); len(changes) > 0 {
		t.Errorf("the deploy made the calls %v", changes)
	}
}
