package catalog

// cloudControlSettings is for the types that only Cloud Control serves. A setting is also Chosen where the default
// that its schema states holds only in some configurations.
var cloudControlSettings = settings{
	"AutoScaling::AutoScalingGroup": {"DesiredCapacity": {Moves: true}},
	"EKS::Nodegroup":                {"ScalingConfig.DesiredSize": {Moves: true}},
	"ECS::Service":                  {"Cluster": {Spelling: bareName}, "PlatformVersion": {Chosen: true}, "AvailabilityZoneRebalancing": {Chosen: true}},
	"EC2::Instance":                 {"MetadataOptions.HttpPutResponseHopLimit": {Chosen: true}},
	"ElastiCache::ReplicationGroup": {"NumNodeGroups": {Chosen: true}, "AtRestEncryptionEnabled": {Chosen: true}},
	"CloudFront::Distribution": {
		"DistributionConfig.Origins":                                         {Key: "Id"},
		"DistributionConfig.Origins.*.CustomOriginConfig.OriginSSLProtocols": {Unordered: true},
		"DistributionConfig.CustomErrorResponses":                            {Key: "ErrorCode"},
		"DistributionConfig.CustomErrorResponses.*.ErrorCachingMinTTL":       {Default: `300`, Or: `10`},
		// With a cache policy, these are 0.
		"DistributionConfig.DefaultCacheBehavior.DefaultTTL": {Default: `86400`, Or: `0`},
		"DistributionConfig.DefaultCacheBehavior.MaxTTL":     {Default: `31536000`, Or: `0`},
		"DistributionConfig.CacheBehaviors.*.DefaultTTL":     {Default: `86400`, Or: `0`},
		"DistributionConfig.CacheBehaviors.*.MaxTTL":         {Default: `31536000`, Or: `0`},
		"DistributionConfig.ViewerCertificate":               {Chosen: true},
	},
	"ECS::TaskDefinition": {
		"ContainerDefinitions":               {Key: "Name"},
		"ContainerDefinitions.*.Environment": {Key: "Name"},
		"ContainerDefinitions.*.Secrets":     {Key: "Name"},
	},
	"ElasticLoadBalancingV2::Listener":     {"ListenerAttributes": {Key: "Key", Chosen: true}},
	"ElasticLoadBalancingV2::LoadBalancer": {"LoadBalancerAttributes": {Key: "Key", Chosen: true}},
	"ElasticLoadBalancingV2::TargetGroup": {
		"TargetGroupAttributes": {Key: "Key", Chosen: true},
		"Targets":               {Key: "Id Port", Chosen: true}, // services and groups register their own
	},
	"Cognito::UserPool": {"Schema": {Key: "Name", Chosen: true}},
	"RDS::DBCluster":    {"EngineVersion": {Chosen: true}, "PreferredMaintenanceWindow": {Caseless: true}},
	"RDS::DBInstance":   {"EngineVersion": {Chosen: true}, "PreferredMaintenanceWindow": {Caseless: true}},
}
