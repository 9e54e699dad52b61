package kumo

import (
	"net/http"
	"sync"
	"unsafe"

	_ "github.com/sivchari/kumo" // the symbols below

	"github.com/stackrun/stackrun/engine/sandbox/internal/kumo/cleanenv"
)

// kumo exports only a listening server over one set of services per process. Linking to its
// constructors gives each sandbox and region its own state, leaves out the services that we
// do not use, and opens no second port. The test in links/ names any that an upgrade breaks.

var building sync.Mutex

// newInstance builds an empty kumo with the given services.
func newInstance(services ...func()) http.Handler {
	building.Lock()
	defer building.Unlock()
	cleanenv.Clean()
	registry = newRegistry()
	for _, register := range services {
		register()
	}
	return handler()
}

var (
	globalServices   = []func(){addIAM, addRoute53, addS3}
	regionalServices = []func(){
		addCloudWatch, addDynamoDB, addEC2, addECR, addEventBridge,
		addKMS, addLambda, addLogs, addSecretsManager, addSNS, addSQS, addSSM,
	}
)

//go:linkname registry github.com/sivchari/kumo/internal/service.globalRegistry
var registry unsafe.Pointer

//go:linkname newRegistry github.com/sivchari/kumo/internal/service.NewRegistry
func newRegistry() unsafe.Pointer

//go:linkname handler github.com/sivchari/kumo.handler
func handler() http.Handler

//go:linkname addCloudWatch github.com/sivchari/kumo/internal/service/cloudwatch.init.0
func addCloudWatch()

//go:linkname addDynamoDB github.com/sivchari/kumo/internal/service/dynamodb.init.0
func addDynamoDB()

//go:linkname addEC2 github.com/sivchari/kumo/internal/service/ec2.init.0
func addEC2()

//go:linkname addECR github.com/sivchari/kumo/internal/service/ecr.init.0
func addECR()

//go:linkname addEventBridge github.com/sivchari/kumo/internal/service/eventbridge.init.0
func addEventBridge()

//go:linkname addIAM github.com/sivchari/kumo/internal/service/iam.init.0
func addIAM()

//go:linkname addKMS github.com/sivchari/kumo/internal/service/kms.init.0
func addKMS()

//go:linkname addLambda github.com/sivchari/kumo/internal/service/lambda.init.0
func addLambda()

//go:linkname addLogs github.com/sivchari/kumo/internal/service/cloudwatchlogs.init.0
func addLogs()

//go:linkname addRoute53 github.com/sivchari/kumo/internal/service/route53.init.0
func addRoute53()

//go:linkname addS3 github.com/sivchari/kumo/internal/service/s3.init.0
func addS3()

//go:linkname addSecretsManager github.com/sivchari/kumo/internal/service/secretsmanager.init.0
func addSecretsManager()

//go:linkname addSNS github.com/sivchari/kumo/internal/service/sns.init.0
func addSNS()

//go:linkname addSQS github.com/sivchari/kumo/internal/service/sqs.init.0
func addSQS()

//go:linkname addSSM github.com/sivchari/kumo/internal/service/ssm.init.0
func addSSM()
