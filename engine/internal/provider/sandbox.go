package provider

// Sandbox is what a sandbox says of itself. It is zero on AWS. Package simulation acts on it.
type Sandbox struct {
	Simulate bool     `json:"simulate"`
	Handlers bool     `json:"handlers"` // it answers custom resources' requests itself, so they are really sent
	StandIn  []string `json:"standIn"`  // types that only its Cloud Control stand-in serves
	// RefusesCustom says that nothing there would answer a custom resource's request.
	RefusesCustom bool `json:"refusesCustom"`
}
