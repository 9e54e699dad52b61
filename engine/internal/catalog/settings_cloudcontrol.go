package catalog

// cloudControlSettings is for the types that only Cloud Control serves.
var cloudControlSettings = settings{
	"AutoScaling::AutoScalingGroup": {"DesiredCapacity": {Moves: true}},
	"EKS::Nodegroup":                {"ScalingConfig.DesiredSize": {Moves: true}},
	"ECS::Service":                  {"Cluster": {Spelling: bareName}, "PlatformVersion": {Chosen: true}},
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
