package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
)

const (
	migrateFlag = "migrate-from-cloudformation"
	inlineFlag  = "resource-mapping-inline"
)

func (c *cli) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [stack]",
		Short: "Record resources that exist already in a stack's state",
		Long: `Record resources that exist already, after asking. Without ids, each resource is looked for
in the CloudFormation stack of the same name, and by the name in its template. With ids,
only those are imported, unless --auto asks for the rest too.

Nothing in AWS changes, except with --migrate-from-cloudformation. That sets every resource
of the CloudFormation stack to Retain, and then deletes that stack.`,
		Example: `  stackrun import Orders --dry-run
  stackrun import Orders --resource Table=orders --resource 'Route=rtb-0a1b|0.0.0.0/0'
  stackrun import Orders --migrate-from-cloudformation`,
	}
	j := c.newJob(cmd, events.Import).withApp(cmd)
	f, r := cmd.Flags(), &j.Request
	items := f.StringArray("resource", nil, "a resource to import, as `LogicalId=id` or Construct/Path=id; repeatable")
	file := f.String("resource-mapping", "", "read ids from this JSON `file`, an object of logical id or construct path to id")
	inline := f.String(inlineFlag, "", "the same object, given as `json`")
	record := f.String("record-resource-mapping", "", "save the ids that were found to this `file`, also in a dry run")
	source := &sourceFlag{Migration: &r.MigrateFromCloudformation, flags: f}
	f.VarPF(source, migrateFlag, "", "take over from a CloudFormation stack, by default the one of the same name, and delete it").NoOptDefVal = ownName
	f.BoolVar(&r.Auto, "auto", false, "also look for the resources that are not listed")
	f.BoolVar(&r.Force, "force", false, "overwrite records that state has already")
	f.BoolVar(&r.DryRun, "dry-run", false, "print what would be imported, and change nothing")
	f.StringArrayVar(&j.parameters, "parameters", nil, "a parameter's deployed value, as `[Stack:]Key=Value`; repeatable")
	j.addRunFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		name, mapping := "--"+inlineFlag, []byte(nil)
		switch args = source.claim(args); {
		case len(args) > 1:
			return usage(cmd, "import takes one stack; repeat --resource for each resource")
		case f.Changed("resource-mapping") && f.Changed(inlineFlag):
			return usage(cmd, "--resource-mapping and --%s exclude each other", inlineFlag)
		case f.Changed(inlineFlag):
			mapping = append([]byte{}, *inline...)
		case f.Changed("resource-mapping"):
			if mapping, err = os.ReadFile(*file); err != nil {
				return usage(cmd, "--resource-mapping: %v", err)
			}
			name = *file
		}
		if r.Resource, err = engine.ImportIDs(name, mapping, *items); err != nil {
			return err
		} else if mapping != nil && len(r.Resource) == 0 && !r.Auto && !source.On { // an upload would lose the difference
			return usage(cmd, "%s is empty; list a resource, or pass --auto to look for all", name)
		}
		var unsaved error
		if *record != "" {
			if info, err := os.Stat(filepath.Dir(*record)); err != nil || !info.IsDir() {
				return usage(cmd, "--record-resource-mapping: there is no folder %s", filepath.Dir(*record))
			}
			j.Planned = func(plan *events.Plan) { unsaved = saveMapping(*record, plan) }
		}
		run, err := c.run(cmd, j, args)
		if err != nil {
			return err
		}
		return cmp.Or(unsaved, c.conclude(j, run))
	}
	return cmd
}

// saveMapping writes the imported rows. A plan without rows leaves an earlier file alone.
func saveMapping(file string, plan *events.Plan) error {
	if len(plan.Imports) == 0 {
		return nil
	}
	ids := map[string]string{}
	for _, row := range plan.Imports {
		if row.MappingID != "" {
			ids[row.Key] = row.MappingID
		}
	}
	data, err := json.MarshalIndent(ids, "", "  ")
	if err = cmp.Or(err, os.WriteFile(file, append(data, '\n'), 0o600)); err != nil {
		return &events.Problem{Code: "MAPPING_NOT_SAVED", Message: err.Error(), Next: "Name another file, and run again with --dry-run --force."}
	}
	return nil
}

// ownName is the flag's value when it is given none.
const ownName = "true"

// sourceFlag is --migrate-from-cloudformation, whose value is optional.
type sourceFlag struct {
	*events.Migration
	flags *pflag.FlagSet
	// position is how many arguments came before the flag.
	position int
}

func (s *sourceFlag) Type() string   { return "name" }
func (s *sourceFlag) String() string { return s.Stack }

func (s *sourceFlag) Set(name string) error {
	s.position, s.On, s.Stack = s.flags.NArg(), name != "false", ""
	if name == "" {
		return errors.New("the name is empty")
	} else if s.On && name != ownName {
		s.Stack = name
	}
	return nil
}

// claim takes the argument after the flag as its value, if another argument names the stack.
func (s *sourceFlag) claim(args []string) []string {
	if !s.On || s.Stack != "" || len(args) != 2 || s.position >= len(args) {
		return args
	}
	s.Stack = args[s.position]
	return slices.Delete(args, s.position, s.position+1)
}
