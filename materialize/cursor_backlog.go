package materialize

import (
	"maps"
	"strconv"
	"strings"
)

// What a [Cursor] remembers is work that the table's greatest value does not
// show. It lets a build skip rows only if they would otherwise be added twice.
const (
	statePrefix = "cursor_"
	// stateResume holds where an unfinished window goes on.
	stateResume = statePrefix + "resume"
	// stateRedo is set if the rest of that window may hold old rows, which an Append must replace.
	stateRedo = statePrefix + "redo"
)

// recall reads where an earlier build stopped.
func (w *cursorWrite) recall() (err error) {
	s := w.b.State
	if was := s[stateWindowColumn]; was != "" && !sameName(was, w.Column) {
		maps.DeleteFunc(s, func(key, _ string) bool { return strings.HasPrefix(key, statePrefix) })
	}
	w.resume, w.resumes, err = s.integer(w.resumeKey())
	w.redo = w.resumes && w.resumeKey() == stateResume && s[stateRedo] != ""
	return err
}

// resumeKey is where this build notes its progress, or "" if it does not. What
// was asked for is written whole each time, since its inputs may have changed,
// and is never left for a plain build to finish.
func (w *cursorWrite) resumeKey() string {
	switch {
	case w.appends() && w.b.Restate:
		return ""
	case w.asked.start == everything.start:
		return stateResume
	case w.appends() && !w.replays():
		return stateResume + "_from_" + strconv.FormatInt(w.asked.start, 10)
	}
	return ""
}

// remember notes that done is written, and that what is left of the window starts at next.
func (w *cursorWrite) remember(done reach, next int64, finished bool) error {
	if done.empty() {
		return nil
	}
	s, key := w.b.State, w.resumeKey()
	// An earlier build's window may go on beyond an end that was asked for.
	open := !finished || w.resumes && key == stateResume && w.asked.end != everything.end
	if delete(s, key); open && key != "" {
		s[key] = strconv.FormatInt(next, 10)
	}
	if key == stateResume {
		if delete(s, stateRedo); open && !w.onlyAdds() {
			s[stateRedo] = "true"
		}
		return nil
	}
	// A plain Append would double what this build has written beyond its place.
	resume, ok, err := s.integer(stateResume)
	if ok && w.appends() && s[stateRedo] == "" && resume < done.end {
		delete(s, stateResume)
	}
	return err
}
