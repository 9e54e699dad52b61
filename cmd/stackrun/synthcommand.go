package main

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/stackrun/stackrun/engine/synthesis"
)

func (c *cli) synthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "synth [stack...]",
		Aliases: []string{"synthesize"},
		Short:   "Synthesize an app, and print a stack's template",
		Long: `Run the app, look up the context that it lacks, and save that in cdk.context.json.
The assembly always has all stacks. Those that you name, by default all, are checked for
errors, and if that is one stack, its template is printed.

It needs credentials only for lookups, and no bootstrap. With --local the lookups get
stand-ins, and the assembly can only be rehearsed.`,
		Example: "  stackrun synth\n  stackrun synth Prod/Api --json\n  stackrun synth --quiet --no-lookups",
	}
	j := new(job).withApp(cmd)
	f, r := cmd.Flags(), &j.Request
	f.BoolVar(&r.All, "all", false, "select every stack of the app, as naming none does")
	f.BoolVarP(&r.Exclusively, "exclusively", "e", false, "do not check the stacks that the selected ones depend on")
	quiet := f.BoolP("quiet", "q", false, "print no template")
	f.BoolVarP(&j.json, "json", "j", false, "print the template as JSON, and not as YAML")
	f.BoolVar(&r.Strict, "strict", false, "fail on warning annotations too")
	f.BoolVar(&r.IgnoreErrors, "ignore-errors", false, "only warn of error annotations, missing context and a failed validation")
	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		if err := j.app.resolve(cmd); err != nil {
			return err
		}
		var account, region string
		if j.app.command {
			account, region = c.target.guess(cmd.Context())
		}
		r.Stacks, j.app.ignoreValidation = names, r.IgnoreErrors
		if j.App, err = c.assembly(cmd.Context(), j.app, account, region); err != nil {
			return err
		}
		review, err := synthesis.Check(j.App, *r)
		for _, warning := range review.Warnings {
			c.log.Linef("Warning: %v", &warning)
		}
		switch {
		case err != nil:
			return err
		case *quiet:
			return nil
		case review.Template == nil:
			c.log.Linef("The assembly is in %s. To see a template, name one of: %s", j.App, strings.Join(review.Stacks, ", "))
			return nil
		case j.json:
			return c.out.JSON(json.RawMessage(review.Template))
		}
		return c.printYAML(review.Template)
	}
	return cmd
}

func (c *cli) printYAML(template []byte) error {
	d := json.NewDecoder(bytes.NewReader(template))
	d.UseNumber()
	document, err := yamlNode(d)
	if err != nil {
		return err
	}
	e := yaml.NewEncoder(c.out.Out)
	e.SetIndent(2)
	if err := e.Encode(document); err != nil {
		return err
	}
	return e.Close()
}

// yamlNode converts the next JSON value, and keeps the order of keys and the spelling of numbers.
func yamlNode(d *json.Decoder) (*yaml.Node, error) {
	token, err := d.Token()
	if err != nil {
		return nil, err
	}
	node := new(yaml.Node)
	switch token := token.(type) {
	case json.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}, nil
	case json.Delim:
		node.Kind = map[json.Delim]yaml.Kind{'{': yaml.MappingNode, '[': yaml.SequenceNode}[token]
	default:
		return node, node.Encode(token)
	}
	for d.More() {
		child, err := yamlNode(d)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = d.Token() // the closing bracket
	return node, err
}
