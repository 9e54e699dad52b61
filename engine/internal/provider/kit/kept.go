package kit

// Kept warns about each of the properties that was removed and has no reset. AWS keeps its
// last value, as it does under CloudFormation.
func (c *Call[P]) Kept(keys ...string) []string {
	var warnings []string
	for _, key := range keys {
		if c.Removed(key) {
			warnings = append(warnings, key+" was removed from the template, but AWS keeps its last value; set it to change it")
		}
	}
	return warnings
}
