package rig

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// cdkStack is a stack as the CDK's CLI reads it.
type cdkStack struct {
	*assembly.Stack
	formation
	cdkEntry
	app        fs.FS
	assembly   *assembly.Assembly
	parameters map[string]string
}

// cdkEntry is what a manifest says of a stack.
type cdkEntry struct {
	folder         string
	artifact       cdkArtifact
	assetManifests []string
}

type cdkArtifact struct {
	Type, DisplayName string
	Dependencies      []string
	Properties        struct {
		TemplateFile, DirectoryName, File                                 string
		CloudFormationExecutionRoleArn, BootstrapStackVersionSsmParameter string
	}
}

// cdkEntries reads a manifest and those of its stages, by display path.
func cdkEntries(app fs.FS, folder string) map[string]cdkEntry {
	var manifest struct{ Artifacts map[string]cdkArtifact }
	Must(0, json.Unmarshal(Must(fs.ReadFile(app, path.Join(folder, "manifest.json"))), &manifest))
	entries := map[string]cdkEntry{}
	for id, a := range manifest.Artifacts {
		switch a.Type {
		case "cdk:cloud-assembly":
			maps.Copy(entries, cdkEntries(app, path.Join(folder, a.Properties.DirectoryName)))
		case "aws:cloudformation:stack":
			entry := cdkEntry{folder: folder, artifact: a}
			for _, other := range a.Dependencies {
				if needed := manifest.Artifacts[other]; needed.Type == "cdk:asset-manifest" {
					entry.assetManifests = append(entry.assetManifests, path.Join(folder, needed.Properties.File))
				}
			}
			entries[cmp.Or(a.DisplayName, id)] = entry
		}
	}
	return entries
}

// cdkStacks gives the stacks that have resources, each after those that it needs.
func (r *Rig) cdkStacks(app fs.FS, parameters []string) (stacks []*cdkStack) {
	opened, entries, seen := Must(assembly.OpenFS(app)), cdkEntries(app, "."), map[*assembly.Stack]bool{}
	var visit func([]*assembly.Stack)
	visit = func(some []*assembly.Stack) {
		for _, one := range some {
			if seen[one] {
				continue
			}
			seen[one] = true
			visit(one.Dependencies)
			session := r.In(cmp.Or(one.Account, r.Account)).Cloud.In(cmp.Or(one.Region, Region))
			s := &cdkStack{one, formationIn(r.T.Context(), session), entries[one.DisplayPath], app, opened, map[string]string{}}
			maps.Copy(s.parameters, one.Parameters)
			for _, pair := range parameters {
				name, text, _ := strings.Cut(pair, "=")
				s.parameters[name] = text
			}
			if resources, _ := s.document(s.templateFile())["Resources"].(value.Object); len(resources) > 0 {
				stacks = append(stacks, s)
			}
		}
	}
	visit(opened.Stacks)
	return stacks
}

func (s *cdkStack) templateFile() string {
	return path.Join(s.folder, s.artifact.Properties.TemplateFile)
}

func (s *cdkStack) document(file string) (o value.Object) {
	Must(0, value.Decode(Must(fs.ReadFile(s.app, file)), &o))
	return o
}

func (s *cdkStack) fill(text string) string {
	return strings.NewReplacer("${AWS::AccountId}", s.session.Account, "${AWS::Region}", s.session.Region, "${AWS::Partition}", s.session.Partition).Replace(text)
}

// publish bootstraps the stack's region and puts its files there, and gives the URL of its template.
// It passes over images, and over files that the assembly lacks.
func (s *cdkStack) publish() string {
	version := cmp.Or(s.artifact.Properties.BootstrapStackVersionSsmParameter, "/cdk-bootstrap/hnb659fds/version")
	Must(cloud.Client(s.session, ssm.NewFromConfig).PutParameter(s.ctx, &ssm.PutParameterInput{Name: &version, Value: new("99"), Type: "String", Overwrite: new(true)}))
	for _, name := range s.assetManifests {
		var manifest struct {
			Files map[string]struct {
				Source       struct{ Path, Packaging string }
				Destinations map[string]struct{ BucketName, ObjectKey string }
			}
		}
		Must(0, json.Unmarshal(Must(fs.ReadFile(s.app, name)), &manifest))
		for _, file := range manifest.Files {
			asset := assembly.FileAsset{Source: path.Join(path.Dir(name), file.Source.Path), Zip: file.Source.Packaging == "zip"}
			if s.assembly.CheckAsset(asset) != nil {
				continue
			}
			var data bytes.Buffer
			Must(0, s.assembly.WriteAsset(context.Background(), &data, asset))
			for _, to := range file.Destinations {
				s.upload(s.fill(to.BucketName), s.fill(to.ObjectKey), data.Bytes())
			}
		}
	}
	s.publishNested(s.templateFile())
	bucket, key := s.fill("cdk-hnb659fds-assets-${AWS::AccountId}-${AWS::Region}"), s.Name+".template.json"
	s.upload(bucket, key, Must(fs.ReadFile(s.app, s.templateFile())))
	return "https://s3." + s.session.Region + ".amazonaws.com/" + bucket + "/" + key
}

var objectURL = regexp.MustCompile(`^https://s3[^/]*/([^/]+)/(.+)$`)

// publishNested is for a test's app, which has no asset manifest: a nested template goes where its literal URL points.
func (s *cdkStack) publishNested(file string) {
	resources, _ := s.document(file)["Resources"].(value.Object)
	for _, row := range resources {
		location, _ := value.Get(row, "Properties", "TemplateURL").(string)
		source, _ := value.Get(row, "Metadata", "aws:asset:path").(string)
		if object := objectURL.FindStringSubmatch(location); object != nil && source != "" {
			s.upload(object[1], object[2], Must(fs.ReadFile(s.app, path.Join(s.folder, source))))
			s.publishNested(path.Join(s.folder, source))
		}
	}
}

func (s *cdkStack) upload(bucket, key string, data []byte) {
	client := s.session.S3()
	if _, err := client.HeadBucket(s.ctx, &s3.HeadBucketInput{Bucket: &bucket}); err != nil {
		Must(client.CreateBucket(s.ctx, &s3.CreateBucketInput{Bucket: &bucket}))
	}
	Must(client.PutObject(s.ctx, &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(data)}))
}
