package jsonfile

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

// Read is Clean for a file on disk. The error for an absent file matches fs.ErrNotExist.
func Read(file string) (json.RawMessage, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, unreadable{fault.New(fault.UnreadableFile, "Check the file's name, and that you may read it.", "%v", err), err}
	}
	return Clean(file, data)
}

type unreadable struct{ problem, cause error }

func (u unreadable) Error() string        { return u.problem.Error() }
func (u unreadable) Unwrap() error        { return u.problem }
func (u unreadable) Is(target error) bool { return errors.Is(u.cause, target) }
