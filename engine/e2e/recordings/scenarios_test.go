package recordings

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// scenario is a sequence of deploys and calls, with what AWS answered.
type scenario struct {
	Needs []string
	Masks [][]any // a value, and what the recorder put in its place
	Steps []step
}

type step struct {
	ID, Op string
	Fails  bool // on AWS

	Stack                any
	Template, Parameters any
	Service, Action      string
	Input                any
	Until                string
	Of, Recorded         any
	Left, Right          any
	Test                 string
}

func (s scenario) runnable() bool {
	return !slices.ContainsFunc(s.Needs, func(need string) bool { return need != "cloudformation-api" })
}

func TestOnMotoScenariosGiveWhatAWSAnswered(t *testing.T) {
	rig.OnMoto(t)
	scenarios := map[string]scenario{}
	for _, name := range namesIn(t, "scenarios") {
		if s := read[scenario](t, "scenarios", name+".json"); s.runnable() {
			scenarios[name] = s
		}
	}
	ledger, python := newLedger(t, "scenarios", value.Keys(scenarios)), startBoto(t)
	checked, unanswered := 0, 0
	for _, name := range value.Keys(scenarios) {
		t.Run(name, func(t *testing.T) {
			p := newPlayer(t, python, scenarios[name])
			defer p.tidy()
			p.play(scenarios[name].Steps)
			if p.checked == 0 {
				p.found.add("unchecked", "no step has an outcome that can be compared")
			}
			checked, unanswered = checked+p.checked, unanswered+p.unanswered
			ledger.judge(t, name, p.found)
		})
	}
	t.Logf("%d outcomes were compared, and %d were left out as CloudFormation's own API or an error's wording", checked, unanswered)
}

// player replays one scenario.
type player struct {
	comparison
	rig     *rig.Rig
	python  *boto
	results results

	// stacks has the stack of each step, by its id. changeSets and outputs have the latest of each stack.
	stacks     map[string]string
	changeSets map[string]planned
	outputs    map[string]value.Object
	deployed   []string // in order
	// planErr and deployErr are the latest outcomes, which a later wait may compare.
	planErr, deployErr error
	// wrote says that a call of the scenario's own has left something that no destroy removes.
	wrote               bool
	checked, unanswered int
}

// bareMasks are masks without brackets that the recorder's helpers put in, and that no case lists.
var bareMasks = []string{"shard-id", "starting-sequence-number", "starting_hash", "ending_hash"}

func newPlayer(t *testing.T, python *boto, s scenario) *player {
	p := &player{
		comparison: comparison{differences{}, slices.Clone(bareMasks)}, rig: rig.New(t, rig.OnMoto(t)), python: python,
		results: results{}, stacks: map[string]string{}, changeSets: map[string]planned{}, outputs: map[string]value.Object{},
	}
	for _, pair := range s.Masks {
		if word, _ := pair[len(pair)-1].(string); word != "" && !strings.Contains(word, "<") {
			p.words = append(p.words, word)
		}
	}
	return p
}

// tidy frees the names that the next scenario may use. Emptying moto is slow, so a destroy does it where it can.
func (p *player) tidy() {
	for _, stack := range slices.Backward(p.deployed) {
		p.wrote = p.remove(stack) != nil || p.wrote
	}
	if p.wrote {
		rig.Must(0, rig.Must(http.Post(os.Getenv("STACKRUN_MOTO")+"/moto-api/reset", "", nil)).Body.Close())
	}
}

// play stops at a step whose outcome is not AWS's, as later ones build on it.
func (p *player) play(steps []step) {
	for i, s := range steps {
		place := s.ID
		if place == "" {
			place = s.Op + strconv.Itoa(i)
		}
		switch err := p.step(place, s); {
		case errors.Is(err, errUnanswered):
			p.unanswered++
		case err != nil:
			p.found.add(place, "%v", err)
			if s.ID != "" {
				return
			}
		}
	}
}

// errorText is a reference to the wording of an error, which is the emulator's or stackrun's own.
var errorText = regexp.MustCompile(`\.error(>>|\\u003e)`)

func (p *player) step(place string, s step) error {
	switch s.Op {
	case "deploy", "start", "plan", "validate":
		return p.submit(s)
	case "destroy":
		return p.outcome(s, p.remove(p.stackOf(s.Stack)))
	case "wait":
		return p.wait(s)
	case "call":
		return p.call(s)
	case "expect":
		if errorText.MatchString(value.JSON(s.Of)) {
			return errUnanswered
		}
		got, err := p.results.resolve(s.Of)
		if err == nil {
			p.checked++
			p.compare(place, s.Recorded, got)
		}
		return err
	case "assert":
		return p.assert(s)
	case "edit": // sorts a list or parses JSON, which a comparison allows for anyway
		return nil
	}
	return fmt.Errorf("the replay has no %q", s.Op)
}

// outcome compares whether a step failed here and on AWS.
func (p *player) outcome(s step, err error) error {
	p.checked++
	if s.Fails && err == nil {
		return errors.New("it failed on AWS, and succeeds here")
	} else if s.Fails {
		return nil
	}
	return err
}

var reading = regexp.MustCompile(`^(Get|List|Describe|Head|Receive)`)

func (p *player) call(s step) error {
	if s.Service == "cloudformation" {
		return p.callCloudFormation(s)
	}
	input, err := p.results.resolve(s.Input)
	if err != nil {
		return err
	}
	p.wrote = p.wrote || !reading.MatchString(s.Action)
	a := p.python.call(p.rig.URL(), s.Service, s.Action, input)
	if a.Error == "" {
		p.results[s.ID] = a.Result
		return p.outcome(s, nil)
	}
	code := partial{"Error": partial{"Code": value.Get(a.Response, "Error", "Code")}}
	p.results[s.ID] = value.Object{"error": partial{"response": code}}
	return p.outcome(s, errors.New(a.Error))
}

func (p *player) assert(s step) error {
	resolved, err := p.results.resolve([]any{s.Left, s.Right})
	expectsNone := s.Test == "==" && s.Right == nil
	if expectsNone && errors.Is(err, errAbsent) {
		p.checked++
		return nil
	} else if err != nil {
		return err
	}
	left, right := resolved.([]any)[0], resolved.([]any)[1]
	test, negated := strings.CutPrefix(strings.Replace(s.Test, "!=", "not ==", 1), "not ")
	p.checked++
	if holds(left, test, right) == negated {
		return fmt.Errorf("%s %s %s does not hold", value.JSON(left), s.Test, value.JSON(right))
	}
	return nil
}

// holds is one of Python's tests.
func holds(left any, test string, right any) bool {
	leftText, _ := value.Text(left)
	rightText, isText := value.Text(right)
	switch test {
	case "==":
		return value.Alike(left, right)
	case "empty":
		return isEmpty(left)
	case "endswith":
		return strings.HasSuffix(leftText, rightText)
	case ">":
		return rig.Must(strconv.ParseFloat(leftText, 64)) > rig.Must(strconv.ParseFloat(rightText, 64))
	case "in":
		list, _ := right.([]any)
		return isText && strings.Contains(rightText, leftText) || value.Get(right, leftText) != nil ||
			slices.ContainsFunc(list, func(item any) bool { return value.Alike(item, left) })
	}
	panic("the replay has no test " + test)
}
