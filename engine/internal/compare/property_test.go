package compare

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// role is what a role means. A speller writes it down in one of the many ways that mean that.
type role struct {
	hours    int
	tags     map[string]string
	managed  []string
	trusted  []string // accounts
	policies map[string][]statement
}

type statement struct {
	actions, resources []string
	secure             bool
}

type speller struct{ *rand.Rand }

func (s speller) names(prefix string, least int) (all []string) {
	for _, n := range s.Perm(9)[:least+s.IntN(3)] {
		all = append(all, prefix+strconv.Itoa(n))
	}
	return all
}

func (s speller) role() role {
	r := role{
		hours: 2 + s.IntN(9), tags: map[string]string{}, policies: map[string][]statement{},
		managed: s.names("arn:aws:iam::aws:policy/P", 0), trusted: s.names("11111111111", 1),
	}
	for _, key := range s.names("tag", 0) {
		r.tags[key] = strconv.Itoa(s.IntN(3))
	}
	for _, name := range s.names("Policy", 1) {
		for range 1 + s.IntN(3) {
			r.policies[name] = append(r.policies[name], statement{s.names("s3:Get", 1), s.names("arn:aws:s3:::b", 1), s.IntN(2) == 0})
		}
	}
	return r
}

func (s speller) either(a, b any) any { return []any{a, b}[s.IntN(2)] }

func (s speller) shuffled(list []any) []any {
	s.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

func (s speller) oneOrMany(list []any) any {
	if len(list) == 1 {
		return s.either(list[0], list)
	}
	return s.shuffled(list)
}

func each[T any](list []T, spell func(T) any) []any {
	out := []any{}
	for _, item := range list {
		out = append(out, spell(item))
	}
	return out
}

func (s speller) document(statements []any) any {
	document := value.Object{"Version": "2012-10-17", "Statement": s.oneOrMany(statements)}
	return s.either(document, value.JSON(document))
}

func (s speller) statement(st statement) any {
	out := value.Object{
		"Effect":   "Allow",
		"Action":   s.oneOrMany(each(st.actions, func(a string) any { return s.either(a, strings.ToUpper(a)) })),
		"Resource": s.oneOrMany(each(st.resources, func(r string) any { return r })),
	}
	put(out, "Sid", s.either("", nil))
	if st.secure {
		key := s.either("aws:SecureTransport", "aws:securetransport").(string)
		out["Condition"] = value.Object{"Bool": value.Object{key: s.oneOrMany([]any{s.either(true, "true")})}}
	}
	return out
}

func (s speller) spell(r role, addedTags ...string) value.Object {
	tags := value.Object{}
	for key, text := range r.tags {
		tags[key] = text
	}
	for _, key := range addedTags {
		tags[key] = "x"
	}
	accounts := each(r.trusted, func(id string) any { return s.either(id, "arn:aws:iam::"+id+":root") })
	seconds := strconv.Itoa(3600 * r.hours)
	return value.Object{
		"MaxSessionDuration": s.either(seconds, json.Number(seconds)),
		"Tags":               s.either(tags, s.shuffled(each(value.Keys(tags), func(key string) any { return value.Object{"Key": key, "Value": tags[key]} }))),
		"ManagedPolicyArns":  s.shuffled(each(r.managed, func(arn string) any { return arn })),
		"AssumeRolePolicyDocument": s.document([]any{
			value.Object{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": value.Object{"AWS": s.oneOrMany(accounts)}},
		}),
		"Policies": s.shuffled(each(value.Keys(r.policies), func(name string) any {
			return value.Object{"PolicyName": name, "PolicyDocument": s.document(each(r.policies[name], s.statement))}
		})),
	}
}

var changes = []struct {
	key  string
	make func(*role)
}{
	{"MaxSessionDuration", func(r *role) { r.hours++ }},
	{"Tags", func(r *role) { r.tags["tag1"] += "changed" }},
	{"ManagedPolicyArns", func(r *role) { r.managed = append(r.managed, "arn:aws:iam::aws:policy/Other") }},
	{"AssumeRolePolicyDocument", func(r *role) { r.trusted = append(r.trusted, "222222222222") }},
	{"Policies", func(r *role) {
		r.policies["Rogue"] = []statement{{actions: []string{"s3:*"}, resources: []string{"*"}}}
	}},
	{"Policies", func(r *role) { delete(r.policies, value.Keys(r.policies)[0]) }},
	{"Policies", func(r *role) { r.policies[value.Keys(r.policies)[0]][0].resources[0] += "/*" }},
}

func TestEverySpellingIsQuietAndEveryChangeIsFound(t *testing.T) {
	for seed := range uint64(500) {
		s := speller{rand.New(rand.NewPCG(seed, 0))}
		r := s.role()
		in := Input{Type: catalog.Lookup("AWS::IAM::Role"), ID: "it", SDK: true, Sent: s.spell(r)}
		in.Live.Properties = s.spell(r, "aws:cloudformation:logical-id", "stackrun:create")
		if seed%2 == 0 {
			in.Baseline = s.spell(r, "aws:other")
		}
		if got := Resource(in); got.Drifted() || len(got.NotCompared) > 0 {
			t.Fatalf("seed %d: a spelling gave %s", seed, value.JSON(got))
		}
		change := changes[s.IntN(len(changes))]
		change.make(&r)
		in.Live.Properties = s.spell(r, "stackrun:create")
		got := Resource(in)
		if !slices.Equal(got.Keys, []string{change.key}) || !slices.Equal(value.ChangedKeys(got.Expected, got.Actual), got.Keys) {
			t.Fatalf("seed %d: a change of %s gave %s", seed, change.key, value.JSON(got))
		}
		if in.Sent, in.Baseline = got.Actual, nil; Resource(in).Drifted() {
			t.Fatalf("seed %d: the actual properties differ too: %s", seed, value.JSON(Resource(in).Differences))
		}
	}
}

// BenchmarkLongLists has every item moved, and another field in each. The time for an item must not grow.
func BenchmarkLongLists(b *testing.B) {
	for _, n := range []int{100, 400, 1600} {
		var sent, live []any
		for i := range n {
			rule := value.Object{"IpProtocol": "tcp", "FromPort": strconv.Itoa(i%100 + 1), "CidrIp": fmt.Sprintf("10.%d.0.0/16", i/100)}
			sent, live = append(sent, rule), append(live, value.With(rule, strconv.Itoa(i%2), "ToPort"))
		}
		slices.Reverse(live)
		in := Input{
			Type: catalog.Lookup("AWS::EC2::SecurityGroup"), ID: "it", SDK: true, Sent: value.Object{"SecurityGroupIngress": sent},
			Live: resource.Result{Properties: value.Object{"SecurityGroupIngress": live}},
		}
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				Resource(in)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/item")
		})
	}
}
