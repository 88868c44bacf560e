package corpus

import (
	"errors"
	"fmt"
)

// An InputError is a fault in the user's flags or files, as opposed to a failure of the job.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// IsInputError reports whether err is or wraps an InputError.
func IsInputError(err error) bool {
	_, is := errors.AsType[*InputError](err)
	return is
}

// BadInputf formats an InputError, which ends the command with exit code 2.
func BadInputf(format string, args ...any) error {
	return &InputError{fmt.Errorf(format, args...)}
}
