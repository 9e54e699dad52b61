package policy

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/internal/wave"
	"github.com/stackrun/stackrun/events"
)

func (p *parser) apps(node *yaml.Node) []App {
	var apps []App
	var earlier []string
	for _, item := range p.sequence(node, "apps") {
		app := p.app(item)
		for _, name := range app.Names {
			// The first entry that matches decides, so this one's accounts and waves would be dropped unseen.
			if i := slices.IndexFunc(earlier, func(pattern string) bool { return fits(pattern, name) }); i >= 0 {
				p.refuse(item, "the entry would never apply to %q, as the earlier one for %q does; join them, or move it up", name, earlier[i])
			}
		}
		apps, earlier = append(apps, app), append(earlier, app.Names...)
	}
	return apps
}

func (p *parser) app(node *yaml.Node) App {
	var app App
	var waves *yaml.Node
	hasName := false
	p.fields(node, "an app", map[string]func(*yaml.Node){
		"name": func(n *yaml.Node) {
			app.Names, hasName = p.list(n, "an app's name, with * for any text", IsAppPattern), true
		},
		"accounts": func(n *yaml.Node) { app.Accounts = p.accountIDs(n) },
		"waves":    func(n *yaml.Node) { waves = n }, // read last, as they depend on the accounts
	})
	if node.Kind == yaml.MappingNode && !hasName {
		p.refuse(node, `the app lacks a name; "*" stands for every app`)
	}
	if waves != nil {
		app.Waves = p.waves(waves, app.Accounts)
	}
	return app
}

// accountIDs takes each as it is written, so an unquoted id keeps its leading zeros.
func (p *parser) accountIDs(node *yaml.Node) []string {
	return p.list(node, "an account's 12 digits", trust.IsAccountID)
}

func (p *parser) waves(node *yaml.Node, allowed []string) []events.Wave {
	items := p.sequence(node, "waves")
	switch {
	case node.Kind == yaml.SequenceNode && len(items) == 0:
		p.refuse(node, "the list is empty; leave its key out to require no waves")
	case len(items) > wave.Max:
		p.refuse(node, "there are %d waves, and a deploy may have %d", len(items), wave.Max)
		return nil
	}
	var waves []events.Wave
	for i, item := range items {
		before := len(p.errs)
		w := p.wave(item)
		waves = append(waves, w)
		if len(p.errs) > before { // the checks below would repeat that mistake
			continue
		}
		for _, mistake := range wave.Mistakes(w) {
			p.refuse(item, "wave %d: %s", i+1, mistake)
		}
		for _, id := range w.Accounts {
			if !slices.Contains(allowed, id) {
				p.refuse(item, "wave %d: account %s is not among the app's accounts", i+1, id)
			}
		}
	}
	return waves
}

func (p *parser) wave(node *yaml.Node) events.Wave {
	var w events.Wave
	isGiven := func(text string) bool { return text != "" }
	stacks := func(n *yaml.Node) { w.Stacks = p.list(n, "a stack's name or path, with * for any text", isGiven) }
	if node.Kind != yaml.MappingNode {
		stacks(node)
		return w
	}
	p.fields(node, "a wave", map[string]func(*yaml.Node){
		"stacks":   stacks,
		"accounts": func(n *yaml.Node) { w.Accounts = p.accountIDs(n) },
		"bake":     func(n *yaml.Node) { w.Bake = p.text(n, "bake") },
		"alarms":   func(n *yaml.Node) { w.Alarms = p.list(n, "an alarm's name or ARN", isGiven) },
	})
	return w
}
