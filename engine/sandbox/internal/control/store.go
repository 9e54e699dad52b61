package control

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// record is a resource. Its ID is the one that an SDK provider knows it by.
type record struct {
	catalog.Instance
	identifier  string
	incarnation string // empty if the resource is a provider's
}

// Store holds the resources. Its lock is never held during a call to the backend, which
// may ask it questions.
type Store struct {
	mu      sync.Mutex
	shelves map[shelf]map[string]record
	serials map[string]int
}

type shelf struct{ region, typ string }

func shelfOf(region, typ string) shelf {
	for _, global := range []string{"AWS::IAM::", "AWS::Route53::", "AWS::CloudFront::"} {
		if strings.HasPrefix(typ, global) {
			region = ""
		}
	}
	return shelf{region, typ}
}

func (s *Store) get(at shelf, identifier string) (record, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, ok := s.shelves[at][identifier]
	return r, ok
}

func (s *Store) all(at shelf) []record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.shelves[at]))
}

func (s *Store) put(at shelf, r record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shelves == nil {
		s.shelves = map[shelf]map[string]record{}
	}
	if s.shelves[at] == nil {
		s.shelves[at] = map[string]record{}
	}
	s.shelves[at][r.identifier] = r
}

func (s *Store) drop(at shelf, identifier string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.shelves[at], identifier)
}

// next numbers versions and revisions. As on AWS, a number is never given twice.
func (s *Store) next(series string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.serials == nil {
		s.serials = map[string]int{}
	}
	s.serials[series]++
	return s.serials[series]
}

// Lookup finds a resource that is only a model. The result differs for each creation.
func (s *Store) Lookup(region, typ, identifier string) (incarnation string, found bool) {
	r, _ := s.get(shelfOf(region, typ), identifier)
	return r.incarnation, r.incarnation != ""
}

// Models is Lookup for all of a type, by identifier.
func (s *Store) Models(region, typ string) map[string]string {
	incarnations := map[string]string{}
	for _, r := range s.all(shelfOf(region, typ)) {
		if r.incarnation != "" {
			incarnations[r.identifier] = r.incarnation
		}
	}
	return incarnations
}

// Declared gives the properties of a type's models, in order of their identifiers.
func (s *Store) Declared(region, typ string) []value.Object {
	records := s.all(shelfOf(region, typ))
	slices.SortFunc(records, func(a, b record) int { return strings.Compare(a.identifier, b.identifier) })
	var all []value.Object
	for _, r := range records {
		if r.incarnation != "" {
			all = append(all, r.Properties)
		}
	}
	return all
}

// Cascade drops a service's models whose property holds a deleted parent's name, URL or ARN.
func (s *Store) Cascade(region, service, property, parent string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for at, records := range s.shelves {
		if at.region == region && strings.HasPrefix(at.typ, "AWS::"+service+"::") {
			maps.DeleteFunc(records, func(_ string, r record) bool {
				named, _ := value.Text(r.Properties[property])
				return r.incarnation != "" && (named == parent || strings.HasPrefix(named, "http") && strings.HasSuffix(named, "/"+parent) ||
					strings.HasPrefix(named, "arn:") && strings.Contains(named+":", ":"+parent+":"))
			})
		}
	}
}
