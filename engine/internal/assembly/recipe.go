package assembly

// Recipe says how an asset is built. It may hold secrets, so nothing of it but the id and the name belongs in a plan, a record or an error.
type Recipe struct {
	ID   string
	Name string // for people; it may be empty
	// Dir is the folder of the asset's manifest on this machine. Directory is relative to it, or absolute.
	Dir string
	Instructions
	// Unusable says why the asset cannot be built, which matters only if it must be.
	Unusable error
}

// Instructions are an asset's source, as its manifest spells it. With Executable, the others are not used.
type Instructions struct {
	// Executable is a command that prints the name of the local image or file that it has made.
	Executable []string

	Directory           string
	DockerFile          string
	DockerBuildTarget   string
	DockerBuildArgs     map[string]string
	DockerBuildContexts map[string]string
	DockerBuildSecrets  map[string]string
	DockerBuildSSH      string
	NetworkMode         string
	Platform            string
	DockerOutputs       []string
	CacheFrom           []Cache
	CacheTo             *Cache
	CacheDisabled       bool
}

// Cache is a place for a builder's cache.
type Cache struct {
	Type   string
	Params map[string]string
}
