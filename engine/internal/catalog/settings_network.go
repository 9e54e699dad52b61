package catalog

import "strings"

// networkSettings is for EC2, Route 53, API Gateway and the other types with an SDK provider.
var networkSettings = settings{
	"EC2::VPC": {
		"CidrBlock":        {Chosen: true}, // by a pool
		"EnableDnsSupport": {Default: `true`},
		"InstanceTenancy":  {Default: `"default"`},
	},
	"EC2::Subnet": {
		"AvailabilityZone":   {Chosen: true},
		"AvailabilityZoneId": {Chosen: true},
		"CidrBlock":          {Chosen: true},
		"PrivateDnsNameOptionsOnLaunch.HostnameType": {Default: `"ip-name"`},
	},
	"EC2::EIP": {
		"Domain":             {Default: `"vpc"`},
		"NetworkBorderGroup": {Chosen: true},
		"PublicIpv4Pool":     {Chosen: true},
	},
	"EC2::NatGateway": {
		"ConnectivityType": {Default: `"public"`},
		"PrivateIpAddress": {Chosen: true},
	},
	"EC2::SecurityGroup": {
		"GroupName":            {Chosen: true, Caseless: true},
		"SecurityGroupEgress":  {Unordered: true},
		"SecurityGroupIngress": {Unordered: true},
		"VpcId":                {Chosen: true},
	},
	"EC2::NetworkAclEntry": {"RuleAction": {Caseless: true}},

	"Events::Rule": {
		"EventBusName":                      {Default: `"default"`, Spelling: busName},
		"State":                             {Default: `"ENABLED"`},
		"Targets":                           {Key: "Id"},
		"Targets.*.EcsParameters.TaskCount": {Default: `1`},
		"Targets.*.EcsParameters.NetworkConfiguration.AwsVpcConfiguration.AssignPublicIp": {Default: `"DISABLED"`},
		"Targets.*.EcsParameters.NetworkConfiguration.AwsVpcConfiguration.SecurityGroups": {Unordered: true},
		"Targets.*.EcsParameters.NetworkConfiguration.AwsVpcConfiguration.Subnets":        {Unordered: true},
		"Targets.*.HttpParameters.HeaderParameters.*":                                     {Private: true},
		"Targets.*.HttpParameters.QueryStringParameters.*":                                {Private: true},
	},
	"Events::EventBus": {"LogConfig": {Default: `{"IncludeDetail": "NONE", "Level": "OFF"}`}},

	"DynamoDB::Table": {
		"AttributeDefinitions":                                  {Key: "AttributeName"},
		"BillingMode":                                           {Default: `"PROVISIONED"`},
		"GlobalSecondaryIndexes":                                {Key: "IndexName"},
		"GlobalSecondaryIndexes.*.OnDemandThroughput":           {Default: noRequestLimits},
		"GlobalSecondaryIndexes.*.Projection.NonKeyAttributes":  {Unordered: true},
		"LocalSecondaryIndexes":                                 {Key: "IndexName"},
		"LocalSecondaryIndexes.*.Projection.NonKeyAttributes":   {Unordered: true},
		"OnDemandThroughput":                                    {Default: noRequestLimits},
		"PointInTimeRecoverySpecification.RecoveryPeriodInDays": {Default: `35`},
		"SSESpecification.SSEType":                              {Default: `"KMS"`},
		"TableClass":                                            {Default: `"STANDARD"`},
	},

	"ApiGateway::RestApi": {
		"ApiKeySourceType":                     {Default: `"HEADER"`},
		"BinaryMediaTypes":                     {Unordered: true},
		"EndpointConfiguration.Types":          {Default: `["EDGE"]`},
		"EndpointConfiguration.VpcEndpointIds": {Unordered: true},
	},
	"ApiGateway::Method": {
		"AuthorizationScopes":                                    {Unordered: true},
		"AuthorizationType":                                      {Default: `"NONE"`, Caseless: true},
		"Integration.CacheKeyParameters":                         {Unordered: true},
		"Integration.CacheNamespace":                             {Chosen: true},
		"Integration.ConnectionType":                             {Default: `"INTERNET"`},
		"Integration.IntegrationResponses":                       {Key: "StatusCode"},
		"Integration.IntegrationResponses.*.ResponseTemplates.*": {Default: blank},
		"Integration.RequestTemplates.*":                         {Default: blank},
		"Integration.PassthroughBehavior":                        {Default: `"WHEN_NO_MATCH"`, Caseless: true},
		"Integration.RequestParameters.*":                        {Private: true},
		"Integration.ResponseTransferMode":                       {Default: `"BUFFERED"`},
		"Integration.TimeoutInMillis":                            {Default: `29000`},
		"Integration.Type":                                       {Caseless: true},
		"MethodResponses":                                        {Key: "StatusCode"},
	},
	"ApiGateway::Stage": {
		"CacheClusterSize":                   {Default: `"0.5"`},
		"MethodSettings":                     {Key: "ResourcePath HttpMethod"},
		"MethodSettings.*.CacheTtlInSeconds": {Default: `300`},
		"MethodSettings.*.LoggingLevel":      {Default: `"OFF"`},
		"Variables.*":                        {Private: true},
	},
	"ApiGateway::Authorizer": {
		"AuthType":                     {Default: `"custom"`, Or: `"cognito_user_pools"`},
		"AuthorizerResultTtlInSeconds": {Default: `300`},
		"ProviderARNs":                 {Unordered: true},
	},

	"ApiGatewayV2::Api": {
		"ApiKeySelectionExpression":       {Default: `"$request.header.x-api-key"`, Spelling: withoutBraces},
		"CorsConfiguration.AllowHeaders":  {Unordered: true, Caseless: true},
		"CorsConfiguration.AllowMethods":  {Unordered: true, Caseless: true},
		"CorsConfiguration.AllowOrigins":  {Unordered: true, Caseless: true},
		"CorsConfiguration.ExposeHeaders": {Unordered: true, Caseless: true},
		"IpAddressType":                   {Default: `"ipv4"`},
		"RouteKey":                        {Default: `"$default"`},
		"RouteSelectionExpression":        {Default: `"$request.method $request.path"`, Spelling: withoutBraces},
	},
	"ApiGatewayV2::Authorizer": {
		"AuthorizerResultTtlInSeconds": {Default: `300`, Or: `0`}, // an update resets it to 0
		"IdentitySource":               {Unordered: true},
		"JwtConfiguration.Audience":    {Unordered: true},
	},
	"ApiGatewayV2::Integration": {
		"RequestTemplates.*":                      {Default: blank},
		"ConnectionType":                          {Default: `"INTERNET"`},
		"PassthroughBehavior":                     {Default: `"WHEN_NO_MATCH"`},
		"PayloadFormatVersion":                    {Default: `"1.0"`},
		"RequestParameters.*":                     {Default: blank, Private: true},
		"ResponseParameters.*.ResponseParameters": {Key: "Destination"},
		"TimeoutInMillis":                         {Default: `30000`, Or: `29000`}, // for HTTP, for WebSocket
	},
	"ApiGatewayV2::Route": {
		"RequestModels.*":     {Default: blank},
		"AuthorizationScopes": {Unordered: true},
		"AuthorizationType":   {Default: `"NONE"`},
	},
	"ApiGatewayV2::Stage": {
		"DefaultRouteSettings":         {Default: `{"LoggingLevel": "OFF", "ThrottlingBurstLimit": 5000, "ThrottlingRateLimit": 10000}`},
		"DeploymentId":                 {Chosen: true}, // a deployment may name the stage
		"RouteSettings.*.LoggingLevel": {Default: `"OFF"`},
		"StageVariables.*":             {Default: blank, Private: true},
	},

	"Route53::HostedZone": {"VPCs": {Key: "VPCId"}},
	"Route53::RecordSet":  {"ResourceRecords": {Unordered: true}},

	"CloudWatch::Alarm": {
		"ActionsEnabled":                         {Default: `true`},
		"AlarmActions":                           {Unordered: true},
		"Dimensions":                             {Key: "Name"},
		"EvaluateLowSampleCountPercentile":       {Default: `"evaluate"`},
		"InsufficientDataActions":                {Unordered: true},
		"Metrics":                                {Key: "Id"},
		"Metrics.*.MetricStat.Metric.Dimensions": {Key: "Name"},
		"Metrics.*.ReturnData":                   {Default: `true`},
		"OKActions":                              {Unordered: true},
		"TreatMissingData":                       {Default: `"missing"`},
	},
	"CloudWatch::AnomalyDetector": {"Configuration.ExcludedTimeRanges": {Unordered: true}},

	"AppSync::ApiKey": {"Expires": {Chosen: true}},

	"Budgets::Budget": {
		"Budget.AutoAdjustData.HistoricalOptions.LookBackAvailablePeriods": {Moves: true},
		"Budget.AutoAdjustData.LastAutoAdjustTime":                         {Moves: true},

		"Budget.BudgetLimit":   {Chosen: true}, // from planned limits, from past spend, or from the type
		"Budget.BudgetName":    {Chosen: true},
		"Budget.CostFilters.*": {Unordered: true},
		"Budget.CostTypes": {Default: `{"IncludeCredit": true, "IncludeDiscount": true, "IncludeOtherSubscription": true, "IncludeRecurring": true,
			"IncludeRefund": true, "IncludeSubscription": true, "IncludeSupport": true, "IncludeTax": true, "IncludeUpfront": true}`},
		"Budget.TimePeriod.End":   {Default: `"2087-06-15T00:00:00Z"`},
		"Budget.TimePeriod.Start": {Chosen: true},

		"NotificationsWithSubscribers":                              {Unordered: true},
		"NotificationsWithSubscribers.*.Notification.ThresholdType": {Default: `"PERCENTAGE"`},
		"NotificationsWithSubscribers.*.Subscribers":                {Unordered: true},
	},

	"CodeBuild::Project": {
		"Artifacts":                                {Default: plainArtifacts},
		"Artifacts.Name":                           {Chosen: true},
		"BuildBatchConfig.BatchReportMode":         {Default: `"REPORT_AGGREGATED_BATCH"`},
		"BuildBatchConfig.TimeoutInMins":           {Chosen: true},
		"Cache.Modes":                              {Unordered: true},
		"Cache.Type":                               {Default: `"NO_CACHE"`},
		"ConcurrentBuildLimit":                     {Default: `-1`},
		"EncryptionKey":                            {Default: `"alias/aws/s3"`},
		"Environment.EnvironmentVariables":         {Key: "Name"},
		"Environment.EnvironmentVariables.*.Type":  {Default: `"PLAINTEXT"`},
		"Environment.EnvironmentVariables.*.Value": {Private: true},
		"Environment.ImagePullCredentialsType":     {Default: `"CODEBUILD"`},
		"FileSystemLocations":                      {Key: "Identifier"},
		"LogsConfig":                               {Default: `{"CloudWatchLogs": {"Status": "ENABLED"}, "S3Logs": {"Status": "DISABLED", "BucketOwnerAccess": "NONE"}}`},
		"QueuedTimeoutInMinutes":                   {Default: `480`},
		"SecondaryArtifacts":                       {Key: "ArtifactIdentifier"},
		"SecondaryArtifacts.*":                     {Default: plainArtifacts},
		"SecondaryArtifacts.*.Name":                {Chosen: true},
		"SecondarySourceVersions":                  {Key: "SourceIdentifier"},
		"SecondarySources":                         {Key: "SourceIdentifier"},
		"SecondarySources.*.Auth.Type":             {Default: `"OAUTH"`},
		"Source.Auth.Type":                         {Default: `"OAUTH"`},
		"TimeoutInMinutes":                         {Default: `60`},
		"Triggers.BuildType":                       {Default: `"BUILD"`},
		"Triggers.PullRequestBuildPolicy":          {Chosen: true}, // by whether the repository is public
		"Visibility":                               {Default: `"PRIVATE"`},
		"VpcConfig.SecurityGroupIds":               {Unordered: true},
		"VpcConfig.Subnets":                        {Unordered: true},
	},

	"EMR::Cluster": {
		"Applications":                          {Key: "Name"},
		"Applications.*.Name":                   {Caseless: true},
		"Applications.*.Version":                {Chosen: true},
		"EbsRootVolumeIops":                     {Chosen: true},
		"EbsRootVolumeSize":                     {Chosen: true},
		"EbsRootVolumeThroughput":               {Chosen: true},
		"Instances.KeepJobFlowAliveWhenNoSteps": {Default: `true`},
		"ManagedScalingPolicy.ComputeLimits.MaximumCoreCapacityUnits":     {Chosen: true},
		"ManagedScalingPolicy.ComputeLimits.MaximumOnDemandCapacityUnits": {Chosen: true},
		"OSReleaseLabel":       {Chosen: true},
		"RepoUpgradeOnBoot":    {Chosen: true},
		"ScaleDownBehavior":    {Chosen: true}, // by the release
		"StepConcurrencyLevel": {Default: `1`},
		"VisibleToAllUsers":    {Default: `true`},
	},

	"Glue::Table": {
		"CatalogId":                   {Chosen: true},
		"DatabaseName":                {Caseless: true},
		"Name":                        {Caseless: true},
		"TableInput.LastAccessTime":   {Moves: true},
		"TableInput.LastAnalyzedTime": {Moves: true},
		"TableInput.Name":             {Chosen: true, Caseless: true},
		// Query engines write these with each commit.
		"TableInput.Parameters.metadata_location":          {Moves: true},
		"TableInput.Parameters.previous_metadata_location": {Moves: true},
		"TableInput.Parameters.transient_lastDdlTime":      {Moves: true},
		"TableInput.PartitionKeys.*.Name":                  {Caseless: true},
		"TableInput.StorageDescriptor.Columns.*.Name":      {Caseless: true},
		"TableInput.StorageDescriptor.NumberOfBuckets":     {Default: `0`, Or: `-1`},
	},

	"RDS::DBProxyTargetGroup": {
		"ConnectionPoolConfigurationInfo.ConnectionBorrowTimeout": {Default: `120`},
		"ConnectionPoolConfigurationInfo.MaxConnectionsPercent":   {Default: `100`, Or: `10`}, // for SQL Server
		"TargetGroupName": {Default: `"default"`},
	},

	"ServiceDiscovery::PrivateDnsNamespace": {
		"Name":                             {Caseless: true},
		"Properties.DnsProperties.SOA.TTL": {Default: `15`},
	},
}

const (
	blank           = `""` // API Gateway drops an entry with this value
	noRequestLimits = `{"MaxReadRequestUnits": -1, "MaxWriteRequestUnits": -1}`
	plainArtifacts  = `{"NamespaceType": "NONE", "Packaging": "NONE", "BucketOwnerAccess": "NONE"}`
)

// withoutBraces is one form for a selection expression, in which ${a} is $a.
var withoutBraces = strings.NewReplacer("{", "", "}", "").Replace
