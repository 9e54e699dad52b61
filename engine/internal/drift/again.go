package drift

import "github.com/stackrun/stackrun/engine/internal/cloud"

// WorthAnotherRead gives the logical ids of the unknown resources whose reads were throttled, or met a failure of AWS's.
func (s Stack) WorthAnotherRead() []string {
	var logicalIDs []string
	for _, f := range s.findings {
		if f.passing {
			logicalIDs = append(logicalIDs, f.logicalID)
		}
	}
	return logicalIDs
}

func mayPass(cause error) bool {
	class := cloud.Classify(cause)
	return class == cloud.Transient || class == cloud.Ambiguous
}
