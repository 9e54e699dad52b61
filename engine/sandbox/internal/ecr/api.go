package ecr

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/stackrun/stackrun/engine/internal/partition"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

const (
	tokenLife = 12 * time.Hour
	pageSize  = 100
)

type object = map[string]any

type imageID struct {
	ImageDigest string `json:"imageDigest,omitempty"`
	ImageTag    string `json:"imageTag,omitempty"`
}

// call is a call to ECR's API, with the parameters of all its operations.
type call struct {
	*Service
	request    *wire.Request
	account    string
	repository *repository
	in         struct {
		RepositoryName, ResourceArn, ImageTagMutability, PolicyText string
		ImageManifest, ImageManifestMediaType, ImageTag, NextToken  string
		RepositoryNames                                             []string
		ImageIDs                                                    []imageID
		Tags                                                        []tag
		MaxResults                                                  int
		Force                                                       bool
	}
}

var onRegistry = map[string]func(*call) *wire.Response{
	"GetAuthorizationToken": (*call).authorize,
	"CreateRepository":      (*call).create,
	"DescribeRepositories":  (*call).describe,
}

var onRepository = map[string]func(*call) *wire.Response{
	"DeleteRepository":    (*call).delete,
	"ListTagsForResource": func(c *call) *wire.Response { return wire.Reply(object{"tags": c.repository.tags}) },
	"GetRepositoryPolicy": (*call).getPolicy,
	"SetRepositoryPolicy": func(c *call) *wire.Response { c.repository.policy = c.in.PolicyText; return c.getPolicy() },
	"PutImage":            (*call).putImage,
	"DescribeImages":      (*call).describeImages,
	"ListImages":          (*call).listImages,
	"BatchGetImage":       (*call).getImages,
	"BatchDeleteImage":    (*call).deleteImages,
}

// Serve answers a call to ECR's API in an account. It gives nil for an operation that it does not have.
func (s *Service) Serve(account string, r *wire.Request) *wire.Response {
	c := &call{Service: s, request: r, account: account}
	if err := json.Unmarshal(r.Payload, &c.in); err != nil {
		return c.fail("SerializationException", "%v", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if serve := onRegistry[r.Operation]; serve != nil {
		return serve(c)
	}
	serve := onRepository[r.Operation]
	if serve == nil {
		return nil
	}
	for at, repository := range s.repositories {
		if at == c.place(c.in.RepositoryName) || at == c.place(at.name) && at.arn() == c.in.ResourceArn {
			c.repository = repository
			return serve(c)
		}
	}
	return c.missing(cmp.Or(c.in.RepositoryName, c.in.ResourceArn))
}

func (c *call) place(name string) place { return place{c.account, c.request.Region, name} }

// host is the sandbox's, as the caller knows it. A call that has not crossed the network has it only in its URL.
func (c *call) host() string { return cmp.Or(c.request.Host, c.request.URL.Host) }

func (c *call) fail(code, format string, args ...any) *wire.Response {
	return c.request.Fail(http.StatusBadRequest, code, format, args...)
}

func (c *call) missing(name string) *wire.Response {
	return c.fail("RepositoryNotFoundException", "The repository with name '%s' does not exist in the registry with id '%s'", name, c.account)
}

func (p place) arn() string {
	name, _ := partition.Of(p.region)
	return fmt.Sprintf("arn:%s:ecr:%s:%s:repository/%s", name, p.region, p.account, p.name)
}

// authorize gives a token that says whose registry is meant, as all share the sandbox's address.
func (c *call) authorize() *wire.Response {
	password, grant := rand.Text(), Grant{c.account, c.request.Region, c.request.AccessKey, c.Now().Add(tokenLife)}
	if c.tokens == nil {
		c.tokens = map[string]Grant{}
	}
	c.tokens[password] = grant
	return wire.Reply(object{"authorizationData": []object{{
		"authorizationToken": base64.StdEncoding.EncodeToString([]byte("AWS:" + password)),
		"expiresAt":          grant.expires.Unix(), "proxyEndpoint": "http://" + c.host(),
	}}})
}

func (c *call) shown(r *repository) object {
	mutability := "MUTABLE"
	if r.immutable {
		mutability = "IMMUTABLE"
	}
	return object{
		"repositoryName": r.name, "repositoryArn": r.arn(), "repositoryUri": c.host() + "/" + r.name,
		"registryId": r.account, "createdAt": r.created.Unix(), "imageTagMutability": mutability,
	}
}

func (c *call) create() *wire.Response {
	at := c.place(c.in.RepositoryName)
	if c.repositories[at] != nil {
		return c.fail("RepositoryAlreadyExistsException", "The repository with name '%s' already exists", at.name)
	}
	if c.repositories == nil {
		c.repositories = map[place]*repository{}
	}
	c.repositories[at] = &repository{
		place: at, immutable: c.in.ImageTagMutability == "IMMUTABLE", created: c.Now(), tags: c.in.Tags,
		blobs: map[string]int64{}, uploads: map[string]*upload{},
	}
	return wire.Reply(object{"repository": c.shown(c.repositories[at])})
}

func (c *call) describe() *wire.Response {
	names := c.in.RepositoryNames
	for at := range c.repositories {
		if len(c.in.RepositoryNames) == 0 && at == c.place(at.name) {
			names = append(names, at.name)
		}
	}
	slices.Sort(names)
	var all []object
	for _, name := range names {
		r := c.repositories[c.place(name)]
		if r == nil {
			return c.missing(name)
		}
		all = append(all, c.shown(r))
	}
	return c.page("repositories", all)
}

// page answers with the part of a list that the call asks for.
func (c *call) page(field string, all []object) *wire.Response {
	start, _ := strconv.Atoi(c.in.NextToken)
	start = min(max(start, 0), len(all))
	end := min(start+cmp.Or(max(c.in.MaxResults, 0), pageSize), len(all))
	answer := object{field: append([]object{}, all[start:end]...)}
	if end < len(all) {
		answer["nextToken"] = strconv.Itoa(end)
	}
	return wire.Reply(answer)
}

func (c *call) delete() *wire.Response {
	if len(c.repository.images) > 0 && !c.in.Force {
		return c.fail("RepositoryNotEmptyException", "The repository with name '%s' still contains images", c.repository.name)
	}
	delete(c.repositories, c.repository.place)
	return wire.Reply(object{"repository": c.shown(c.repository)})
}

func (c *call) getPolicy() *wire.Response {
	if c.repository.policy == "" {
		return c.fail("RepositoryPolicyNotFoundException", "Repository policy does not exist for the repository '%s'", c.repository.name)
	}
	return wire.Reply(object{"repositoryName": c.repository.name, "registryId": c.account, "policyText": c.repository.policy})
}
