package export

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/partition"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// CloudFormation's limits.
const (
	maxImports     = 200 // in one change set
	maxResources   = 500 // in one template
	maxInlineBytes = 51_200
)

// change is one change set. One that neither imports nor remakes gives the stack the app's own template.
type change struct {
	name             string
	imports, remakes []*item
	// earlier has what the changes before this import have imported.
	earlier []*item
}

func (s *stack) changes() []change {
	var all []change
	imported := s.having(events.HandoverImported)
	for at := 0; at < len(imported); at += maxImports {
		batch := imported[at:min(at+maxImports, len(imported))]
		all = append(all, change{name: fmt.Sprintf("import-%d", len(all)+1), imports: batch, earlier: imported[:at]})
	}
	if remade := s.having(events.HandoverMadeAgain); len(remade) > 0 {
		all = append(all, change{name: "remake", remakes: remade})
	}
	return append(all, change{name: "final"})
}

func (c change) isFinal() bool { return len(c.imports)+len(c.remakes) == 0 }

// document is a change's template.
func (s *stack) document(c change) value.Object {
	if len(c.imports) > 0 {
		return s.importDocument(slices.Concat(c.earlier, c.imports))
	}
	document := s.finalDocument()
	// A rollback would delete these: it would take a policy away, or have a handler empty a bucket.
	for _, it := range c.remakes {
		document = value.With(document, state.Retain, "Resources", it.LogicalID, "DeletionPolicy")
	}
	return document
}

// importDocument has no outputs and no other resources, as an import may add neither.
func (s *stack) importDocument(items []*item) value.Object {
	resources := value.Object{}
	for i, it := range items {
		declared := it.declaration
		if child := it.nested; child != nil { // the row must match that stack as it stands
			declared = value.With(declared, child.scratchURL(child.finalDocument()), "Properties", "TemplateURL")
			if len(child.unit.Tags) > 0 {
				declared = value.With(declared, tagList(child.unit.Tags), "Properties", "Tags")
			}
		}
		// A stack whose last operation was an import cannot be nested. To take this away is always an update.
		if i == 0 && s.depth > 0 {
			declared = value.With(declared, "imported", "Metadata", "stackrun:export")
		}
		resources[it.LogicalID] = declared
	}
	return value.With(value.Without(s.files.Template.Document(), "Outputs"), resources, "Resources")
}

// finalDocument is the app's template. It differs only where the assembly does not say how to publish a nested one.
func (s *stack) finalDocument() value.Object {
	document := s.files.Template.Document()
	for _, it := range s.resources {
		if _, published := it.publishedTemplate(); it.nested != nil && !published {
			url := it.nested.scratchURL(it.nested.finalDocument())
			document = value.With(document, url, "Resources", it.LogicalID, "Properties", "TemplateURL")
		}
	}
	return document
}

// publishedTemplate gives the asset to which a nested stack's TemplateURL leads. A URL that leads anywhere else is never
// passed on, as what is there has not been reviewed.
func (it *item) publishedTemplate() (plan.Asset, bool) {
	s := it.stack
	if it.nested == nil || s.app.Request.SkipAssets {
		return plan.Asset{}, false
	}
	_, suffix := partition.Of(s.id.Region)
	for _, file := range s.contents.Templates {
		asset, ok := s.app.InCDKBucket(s.id.Region, file)
		url := fmt.Sprintf("https://s3.%s.%s/%s/%s", asset.Region, suffix, asset.Bucket, asset.Key)
		if ok && file.Source == it.nested.files.File && it.templateURL == s.app.Redirected(s.id.Region, url) {
			return asset, true
		}
	}
	return plan.Asset{}, false
}

// assets lists what the app's templates expect in the CDK's bucket, and a deploy has not put there.
func (v *survey) assets() []plan.Asset {
	var all []plan.Asset
	if v.app.Request.SkipAssets {
		return nil
	}
	region := v.root.id.Region
	for _, file := range v.contents.Files {
		asset, ok := v.app.InCDKBucket(region, file)
		if wentElsewhere := v.app.Redirected(asset.Region, asset.Bucket) != asset.Bucket; ok && wentElsewhere {
			all = append(all, asset)
		}
	}
	for _, it := range v.root.resources {
		if asset, ok := it.publishedTemplate(); ok {
			all = append(all, asset)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(a plan.Asset) bool {
		again := seen[a.Bucket+"/"+a.Key]
		seen[a.Bucket+"/"+a.Key] = true
		return again
	})
}

// images is assets for the CDK's repository.
func (v *survey) images() []plan.Image {
	if v.app.Request.SkipAssets {
		return nil
	}
	return v.app.ImagesForCDK(v.source, v.tree)
}

// scratchFolder is the top-level stack's own, so that a later run clears what a killed one left.
func scratchFolder(root state.ID) string { return "export/" + plan.Token(root.String()) + "/" }

// scratchKey does not end in .json, since the deploy role may read no such file of the state bucket.
func (s *stack) scratchKey(document value.Object) string {
	return store.ScratchKey(scratchFolder(s.id.Root()) + plan.Token(value.JSON(document)) + ".template")
}

func (s *stack) scratchURL(document value.Object) string {
	bucket := s.world.Store
	return fmt.Sprintf("https://s3.%s.%s/%s/%s", bucket.Cloud.Region, bucket.Cloud.URLSuffix, bucket.Bucket, s.scratchKey(document))
}

// parameters has the NoEcho values in the clear, so it goes to CloudFormation and nowhere else.
func (s *stack) parameters() []types.Parameter {
	var all []types.Parameter
	for _, name := range value.Keys(s.given) {
		text, _ := template.ParameterText(s.given[name])
		all = append(all, types.Parameter{ParameterKey: &name, ParameterValue: &text})
	}
	return all
}

// redact takes the secret values of parameters out of what CloudFormation says.
func (v *survey) redact(text string) string {
	for _, s := range v.stacks {
		for name, given := range s.given {
			secret, _ := template.ParameterText(given)
			if isSecret := s.files.Template.IsNoEcho(name) || value.HasHidden(given); isSecret && secret != "" {
				text = strings.ReplaceAll(text, secret, value.Mask)
			}
		}
	}
	return text
}

func tagList(tags map[string]string) []any {
	var all []any
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		all = append(all, value.Object{"Key": key, "Value": tags[key]})
	}
	return all
}
