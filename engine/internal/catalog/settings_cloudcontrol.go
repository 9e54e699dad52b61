package catalog

// cloudControlSettings is for the types that only Cloud Control serves.
var cloudControlSettings = settings{}
