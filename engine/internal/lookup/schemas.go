package lookup

import (
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
)

// SchemaLife is how long a process keeps what the registry has said of one of AWS's own types.
const SchemaLife = 10 * time.Minute

// Schemas keeps the registry's answers from one World to the next. It is safe for concurrent use.
type Schemas struct {
	// Now is the clock by which an answer ages.
	Now     func() time.Time
	answers sync.Map // by region and type
}

type schemaAnswer struct {
	schema []byte
	err    error
	at     time.Time
}

// get asks unless it has a recent answer. Of the errors it keeps only a denial. A nil Schemas always asks.
func (s *Schemas) get(region, name string, ask func() ([]byte, error)) ([]byte, error) {
	if s == nil {
		return ask()
	}
	key, now := region+" "+name, s.Now()
	kept, _ := s.answers.Load(key)
	if answer, found := kept.(schemaAnswer); found && now.Sub(answer.at) < SchemaLife {
		return answer.schema, answer.err
	}
	schema, err := ask()
	if err == nil || cloud.Classify(err) == cloud.Denied {
		s.answers.Store(key, schemaAnswer{schema, err, now})
	}
	return schema, err
}
