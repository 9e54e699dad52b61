package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// This file decides whose images go to stackrun's repository in the place of the CDK's, which `cdk gc` would empty
// of all that no CloudFormation stack refers to.

// cdkRepositoryPart is in the name of the CDK's repository.
const cdkRepositoryPart = "-container-assets-"

// cdkRepository matches that name. Its groups are the account, the region, the rest of a longer name, and a tag.
var cdkRepository = regexp.MustCompile(`cdk-[a-z0-9]{1,10}` + cdkRepositoryPart + `(\$\{AWS::AccountId\}|\d{12})` +
	`-(\$\{AWS::Region\}|[a-z]+(?:-[a-z]+)+-\d+)([a-z0-9._/-]*)(:\w[\w.-]*)?`)

// inCDKRepository calls replace for each mention of the CDK's repository of the app's account in a region, with the tag
// that follows it, if any. It gives the text with the names that replace returns.
func (a *App) inCDKRepository(region, text string, replace func(name, tag string) string) string {
	if !strings.Contains(text, cdkRepositoryPart) {
		return text
	}
	return cdkRepository.ReplaceAllStringFunc(text, func(mention string) string {
		m := cdkRepository.FindStringSubmatch(mention)
		if a.fill(region, m[1]) != a.Account || a.fill(region, m[2]) != region || m[3] != "" {
			return mention
		}
		return replace(strings.TrimSuffix(mention, m[4]), strings.TrimPrefix(m[4], ":")) + m[4]
	})
}

// repositoryOf is empty for a stack that keeps the CDK's.
func (a *App) repositoryOf(id state.ID) string { return a.Repositories[id.Root().String()] }

// RedirectedImages is a text of a stack's template with the stack's repository in the place of the CDK's.
func (a *App) RedirectedImages(id state.ID, text string) string {
	ours := a.repositoryOf(id)
	if ours == "" {
		return text
	}
	return a.inCDKRepository(id.Region, text, func(_, _ string) string { return ours })
}

// imageUse is what a top-level stack and its nested stacks have to do with images.
type imageUse struct {
	// images are its own, and those of other stacks that it names: the CDK gives it no copy of these.
	images []assembly.ImageAsset
	// namesRepository says that its templates name the CDK's repository, and namesStranger that they name an
	// image there which is no asset of the app.
	namesRepository, namesStranger bool
}

func (a *App) imageUse(s *assembly.Stack) (use imageUse) {
	contents, err := s.Load()
	if err != nil {
		return use
	}
	use.images = slices.Clone(contents.Images)
	var tags []string
	anyText(s, func(text string) bool {
		a.inCDKRepository(a.ID(s).Region, text, func(name, tag string) string {
			use.namesRepository, tags = true, append(tags, tag)
			return name
		})
		return false
	})
	has := func(tag string) bool {
		return slices.ContainsFunc(use.images, func(image assembly.ImageAsset) bool { return image.Tag == tag })
	}
	isStranger := func(tag string) bool { return tag != "" && !has(tag) }
	if mayBorrow := use.namesRepository && (len(use.images) == 0 || slices.ContainsFunc(tags, isStranger)); mayBorrow {
		for _, image := range a.imagesBeside(s) {
			if !has(image.Tag) && templatesHave(s, image.Tag) {
				use.images = append(use.images, image)
			}
		}
	}
	use.namesStranger = slices.ContainsFunc(tags, isStranger)
	return use
}

// imagesBeside lists what the app's other stacks put in the CDK's repository of a stack's account and region.
func (a *App) imagesBeside(s *assembly.Stack) (all []assembly.ImageAsset) {
	region := a.ID(s).Region
	for _, other := range a.Assembly.Stacks {
		if other == s || !a.inAccount(other) || a.ID(other).Region != region {
			continue
		}
		if contents, err := other.Load(); err == nil { // it is reported if that stack is selected
			all = append(all, slices.DeleteFunc(slices.Clone(contents.Images), func(image assembly.ImageAsset) bool {
				return !a.isForCDKRepository(region, image)
			})...)
		}
	}
	return all
}

func (a *App) isForCDKRepository(region string, image assembly.ImageAsset) bool {
	isHere := cmp.Or(a.fill(region, image.Region), region) == region
	return isHere && a.inCDKRepository(region, image.Repository, func(_, _ string) string { return "" }) == ""
}

// anyText reports whether a text of a stack's templates passes a test.
func anyText(s *assembly.Stack, test func(string) bool) bool {
	for _, t := range templates(s) {
		if value.Any(t.Document(), func(leaf any) bool { text, ok := leaf.(string); return ok && test(text) }) {
			return true
		}
	}
	return false
}

func templatesHave(s *assembly.Stack, part string) bool {
	return anyText(s, func(text string) bool { return strings.Contains(text, part) })
}

// recordsName reports whether a stack's resources or outputs have a text in them.
func recordsName(tree state.Tree, part string) bool {
	for _, s := range tree {
		if hasText(s.Outputs, part) {
			return true
		}
		for _, r := range s.Resources {
			if hasText(r.Properties, part) {
				return true
			}
		}
	}
	return false
}

// repositoryFacts is what the choice of one stack's repository depends on.
type repositoryFacts struct {
	recordsOurs, recordsCDKs bool // by its state
	skipsAssets              bool
	namesStranger            bool
	images                   int // for the CDK's repository
	// published reports whether that repository has them all. It asks AWS.
	published func() bool
}

type repositoryChoice int

const (
	asItsNeighbours repositoryChoice = iota
	inOurs
	inTheCDKs
)

// choose keeps a stack where it is. A stack that has no images yet gets ours, unless another tool publishes them.
func (f repositoryFacts) choose() repositoryChoice {
	switch {
	case f.recordsOurs:
		return inOurs
	case f.recordsCDKs, f.skipsAssets, f.namesStranger:
		return inTheCDKs
	case f.images == 0:
		return asItsNeighbours
	case f.published():
		return inTheCDKs
	}
	return inOurs
}

func (a *App) repositoryFacts(in Input, id state.ID, use imageUse) repositoryFacts {
	tree, ours := in.States[id], trust.ImageRepository(a.Account, id.Region)
	images := slices.DeleteFunc(use.images, func(image assembly.ImageAsset) bool { return !a.isForCDKRepository(id.Region, image) })
	isMissing := func(image assembly.ImageAsset) bool {
		// A role that may not look there has no script that publishes there.
		has, _ := in.Facts.HasImage(id.Region, a.fill(id.Region, image.Repository), a.fill(id.Region, image.Tag))
		return !has
	}
	// The asset bucket has the same name, so a record is searched for the forms of a URI and an ARN.
	cameFromOurs := recordsName(tree, "/"+ours+":") || recordsName(tree, ":repository/"+ours)
	return repositoryFacts{
		recordsOurs: tree[id] != nil && tree[id].Own.ImageRepository != "" || cameFromOurs,
		recordsCDKs: recordsName(tree, cdkRepositoryPart+a.Account+"-"+id.Region),
		skipsAssets: a.Request.SkipAssets || a.Rehearsal, namesStranger: use.namesStranger, images: len(images),
		published: func() bool { return !slices.ContainsFunc(images, isMissing) },
	}
}

// ChooseRepositories sets Repositories for the input's stacks. An app without images makes it ask AWS nothing.
func (a *App) ChooseRepositories(in Input) {
	if a.Request.UseCdkBootstrapAssets {
		return
	}
	choices := map[state.ID]repositoryChoice{}
	inUse := map[string]map[repositoryChoice]bool{} // by region
	for _, id := range in.Stacks {
		source := a.Stack(id)
		if source == nil {
			continue
		}
		if use := a.imageUse(source); use.namesRepository || len(use.images) > 0 {
			choices[id] = a.repositoryFacts(in, id, use).choose()
			if inUse[id.Region] == nil {
				inUse[id.Region] = map[repositoryChoice]bool{}
			}
			inUse[id.Region][choices[id]] = true
		}
	}
	a.Repositories = map[string]string{}
	for id, choice := range choices {
		neighboursUseOurs := inUse[id.Region][inOurs] && !inUse[id.Region][inTheCDKs]
		if choice == inOurs || choice == asItsNeighbours && neighboursUseOurs {
			a.Repositories[id.String()] = trust.ImageRepository(a.Account, id.Region)
		}
	}
}

// recordRepository has the first step of a stack that changes store its repository, ahead of anything that names it.
func (r *root) recordRepository() {
	if ours := r.app.repositoryOf(r.id); r.hasWork && ours != "" && r.was.Own.ImageRepository != ours {
		r.begin.Edits = append(r.begin.Edits, state.Edit{Stack: r.id, Part: state.Repository, Key: ours})
	}
}
