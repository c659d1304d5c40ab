package state

import (
	"maps"
	"strconv"
	"strings"
)

// Versions maps each input of a build to the version that was read. The empty
// version is unknown, and equals no other.
type Versions map[string]string

// Known reports whether every input has a version.
func (v Versions) Known() bool {
	for _, version := range v {
		if version == "" {
			return false
		}
	}
	return true
}

// The keys of Versions are part of the stored format.
const (
	modelInput = "model:"
	// FileInput and ProbeInput start the keys of a path and of a model's probe.
	FileInput  = "file:"
	ProbeInput = "probe:"
	// GatheredInput stands for a model of every namespace.
	GatheredInput = "namespaces"
	// OutsideInput stands for all that has no version.
	OutsideInput = "outside"
)

// ModelInput returns the key under which a model's table is recorded as an input.
func ModelInput(key string) string { return modelInput + key }

// InputModel is the reverse of ModelInput. It returns false for other inputs.
func InputModel(input string) (key string, ok bool) { return strings.CutPrefix(input, modelInput) }

// FileVersion joins a hash of files' names, sizes and times with one of their contents.
func FileVersion(stamp, content string) string { return stamp + "+" + content }

// SameVersion reports whether an input has not changed since it was recorded.
// Format 1 may hold a file's stamp alone, which counts for as long as it matches.
func SameVersion(recorded, now string) bool {
	return recorded == now || strings.HasPrefix(now, FileVersion(recorded, ""))
}

// Match reports whether no input is known to differ from v, which was recorded.
// What was built from v is current only if the inputs are all Known as well.
func (v Versions) Match(now Versions) bool { return v != nil && maps.EqualFunc(v, now, SameVersion) }

// LastRead returns the latest inputs for which t is known to be right: those
// that e, which may be nil, has confirmed, or else those that its last write
// read. It is nil if that write did not finish.
func (t *Table) LastRead(e *Entry) Versions {
	if t.Reads != nil && e != nil && e.Table == t.ID && e.Confirmed != nil && e.ConfirmedAt == t.Version {
		return e.Confirmed
	}
	return t.Reads
}

// Matches reports whether t is right for the inputs, as far as their versions tell.
func (t *Table) Matches(e *Entry, inputs Versions) bool {
	return t.LastRead(e).Match(inputs) || t.Reads != nil && maps.Equal(t.Reads, inputs)
}

// NextVersion returns a version that follows prev. It counts the writes, and
// ends at random so that the versions of two forks differ.
func NextVersion(prev string) string { return strconv.FormatInt(Seq(prev)+1, 10) + "." + NewID() }

// Seq returns how many writes a version counts, or zero for no version.
func Seq(version string) int64 {
	count, _, _ := strings.Cut(version, ".")
	if n, err := strconv.ParseInt(count, 10, 64); err == nil {
		return n
	}
	return 0
}
