package events

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Command is what a run does.
type Command string

// The commands. Those that start with "state-" need no assembly; nor do Rollback, Drift and GC.
const (
	Deploy               Command = "deploy"
	Destroy              Command = "destroy"
	Rollback             Command = "rollback"
	Drift                Command = "drift"
	Import               Command = "import"
	Scrub                Command = "scrub"
	Refactor             Command = "refactor"
	Orphan               Command = "orphan"
	Export               Command = "export"
	GC                   Command = "gc"
	StateDestroy         Command = "state-destroy"
	StateOrphan          Command = "state-orphan"
	StateRefreshObserved Command = "state-refresh-observed"
)

// Request is the content of stackrun.json, and what the CLI makes of its flags. Each key
// is a flag's name in camelCase. It holds no role, location, path or command line.
type Request struct {
	Command Command `json:"command,omitempty"` // default deploy
	Stacks  List    `json:"stacks,omitempty"`  // in an upload, default all
	All     bool    `json:"all,omitempty"`
	DryRun  bool    `json:"dryRun,omitempty"`
	Yes     bool    `json:"yes,omitempty"`   // ignored in an upload
	Force   bool    `json:"force,omitempty"` // for destroy and rollback, the same as Yes

	// Account narrows a run to some accounts. It also says where a command without an assembly looks for state.
	Account List `json:"account,omitempty"`
	// Waves are deployed one after another. The flag is --wave.
	Waves []Wave `json:"waves,omitempty"`
	// RollbackTriggerAlarmArns and MonitoringTimeMinutes are the CDK CLI's names for alarms and a bake. They apply to every wave.
	RollbackTriggerAlarmArns List `json:"rollbackTriggerAlarmArns,omitempty"`
	MonitoringTimeMinutes    int  `json:"monitoringTimeMinutes,omitempty"`

	Parameters              Pairs `json:"parameters,omitempty"` // keys are Key or Stack:Key
	Tags                    Pairs `json:"tags,omitempty"`       // if any, they replace each stack's own
	Exclusively             bool  `json:"exclusively,omitempty"`
	NoRollback              bool  `json:"noRollback,omitempty"`
	SkipAssets              bool  `json:"skipAssets,omitempty"`
	UseCdkBootstrapAssets   bool  `json:"useCdkBootstrapAssets,omitempty"`
	Strict                  bool  `json:"strict,omitempty"`
	IgnoreErrors            bool  `json:"ignoreErrors,omitempty"`
	StrictGetatt            bool  `json:"strictGetatt,omitempty"`
	NoCfnFallback           bool  `json:"noCfnFallback,omitempty"`
	NoAggressiveVpcParallel bool  `json:"noAggressiveVpcParallel,omitempty"`
	AllowUnsupportedTypes   List  `json:"allowUnsupportedTypes,omitempty"`
	AllowSharedResources    bool  `json:"allowSharedResources,omitempty"`
	AllowUnaddressed        bool  `json:"allowUnaddressed,omitempty"`
	AllowOutdatedOutputs    bool  `json:"allowOutdatedOutputs,omitempty"`

	// PreviousParameters keeps the last deploy's value of each parameter that is not given.
	PreviousParameters bool `json:"previousParameters,omitempty"`
	// RevertDrift has a deploy also undo what was changed outside stackrun.
	RevertDrift bool `json:"revertDrift,omitempty"`
	// RefreshTags sends the stack's tags to the resources that an earlier release left without them.
	RefreshTags bool `json:"refreshTags,omitempty"`
	// RefreshSecrets sends each secret again that has rotated, or whose sent version is not known.
	RefreshSecrets bool `json:"refreshSecrets,omitempty"`

	// TakeOver lets a resource overwrite a policy, or adopt a subscription or membership, that someone else made.
	TakeOver bool `json:"takeOver,omitempty"`
	// IgnoreCloudformationStack allows the first deploy of a stack that CloudFormation runs under the same name.
	IgnoreCloudformationStack bool `json:"ignoreCloudformationStack,omitempty"`

	Concurrency             int    `json:"concurrency,omitempty"`
	StackConcurrency        int    `json:"stackConcurrency,omitempty"`
	AssetPublishConcurrency int    `json:"assetPublishConcurrency,omitempty"`
	NoWait                  bool   `json:"noWait,omitempty"`
	FullWait                bool   `json:"fullWait,omitempty"`
	ResourceWarnAfter       List   `json:"resourceWarnAfter,omitempty"`
	ResourceTimeout         List   `json:"resourceTimeout,omitempty"`
	LockTimeout             string `json:"lockTimeout,omitempty"`

	PreferSdkRoute          List `json:"preferSdkRoute,omitempty"`
	PinCcAPI                List `json:"pinCcApi,omitempty"`
	RecreateViaCcAPI        List `json:"recreateViaCcApi,omitempty"`
	RecreateViaSdkProvider  List `json:"recreateViaSdkProvider,omitempty"`
	ForceStatefulRecreation bool `json:"forceStatefulRecreation,omitempty"`
	Replace                 bool `json:"replace,omitempty"`

	RecreateViaCloudFormation List `json:"recreateViaCloudformation,omitempty"`
	// NoCloudFormationRoute keeps new resources off that route. Those that are on it stay.
	NoCloudFormationRoute bool `json:"noCloudformationRoute,omitempty"`

	SkipFinalSnapshot bool   `json:"skipFinalSnapshot,omitempty"`
	RemoveProtection  bool   `json:"removeProtection,omitempty"`
	PurgeEvents       bool   `json:"purgeEvents,omitempty"`
	StackRegion       string `json:"stackRegion,omitempty"`
	Orphan            List   `json:"orphan,omitempty"`
	RevertFailed      bool   `json:"revertFailed,omitempty"`
	Accept            bool   `json:"accept,omitempty"`
	Revert            bool   `json:"revert,omitempty"`

	IgnoreProtectedDependents bool `json:"ignoreProtectedDependents,omitempty"`
	// IgnoreDrift adds to what the installed policy ignores, for this run only.
	IgnoreDrift List `json:"ignoreDrift,omitempty"`

	// Origin is no flag: the CLI takes it from git and the CI's variables.
	Origin Origin `json:"origin,omitzero"`

	ImportOptions
	ScrubOptions
	RefactorOptions
	OrphanOptions
	ExportOptions
	GCOptions
}

// List is a repeatable flag. In JSON, a single string is a list of one.
type List []string

// UnmarshalJSON accepts a string or a list of strings.
func (l *List) UnmarshalJSON(data []byte) error {
	if strings.HasPrefix(string(data), `"`) {
		*l = make(List, 1)
		return json.Unmarshal(data, &(*l)[0])
	}
	return json.Unmarshal(data, (*[]string)(l))
}

// Pairs is a repeatable Key=Value flag. In JSON it is an object, or a list of such strings.
type Pairs map[string]string

// ParsePairs splits each item at its first "=". An error never quotes an item, which may be a secret.
func ParsePairs(items []string) (Pairs, error) {
	var pairs Pairs
	for i, item := range items {
		key, val, ok := strings.Cut(item, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("item %d is not of the form Key=Value", i+1)
		}
		if pairs == nil {
			pairs = Pairs{}
		}
		pairs[key] = val
	}
	return pairs, nil
}

// UnmarshalJSON accepts both forms. A number or boolean stands for its spelling.
func (p *Pairs) UnmarshalJSON(data []byte) error {
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) != nil {
		var items List
		err := json.Unmarshal(data, &items)
		if err == nil {
			*p, err = ParsePairs(items)
		}
		return err
	}
	*p = Pairs{}
	for key, raw := range object {
		text := string(raw)
		if strings.ContainsAny(text[:1], "{[n") {
			return fmt.Errorf("the value of %q must be a string", key)
		}
		if text[0] == '"' {
			if err := json.Unmarshal(raw, &text); err != nil {
				return err
			}
		}
		(*p)[key] = text
	}
	return nil
}
