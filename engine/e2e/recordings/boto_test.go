package recordings

import (
	"bufio"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// boto is a Python process that makes calls with boto3, whose shapes the recordings have.
type boto struct {
	requests *json.Encoder
	answers  *bufio.Reader
}

type answer struct {
	Result   value.Object
	Error    string
	Response value.Object // of an error
}

// startBoto uses the Python that moto is installed in.
func startBoto(t *testing.T) *boto {
	tools := cmp.Or(os.Getenv("STACKRUN_TOOLS"), filepath.Join("..", "..", "..", ".tools"))
	python := exec.CommandContext(t.Context(), filepath.Join(tools, "moto", "bin", "python"), filepath.Join("testdata", "call.py"))
	python.Env = []string{"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull}
	python.Stderr = os.Stderr
	b := &boto{json.NewEncoder(rig.Must(python.StdinPipe())), bufio.NewReader(rig.Must(python.StdoutPipe()))}
	if err := python.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = python.Wait() }) // the test's context has ended it
	return b
}

func (b *boto) call(endpoint, service, action string, input any) (a answer) {
	rig.Must(0, b.requests.Encode(value.Object{"endpoint": endpoint, "service": service, "action": action, "input": input}))
	rig.Must(0, value.Decode(rig.Must(b.answers.ReadBytes('\n')), &a))
	return a
}
