package assembly

import (
	"archive/zip"
	"path"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

// cdkOut is the name of CDK's output folder, and of the version file that CDK writes into it.
const cdkOut = "cdk.out"

// rootFolder gives the folder of an archive that holds the assembly, with its slash. It goes by names alone.
func rootFolder(entries []*zip.File) (string, error) {
	names := make([]string, len(entries))
	for i, f := range entries {
		names[i] = f.Name
	}
	tops := topmost(candidates(names))
	if len(tops) == 0 {
		return "", noManifest(names)
	}
	if len(tops) > 1 {
		return "", fault.New(fault.InvalidArchive, zipAgain, "the archive has no %s at its top, but one in both %q and %q", manifestFile, tops[0], tops[1])
	}
	root := tops[0]
	if isPart(root, names) {
		return "", fault.New(fault.MissingFile, zipAgain, "the archive has no %s above the one in %q", manifestFile, root)
	}
	for _, name := range names {
		// Ignoring it would turn a dry run or a destroy into a deploy.
		if dir, base := path.Split(name); looksLikeRequest(base) && dir != root && strings.HasPrefix(root, dir) {
			return "", fault.New(fault.InvalidRequest, "Move it into that folder.", "%q is not beside %q", name, root+manifestFile)
		}
	}
	return root, nil
}

// candidates lists the folders that hold a manifest. A whole project may have others than CDK's, such as a web
// app's, so where some folder is plainly CDK's output, those that show no sign of being an assembly are left out.
func candidates(names []string) []string {
	var all []string
	hasManifest, hasVersionFile, hasTemplate := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, name := range names {
		switch dir, base := path.Split(name); {
		case base == manifestFile:
			all, hasManifest[dir] = append(all, dir), true
		case base == cdkOut:
			hasVersionFile[dir] = true
		case strings.HasSuffix(base, ".template.json"):
			hasTemplate[dir] = true
		}
	}
	isOutput := func(dir string) bool { return path.Base(dir) == cdkOut || hasVersionFile[dir] }
	assemblies := slices.DeleteFunc(slices.Clone(all), func(dir string) bool {
		isProject := hasManifest[dir+cdkOut+"/"]
		mayBeAssembly := isOutput(dir) || hasTemplate[dir] && !isProject
		return !mayBeAssembly || belongsToAnother(dir)
	})
	if slices.ContainsFunc(assemblies, isOutput) {
		return assemblies
	}
	return all
}

// belongsToAnother reports whether a folder lies within a stage, an asset or a dependency.
func belongsToAnother(dir string) bool {
	return slices.ContainsFunc(strings.Split(dir, "/"), func(name string) bool { return namedAsPart(name) || name == "node_modules" })
}

func namedAsPart(name string) bool {
	return strings.HasPrefix(name, "assembly-") || strings.HasPrefix(name, "asset.")
}

// topmost gives the folders of the least depth, sorted.
func topmost(dirs []string) []string {
	if len(dirs) == 0 {
		return nil
	}
	depth := func(dir string) int { return strings.Count(dir, "/") }
	least := depth(slices.MinFunc(dirs, func(a, b string) int { return depth(a) - depth(b) }))
	return slices.Sorted(slices.Values(slices.DeleteFunc(dirs, func(dir string) bool { return depth(dir) > least })))
}

// isPart reports whether a folder is named as CDK names a stage or an asset, and has files
// around it. Taking it for the app would deploy a part as the whole.
func isPart(folder string, names []string) bool {
	return namedAsPart(path.Base(folder)) && slices.ContainsFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, folder) && !strings.HasSuffix(name, "/")
	})
}

func noManifest(names []string) error {
	for _, name := range names {
		base := strings.ToLower(path.Base(name))
		if strings.HasSuffix(base, "template.yaml") || strings.HasSuffix(base, "template.yml") {
			return fault.New(fault.MissingFile, "Zip the cdk.out folder that cdk synth writes.",
				"the archive has no %s; %q is a YAML template, and not a cloud assembly", manifestFile, name)
		}
	}
	return fault.New(fault.MissingFile, zipAgain, "the archive has no %s", manifestFile)
}
