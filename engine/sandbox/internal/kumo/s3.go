package kumo

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// bucketSettings are given back as they were put. One that was not put is an error with
// this code, or this document.
var bucketSettings = map[string]string{
	"accelerate":          "<AccelerateConfiguration/>",
	"acl":                 "<AccessControlPolicy/>",
	"analytics":           "NoSuchConfiguration",
	"cors":                "NoSuchCORSConfiguration",
	"encryption":          "<ServerSideEncryptionConfiguration><Rule><ApplyServerSideEncryptionByDefault><SSEAlgorithm>AES256</SSEAlgorithm></ApplyServerSideEncryptionByDefault></Rule></ServerSideEncryptionConfiguration>",
	"intelligent-tiering": "NoSuchConfiguration",
	"inventory":           "NoSuchConfiguration",
	"lifecycle":           "NoSuchLifecycleConfiguration",
	"location":            "<LocationConstraint/>",
	"logging":             "<BucketLoggingStatus/>",
	"metrics":             "NoSuchConfiguration",
	"notification":        "<NotificationConfiguration/>",
	"ownershipControls":   "OwnershipControlsNotFoundError",
	"policy":              "NoSuchBucketPolicy",
	"publicAccessBlock":   "NoSuchPublicAccessBlockConfiguration",
	"replication":         "ReplicationConfigurationNotFoundError",
	"requestPayment":      "<RequestPaymentConfiguration><Payer>BucketOwner</Payer></RequestPaymentConfiguration>",
	"website":             "NoSuchWebsiteConfiguration",
}

const transitionHeader = "X-Amz-Transition-Default-Minimum-Object-Size"

func (c *Cloud) s3(r *wire.Request) *wire.Response {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	sub := r.Subresource()
	_, remembered := bucketSettings[sub]
	switch {
	case r.Protocol != wire.REST:
		return unsupported(r)
	case key != "":
		return c.object(r)
	case remembered:
		return c.bucketSetting(r, bucket, sub)
	case !slices.Contains([]string{"", "delete", "object-lock", "tagging", "uploads", "versioning", "versions"}, sub):
		return unsupported(r) // kumo would take it for the bucket itself
	case sub == "" && r.Method != http.MethodGet && r.Method != http.MethodPost:
		return c.bucket(r, bucket)
	}
	return c.listing(r)
}

func (c *Cloud) bucket(r *wire.Request, name string) *wire.Response {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.raw(r)
	if !answer.OK() {
		return answer
	}
	if r.Method != http.MethodHead {
		delete(c.memory, "s3 "+name)
	}
	settings := c.keep("s3 " + name).settings
	if region := (&wire.Response{Body: r.Payload}).Element("LocationConstraint"); region != "" {
		settings["location "] = doc{"body": wire.Tags("LocationConstraint", region), "region": region}
	}
	if r.Method == http.MethodPut {
		secure(settings, r)
	}
	answer.Header.Set("X-Amz-Bucket-Region", cmp.Or(text(settings["location "]["region"]), wire.Region))
	return answer
}

// secure gives a new bucket what S3 does: no public access, and unless told otherwise no access lists.
func secure(settings map[string]doc, create *wire.Request) {
	block := wire.Tags("BlockPublicAcls", "true", "IgnorePublicAcls", "true", "BlockPublicPolicy", "true", "RestrictPublicBuckets", "true")
	owner := wire.Tags("ObjectOwnership", cmp.Or(create.Header.Get("X-Amz-Object-Ownership"), "BucketOwnerEnforced"))
	settings["publicAccessBlock "] = doc{"body": wire.Nest("PublicAccessBlockConfiguration", block)}
	settings["ownershipControls "] = doc{"body": wire.Nest("OwnershipControls", wire.Nest("Rule", owner))}
}

// cannedGrants has what each canned access list grants to groups.
var cannedGrants = map[string][][2]string{
	"public-read":        {{"global/AllUsers", "READ"}},
	"public-read-write":  {{"global/AllUsers", "READ"}, {"global/AllUsers", "WRITE"}},
	"authenticated-read": {{"global/AuthenticatedUsers", "READ"}},
	"log-delivery-write": {{"s3/LogDelivery", "WRITE"}, {"s3/LogDelivery", "READ_ACP"}},
}

func accessList(canned string) string {
	var grants string
	for _, g := range cannedGrants[canned] {
		grantee := wire.Nest("Grantee", wire.Tags("URI", "http://acs.amazonaws.com/groups/"+g[0]))
		grants += wire.Nest("Grant", grantee+wire.Tags("Permission", g[1]))
	}
	return wire.Nest("AccessControlPolicy", wire.Nest("AccessControlList", grants))
}

func (c *Cloud) bucketSetting(r *wire.Request, bucket, sub string) *wire.Response {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.raw(r.At(http.MethodHead, "/"+bucket)).OK() {
		return r.Fail(http.StatusNotFound, "NoSuchBucket", "The specified bucket does not exist")
	}
	if sub == "encryption" && r.Mutating() { // it is the default for objects
		if answer := c.raw(r); !answer.OK() {
			return answer
		}
	}
	settings, slot, absent := c.keep("s3 "+bucket).settings, sub+" "+r.URL.Query().Get("id"), bucketSettings[sub]
	switch {
	case r.Method == http.MethodPut && sub == "acl" && len(r.Payload) == 0:
		settings[slot] = doc{"body": accessList(r.Header.Get("X-Amz-Acl"))}
	case r.Method == http.MethodPut:
		settings[slot] = doc{"body": string(r.Payload), "transition": r.Header.Get(transitionHeader)}
	case r.Method == http.MethodDelete:
		delete(settings, slot)
	case absent == "NoSuchConfiguration" && !r.URL.Query().Has("id"):
		var all string
		for _, setting := range inOrder(settings, slot) {
			all += text(setting["body"])
		}
		return wire.XML(wire.Nest("ListResult", all))
	case text(settings[slot]["body"]) != "":
		answer := wire.XML(text(settings[slot]["body"]))
		if transition := text(settings[slot]["transition"]); transition != "" {
			answer.Header.Set(transitionHeader, transition)
		}
		return answer
	case strings.HasPrefix(absent, "<"):
		return wire.XML(absent)
	default:
		return r.Fail(http.StatusNotFound, absent, "The bucket has no %s configuration", sub)
	}
	return wire.XML("")
}

// kumo cleans paths, which would merge "a/", "a//" and "a". A character from Unicode's
// private area shields each such segment of a key.
const shield = "\ue000"

var bareSegment = regexp.MustCompile(`^\.{0,2}$`)

func shielded(key string) string {
	segments := strings.Split(key, "/")
	for i, segment := range segments {
		if bareSegment.MatchString(segment) {
			segments[i] += shield
		}
	}
	return strings.Join(segments, "/")
}

func (c *Cloud) object(r *wire.Request) *wire.Response {
	r = r.Copy()
	r.URL.Path, r.URL.RawPath = "/"+shielded(r.URL.Path[1:]), ""
	if r.Method == http.MethodHead { // kumo's HEAD ignores versions and delete markers
		r.Method = http.MethodGet
		answer := c.raw(r)
		answer.Body = nil
		return answer
	}
	if etag := r.Header.Get("If-Match"); r.Method == http.MethodDelete && etag != "" {
		c.objects.Lock()
		defer c.objects.Unlock()
		current := c.raw(r.At(http.MethodGet, r.URL.Path))
		if !current.OK() {
			return current
		}
		if etag != "*" && strings.Trim(etag, `"`) != strings.Trim(current.Header.Get("Etag"), `"`) {
			return r.Fail(http.StatusPreconditionFailed, "PreconditionFailed", "At least one of the pre-conditions you specified did not hold")
		}
		return c.raw(r)
	}
	c.objects.RLock()
	defer c.objects.RUnlock()
	answer := c.raw(r)
	if answer.OK() && r.Header.Get("X-Amz-Copy-Source") != "" && !r.URL.Query().Has("uploadId") { // kumo omits the copy's version
		answer.Header["X-Amz-Version-Id"] = c.raw(r.At(http.MethodGet, r.URL.Path)).Header["X-Amz-Version-Id"]
	}
	return answer
}
