package plan

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Image is a container image and its destination, which is in the account's own ECR.
type Image struct {
	ID         string `json:"id"`
	Source     string `json:"source"`
	Repository string `json:"repository"`
	Tag        string `json:"tag"`
	Region     string `json:"region"`
	Ours       bool   `json:"ours,omitempty"` // the repository is stackrun's, and is made if it is missing
	// Twin is the other of stackrun's and the CDK's repositories, from which the image may be copied.
	Twin string `json:"twin,omitempty"`
	// DeployedFrom is the repository from which the stack uses this tag already.
	DeployedFrom string `json:"deployedFrom,omitempty"`
}

// Name is the image's repository and tag.
func (i *Image) Name() string { return i.Repository + ":" + i.Tag }

// ECR's rules for names.
var (
	repositoryName = regexp.MustCompile(`^[a-z0-9]+(([._/]|__|-+)[a-z0-9]+)*$`)
	tagName        = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	regionName     = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)
)

func (i *Image) check() error {
	const longestRepository = 256
	isValid := repositoryName.MatchString(i.Repository) && len(i.Repository) <= longestRepository &&
		tagName.MatchString(i.Tag) && regionName.MatchString(i.Region)
	switch {
	case !isValid:
		return fault.New(fault.ImageInvalid, "Correct the stack's synthesizer.", "%q in %q is no name of an image in ECR", i.Name(), i.Region)
	case strings.HasPrefix(i.Tag, trust.ClaimPrefix):
		return fault.New(fault.ImageInvalid, "Choose another dockerTagPrefix.", "tags that start with %s are stackrun's own", trust.ClaimPrefix)
	}
	return nil
}

// imageAsset is an image of a stack that is being planned.
type imageAsset struct {
	Image
	source assembly.ImageAsset
	custom bool
	// sign is the text by which a resource shows that it needs the image, and pushed is what it then follows.
	sign   string
	pushed *Node
}

// destination places one of a stack's images. tree is the stack's state.
func (a *App) destination(id state.ID, tree state.Tree, source assembly.ImageAsset) imageAsset {
	region := cmp.Or(a.fill(id.Region, source.Region), id.Region)
	declared, ours := a.fill(region, source.Repository), trust.ImageRepository(a.Account, region)
	image := Image{ID: source.ID, Source: source.Source, Repository: declared, Tag: a.fill(region, source.Tag), Region: region}
	isCDKs := a.isForCDKRepository(region, source)
	switch {
	case isCDKs && region == id.Region && a.repositoryOf(id) != "":
		image.Repository, image.Twin = ours, declared
	case isCDKs:
		image.Twin = ours
	}
	image.Ours = image.Repository == ours
	for _, repository := range []string{image.Twin, image.Repository} {
		if repository != "" && recordsName(tree, "/"+repository+":"+image.Tag) {
			image.DeployedFrom = repository
		}
	}
	return imageAsset{Image: image, source: source, custom: !isCDKs && !image.Ours}
}

func (a *App) destinations(s *assembly.Stack, tree state.Tree) (all []imageAsset) {
	for _, source := range a.imageUse(s).images {
		image := a.destination(a.ID(s), tree, source)
		isSame := func(other imageAsset) bool { return other.Region == image.Region && other.Name() == image.Name() }
		if !slices.ContainsFunc(all, isSame) {
			all = append(all, image)
		}
	}
	return all
}

// ImagesForCDK lists the images that a stack has in stackrun's repository, each bound for the CDK's.
func (a *App) ImagesForCDK(s *assembly.Stack, tree state.Tree) (all []Image) {
	for _, image := range a.destinations(s, tree) {
		if image.Ours && image.Twin != "" && image.check() == nil {
			image.Repository, image.Twin, image.Ours = image.Twin, image.Repository, false
			all = append(all, image.Image)
		}
	}
	return all
}

// placeImages gives each of the stack's images a destination, and a gate for the resources that need it.
func (r *root) placeImages() {
	r.images = r.app.destinations(r.source, r.States[r.id])
	for i := range r.images {
		image := &r.images[i]
		image.sign, image.pushed = image.Tag, r.gate(r.id, "image "+image.Region+" "+image.Name(), r.start)
		if !templatesHave(r.source, image.Tag) { // it is put together, or lies in a file
			image.sign = image.Repository
		}
	}
}

// imagesFor gives the gates of the images that a resource names, as it is written or as it is evaluated. One that gets
// the name from another resource follows that.
func (s *stack) imagesFor(logicalID string, props value.Object) (gates []*Node) {
	for _, image := range s.root.images {
		written := value.Get(s.unit.tree.Template.Document(), "Resources", logicalID, "Properties")
		if hasText(written, image.sign) || hasText(props, image.sign) {
			gates = append(gates, image.pushed)
		}
	}
	return gates
}

// hasText reports whether a value has a text in it, also in user data or in what is known of an unknown.
func hasText(v any, part string) bool {
	return value.Any(value.Unhide(v), func(leaf any) bool {
		text, _ := leaf.(string)
		if unknown, ok := leaf.(value.Unknown); ok {
			text = unknown.Source
		}
		decoded, _ := base64.StdEncoding.DecodeString(text)
		return strings.Contains(text, part) || strings.Contains(string(decoded), part)
	})
}

// pushImages adds the steps. A rehearsal has none, as it builds nothing.
func (r *root) pushImages() {
	for _, image := range r.images {
		if err := image.check(); err != nil {
			r.fail(err, r.id, "")
			continue
		}
		r.ask(r.id, "", func() error { return r.checkAvailable(image) })
		if image.custom {
			r.review.AddUse(events.Use{Kind: "asset destination", Name: image.Name(), Stack: r.id.Name})
			r.found(events.PublishesElsewhere, r.id.Name, "")
		}
		if !r.app.Rehearsal {
			step := r.Add(Step{Action: Publish, Stack: r.id, Image: &image.Image}, image.Region+" "+image.Name()).Follows(r.start)
			r.last.Follows(image.pushed.Follows(step))
		}
	}
}

// checkAvailable refuses an image that the run can neither take from the assembly, nor build, nor find in ECR.
func (d *deployment) checkAvailable(image imageAsset) error {
	unbuildable := d.app.Assembly.CheckImage(image.source)
	if unbuildable == nil && !d.app.Rehearsal {
		return nil
	}
	if has, err := d.Facts.HasImage(image.Region, image.Repository, image.Tag); has || err != nil {
		return err
	}
	if image.Twin != "" {
		if has, _ := d.Facts.HasImage(image.Region, image.Twin, image.Tag); has { // the role may have no right to it
			return nil
		}
	}
	if !fault.Is(unbuildable, fault.ImageNotPublished) {
		return unbuildable
	}
	return fault.New(fault.ImageNotPublished, fault.List(unbuildable, "")[0].Next,
		"the image %s is neither in ECR in %s nor in the assembly, and this run builds nothing", image.Name(), image.Region)
}

// BoundImage is an image with its destination as far as that is known without state: which of Repository and Twin the
// stack uses is open.
type BoundImage struct {
	Image
	Account string
	Asset   assembly.ImageAsset
}

// BoundImages lists the images that a deploy of a stack, in any account, would push.
func (a *App) BoundImages(s *assembly.Stack) (all []BoundImage) {
	there := a.In(a.AccountOf(s))
	for _, image := range there.destinations(s, nil) {
		if image.check() == nil {
			all = append(all, BoundImage{image.Image, there.Account, image.source})
		}
	}
	return all
}
