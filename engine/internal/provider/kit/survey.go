package kit

import (
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Survey gathers what the further calls of an audit read find. The zero value is ready.
type Survey struct {
	members []resource.Member
	unread  []string
	err     error
}

// Read makes the calls for one property, or for one type of members. What AWS does not find is not there. What it
// refuses to show is noted as unread, so that the rest is still compared. An error that may pass ends the survey.
func (s *Survey) Read(name string, read func() error) {
	if s.err != nil {
		return
	}
	err := cloud.IgnoreMissing(read())
	switch class := cloud.Classify(err); {
	case err == nil:
	case class == cloud.Transient || class == cloud.Ambiguous:
		s.err = err
	default:
		s.Unread(name)
	}
}

// Unread notes properties that cannot be seen.
func (s *Survey) Unread(names ...string) { s.unread = append(s.unread, names...) }

// Found notes a member, whose properties are a struct as for Unbind.
func (s *Survey) Found(typ, id string, props any) {
	s.members = append(s.members, resource.Member{Type: typ, ID: id, Properties: Unbind(props)})
}

// Onto is Read's answer with all that was gathered.
func (s *Survey) Onto(result resource.Result) (resource.Result, error) {
	result.Members, result.Unread = s.members, s.unread
	return result, s.err
}
