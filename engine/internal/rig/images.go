package rig

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing/fstest"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// CDKRepository is the CDK's repository, as an asset manifest and Fn::Sub name it.
const CDKRepository = "cdk-hnb659fds-container-assets-${AWS::AccountId}-${AWS::Region}"

// The media types of an OCI image's parts.
const (
	IndexType    = "application/vnd.oci.image.index.v1+json"
	ManifestType = "application/vnd.oci.image.manifest.v1+json"
	ConfigType   = "application/vnd.oci.image.config.v1+json"
	LayerType    = "application/vnd.oci.image.layer.v1.tar"
)

// ImageURI is how a template names an image in the CDK's repository.
func ImageURI(tag string) string {
	return `{"Fn::Sub": "${AWS::AccountId}.dkr.ecr.${AWS::Region}.${AWS::URLSuffix}/` + CDKRepository + `:` + tag + `"}`
}

// Layout is an OCI image layout.
type Layout fstest.MapFS

// Add stores a blob, and gives its descriptor.
func (l Layout) Add(mediaType, content string) value.Object {
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	l["blobs/sha256/"+sum] = &fstest.MapFile{Data: []byte(content)}
	return value.Object{"mediaType": mediaType, "digest": "sha256:" + sum, "size": len(content)}
}

// Manifest stores the manifest of an image with these layers, and gives its descriptor.
func (l Layout) Manifest(layers ...value.Object) value.Object {
	var digests []any
	for _, layer := range layers {
		digests = append(digests, layer["digest"])
	}
	config := value.Object{"architecture": "amd64", "os": "linux", "rootfs": value.Object{"type": "layers", "diff_ids": digests}}
	return l.Add(ManifestType, value.JSON(value.Object{
		"schemaVersion": 2, "mediaType": ManifestType, "config": l.Add(ConfigType, value.JSON(config)), "layers": layers,
	}))
}

// Index is the text of an index of manifests.
func Index(manifests ...value.Object) string {
	return value.JSON(value.Object{"schemaVersion": 2, "mediaType": IndexType, "manifests": manifests})
}

// Of makes a manifest the layout's one entry.
func (l Layout) Of(manifest value.Object) Layout {
	l["oci-layout"] = &fstest.MapFile{Data: []byte(`{"imageLayoutVersion": "1.0.0"}`)}
	l["index.json"] = &fstest.MapFile{Data: []byte(Index(manifest))}
	return l
}

// Image is the layout of an image whose layers are these texts.
func Image(contents ...string) Layout {
	l := Layout{}
	var layers []value.Object
	for _, content := range contents {
		layers = append(layers, l.Add(LayerType, content))
	}
	return l.Of(l.Manifest(layers...))
}

// WithImage is a copy of an app in which a stack has an image asset, whose id is its tag. The app carries the layout,
// unless that is nil.
func WithImage(app fstest.MapFS, stack, repository, tag string, layout Layout) fstest.MapFS {
	app, name := maps.Clone(app), "image."+tag
	app[name+".json"] = &fstest.MapFile{Data: []byte(value.JSON(value.Object{"dockerImages": value.Object{tag: value.Object{
		"source":       value.Object{"directory": name},
		"destinations": value.Object{"here": value.Object{"repositoryName": repository, "imageTag": tag}},
	}}}))}
	app[name+"/Dockerfile"] = &fstest.MapFile{Data: []byte("FROM scratch\n")}
	Edit(app, "manifest.json", func(manifest value.Object) {
		artifacts := manifest["artifacts"].(value.Object)
		artifacts[name] = value.Object{"type": "cdk:asset-manifest", "properties": value.Object{"file": name + ".json"}}
		owner := artifacts[stack].(value.Object)
		needs, _ := owner["dependencies"].([]any)
		owner["dependencies"] = append(needs, name)
	})
	for path, file := range layout {
		app["stackrun.built/"+name+"/"+path] = file
	}
	return app
}

// ECR is the test's own client.
func (r *Rig) ECR() *ecr.Client { return cloud.Client(r.Cloud, ecr.NewFromConfig) }

// Layers gives the contents of the layers that ECR has under a tag or a digest, joined by spaces. It is empty if there is no such image.
func (r *Rig) Layers(repository, reference string) string {
	id := types.ImageIdentifier{ImageTag: &reference}
	if strings.HasPrefix(reference, "sha256:") {
		id = types.ImageIdentifier{ImageDigest: &reference}
	}
	out, err := r.ECR().BatchGetImage(r.T.Context(), &ecr.BatchGetImageInput{RepositoryName: &repository, ImageIds: []types.ImageIdentifier{id}})
	if Must(0, cloud.IgnoreMissing(err)); err != nil || len(out.Images) == 0 {
		return ""
	}
	var manifest struct{ Manifests, Layers []struct{ Digest string } }
	Must(0, value.Decode([]byte(*out.Images[0].ImageManifest), &manifest))
	var all []string
	for _, child := range manifest.Manifests {
		all = append(all, r.Layers(repository, child.Digest))
	}
	for _, layer := range manifest.Layers {
		all = append(all, r.blob(repository, layer.Digest))
	}
	return strings.Join(all, " ")
}

func (r *Rig) blob(repository, digest string) string {
	access := Must(r.ECR().GetAuthorizationToken(r.T.Context(), &ecr.GetAuthorizationTokenInput{})).AuthorizationData[0]
	request := Must(http.NewRequestWithContext(r.T.Context(), http.MethodGet, *access.ProxyEndpoint+"/v2/"+repository+"/blobs/"+digest, nil))
	request.Header.Set("Authorization", "Basic "+*access.AuthorizationToken)
	response := Must(r.Cloud.Config.HTTPClient.Do(request))
	defer response.Body.Close() //nolint:errcheck // it is only read
	return string(Must(io.ReadAll(response.Body)))
}
