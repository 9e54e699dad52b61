package build

import (
	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// buildArguments builds the image whose context is the program's working folder. Only the options that are used are
// passed, since not every program knows them all.
func buildArguments(in assembly.Instructions, name string) []string {
	words := []string{"build", "--tag", name}
	add := func(option, text string) {
		if text != "" {
			words = append(words, option, text)
		}
	}
	for _, key := range value.Keys(in.DockerBuildArgs) {
		add("--build-arg", key+"="+in.DockerBuildArgs[key])
	}
	for _, key := range value.Keys(in.DockerBuildContexts) {
		add("--build-context", key+"="+in.DockerBuildContexts[key])
	}
	for _, id := range value.Keys(in.DockerBuildSecrets) {
		add("--secret", "id="+id+","+in.DockerBuildSecrets[id])
	}
	add("--ssh", in.DockerBuildSSH)
	add("--target", in.DockerBuildTarget)
	add("--file", in.DockerFile)
	add("--network", in.NetworkMode)
	add("--platform", in.Platform)
	for _, output := range in.DockerOutputs {
		add("--output", output)
	}
	for _, cache := range in.CacheFrom {
		add("--cache-from", cacheOption(cache))
	}
	if in.CacheTo != nil {
		add("--cache-to", cacheOption(*in.CacheTo))
	}
	if in.CacheDisabled {
		words = append(words, "--no-cache")
	}
	return append(words, ".")
}

func cacheOption(cache assembly.Cache) string {
	text := "type=" + cache.Type
	for _, key := range value.Keys(cache.Params) {
		text += "," + key + "=" + cache.Params[key]
	}
	return text
}
