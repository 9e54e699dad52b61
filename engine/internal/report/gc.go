package report

import (
	"fmt"

	"github.com/stackrun/stackrun/events"
)

func size(bytes int64) string {
	if bytes < 1000 {
		return fmt.Sprintf("%d B", bytes)
	}
	const prefixes = "kMGT"
	n, unit := float64(bytes)/1000, 0
	for n >= 999.95 && unit < len(prefixes)-1 {
		n, unit = n/1000, unit+1
	}
	return fmt.Sprintf("%.1f %cB", n, prefixes[unit])
}

func amount(a events.Amount, noun string) string {
	return Plural(a.Count, noun) + " (" + size(a.Bytes) + ")"
}

var (
	storeLabels = map[events.AssetStoreKind]string{events.AssetBucket: "Bucket ", events.AssetRepository: "Repository "}
	assetNouns  = map[events.AssetStoreKind]string{events.AssetBucket: "file", events.AssetRepository: "image"}
)

func totals(all []events.Garbage) (due, gone events.Amount) {
	for _, g := range all {
		due.Count, due.Bytes = due.Count+g.Due.Count, due.Bytes+g.Due.Bytes
		gone.Count, gone.Bytes = gone.Count+g.Deleted.Count, gone.Bytes+g.Deleted.Bytes
	}
	return due, gone
}

// toCollect is empty unless a plan deletes assets.
func toCollect(plan *events.Plan) string {
	if due, _ := totals(plan.Garbage); due.Count > 0 {
		return amount(due, "asset") + " to delete"
	}
	return ""
}

// Collected says what a gc has deleted. It is empty for a dry run, and for one that did not get that far.
func Collected(run *events.Run) string {
	_, gone := totals(run.Garbage)
	if run.Command != events.GC || run.DryRun || run.Status != events.Succeeded && gone.Count == 0 {
		return ""
	}
	return "Deleted " + amount(gone, "asset")
}

// dueAssets has an item for each bucket and repository that a plan deletes from.
func dueAssets(plan *events.Plan) []Item {
	var items []Item
	for _, g := range plan.Garbage {
		if g.Due.Count > 0 {
			items = append(items, Item{Account: Accounts(plan.Accounts).Of(g.Account), Stack: g.Name, Detail: amount(g.Due, assetNouns[g.Kind])})
		}
	}
	return items
}

// garbagePlan prints what a gc has found, and the first of the due assets of each bucket or repository.
func (p printer) garbagePlan(plan *events.Plan) {
	for _, g := range plan.Garbage {
		p.line(0, span{bold, storeLabels[g.Kind] + g.Name}, span{plain, p.accounts.where(g.Region, g.Account) + ":"})
		row := func(tone style, label string, a events.Amount, note string) {
			if a.Count > 0 {
				p.line(1, span{tone, label + ":"}, span{plain, amount(a, assetNouns[g.Kind])}, span{dim, note})
			}
		}
		switch {
		case g.Skipped != "":
			p.line(1, span{yellow, "Left alone:"}, span{plain, g.Skipped})
		case g.InUse.Count+g.Waiting.Count+g.Unrecorded.Count+g.Other.Count+g.Due.Count == 0:
			p.line(1, span{dim, "empty"})
		}
		row(green, "In use", g.InUse, "")
		row(yellow, "Unused, within the grace period", g.Waiting, "")
		row(yellow, "Kept, from the first release", g.Unrecorded, "see --include-unrecorded")
		row(yellow, "Kept, not named as an asset", g.Other, "")
		row(red, "To delete", g.Due, "")
		shown := g.Assets[:min(len(g.Assets), promptRows)]
		for _, a := range shown {
			p.line(2, span{red, "- " + a.ID}, span{dim, size(a.Bytes)})
		}
		if more := len(g.Assets) - len(shown); more > 0 {
			p.line(2, span{dim, fmt.Sprintf("and %d more, which --dry-run --json lists", more)})
		}
		p.line(0)
	}
	if due := toCollect(plan); due != "" {
		p.line(0, span{bold, "Plan:"}, span{plain, due + "."})
	} else {
		p.line(0, span{bold, "Nothing to delete."})
	}
	p.problems(warningLabel, plan.Warnings)
}

func (p printer) collected(run *events.Run) {
	if text := Collected(run); text != "" {
		p.line(0, span{bold, text + "."})
	}
}
