package apigateway

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// methodSetting is a stage's settings for one method, or for all.
type methodSetting struct {
	ResourcePath                                                         string
	HTTPMethod                                                           string `cfn:"HttpMethod"`
	CacheDataEncrypted, CachingEnabled, DataTraceEnabled, MetricsEnabled *bool
	CacheTTLInSeconds                                                    *int32 `cfn:"CacheTtlInSeconds"`
	LoggingLevel                                                         *string
	ThrottlingBurstLimit                                                 *int32
	ThrottlingRateLimit                                                  *float64
}

// A throttle of 0 refuses every request; -1 leaves only the account's.
var settingFields = map[string]field{
	"CacheDataEncrypted":   {"/caching/dataEncrypted", "false"},
	"CacheTtlInSeconds":    {"/caching/ttlInSeconds", "300"},
	"CachingEnabled":       {"/caching/enabled", "false"},
	"DataTraceEnabled":     {"/logging/dataTrace", "false"},
	"LoggingLevel":         {"/logging/loglevel", "OFF"},
	"MetricsEnabled":       {"/metrics/enabled", "false"},
	"ThrottlingBurstLimit": {"/throttling/burstLimit", "-1"},
	"ThrottlingRateLimit":  {"/throttling/rateLimit", "-1"},
}

// key is the setting's name in the stage. A template has its path escaped already, except
// for the root's.
func (s methodSetting) key() string {
	return cmp.Or(strings.TrimPrefix(cmp.Or(s.ResourcePath, "/*"), "/"), escape("/")) + "/" + cmp.Or(s.HTTPMethod, "*")
}

// plainKey is one form for a key, which API Gateway gives with its path escaped or not.
func plainKey(key string) string { return strings.TrimLeft(strings.ReplaceAll(key, "~1", "/"), "/") }

func byKey(settings []methodSetting) map[string]methodSetting {
	keyed := map[string]methodSetting{}
	for _, s := range settings {
		keyed[s.key()] = s
	}
	return keyed
}

// patchSettings reads the stage only to remove a setting, which is refused once it is gone.
func patchSettings(ctx context.Context, c *kit.Call[stage]) (p patch, err error) {
	old, desired := byKey(c.Old.MethodSettings), byKey(c.New.MethodSettings)
	var live *apigateway.GetStageOutput
	for _, key := range value.Keys(old, desired) {
		if s, kept := desired[key]; kept {
			p = append(p, scalars(c, "/"+key, settingFields, old[key], s)...)
			continue
		}
		if live == nil {
			if live, err = getStage(ctx, c, c.ID); err != nil {
				return nil, err
			}
		}
		if _, held := live.MethodSettings[key]; held {
			p.put(types.OpRemove, "/"+key, nil)
		}
	}
	return p, nil
}

// liveSettings spells each path as the template does.
func liveSettings(live map[string]types.MethodSetting, declared []methodSetting) []methodSetting {
	var all []methodSetting
	spelling := map[string]methodSetting{}
	for _, s := range declared {
		spelling[plainKey(s.key())] = s
	}
	for _, key := range value.Keys(live) {
		s, named := spelling[plainKey(key)]
		if !named {
			dir, verb := path.Split(key)
			s = methodSetting{ResourcePath: "/" + strings.TrimSuffix(dir, "/"), HTTPMethod: verb}
		}
		l := live[key]
		all = append(all, methodSetting{
			s.ResourcePath, s.HTTPMethod, &l.CacheDataEncrypted, &l.CachingEnabled, &l.DataTraceEnabled, &l.MetricsEnabled,
			&l.CacheTtlInSeconds, l.LoggingLevel, &l.ThrottlingBurstLimit, &l.ThrottlingRateLimit,
		})
	}
	return all
}
