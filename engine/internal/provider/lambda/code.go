package lambda

import (
	"archive/zip"
	"bytes"
	"embed"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// code is a function's Code, in which ZipFile is source text and not an archive.
type code struct {
	types.FunctionCode
	ZipFile *string
}

//go:embed inline
var responders embed.FS

// inlineRuntimes says what CloudFormation calls inline source, and which module it puts
// beside it for answering custom resource requests.
var inlineRuntimes = []struct{ prefix, extension, responder string }{
	{"nodejs", ".js", "cfn-response"},
	{"python", ".py", "cfnresponse"},
}

func (c code) forAPI(runtime types.Runtime) (*types.FunctionCode, error) {
	if c.isOthers() {
		return nil, resource.Invalid("the function's code was uploaded by hand, and stackrun has no copy of it")
	}
	if c.ZipFile == nil {
		return &c.FunctionCode, nil
	}
	for _, r := range inlineRuntimes {
		if !strings.HasPrefix(string(runtime), r.prefix) {
			continue
		}
		files := map[string][]byte{"index" + r.extension: []byte(*c.ZipFile)}
		var err error
		if strings.Contains(*c.ZipFile, r.responder) {
			name := r.responder + r.extension
			if files[name], err = responders.ReadFile("inline/" + name); err != nil {
				return nil, err
			}
			if r.prefix == "nodejs" { // require finds a bare name only here
				files["node_modules/"+name] = files[name]
			}
		}
		c.FunctionCode.ZipFile, err = archive(files)
		return &c.FunctionCode, err
	}
	return nil, resource.Invalid("Code.ZipFile needs a Node.js or Python runtime, not %q", runtime)
}

// archive gives the same bytes for the same files, so that the code's hash is stable.
func archive(files map[string][]byte) ([]byte, error) {
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for _, name := range value.Keys(files) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(0o644)
		f, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := f.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return buf.Bytes(), err
}
