package catalog

// networkSettings is for EC2, Route 53, API Gateway and the other types with an SDK provider.
var networkSettings = settings{}
