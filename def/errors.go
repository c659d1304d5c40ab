package def

import (
	"fmt"
	"strconv"
)

// ModelError is one model's failure. When several models fail, their errors
// are joined; interlace.ModelErrors lists them.
type ModelError struct {
	Model string
	// File is empty for a model from code, whose Line counts within its SQL.
	// Line is zero if it is not known.
	File string
	Line int
	Err  error
}

func (e *ModelError) Error() string {
	switch {
	case e.File != "" && e.Line > 0:
		return fmt.Sprintf("%s:%d: model %s: %v", e.File, e.Line, e.Model, e.Err)
	case e.File != "":
		return fmt.Sprintf("%s: model %s: %v", e.File, e.Model, e.Err)
	case e.Line > 0:
		return "model " + e.Model + ", line " + strconv.Itoa(e.Line) + ": " + e.Err.Error()
	}
	return "model " + e.Model + ": " + e.Err.Error()
}

func (e *ModelError) Unwrap() error { return e.Err }
