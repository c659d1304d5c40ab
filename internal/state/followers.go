package state

import (
	"maps"
	"slices"
	"unique"
)

// Following is what a scope's records say about change logs. It is worked out once for
// each version of the scope, so that a refresh need not go through every tenant's records.
type Following struct {
	Followers []Follower
	// Pushers are the entries whose changes are pushed, and Logged the tables that have a log.
	Pushers []*Entry
	Logged  []*Table
	// Copies are those on other engines that follow their table's changes.
	Copies []*Table
	// Weighed is true if any table reads enough rows to follow changes.
	Weighed bool
}

// Follower is a published table's use of an input's changes.
type Follower struct {
	Env string
	// Input is the model's key. Own is its entry if it is of the same scope, and else nil.
	Input string
	Own   *Entry
	// From are the versions from which it may ask for changes.
	From []string
	// Consumes is true if its definition asks for them, and Saves if they save it work.
	Consumes, Saves bool
	// Read is its table's Upkeep.Read.
	Read int64
}

func (s *Scope) indexFollowing() {
	for _, t := range s.Tables {
		if _, logged := t.Companions[ChangeLog]; logged {
			s.Logged = append(s.Logged, t)
		}
		if t.Kind == KindCopy && t.Upkeep.Read > 0 {
			s.Copies = append(s.Copies, t)
		}
		s.Weighed = s.Weighed || t.Upkeep.Read > 0
	}
	for _, entries := range s.Envs {
		for _, e := range entries {
			if e.Pushes {
				s.Pushers = append(s.Pushers, e)
			}
			s.addFollowers(e)
		}
	}
}

func (s *Scope) addFollowers(e *Entry) {
	t := s.Tables[e.Table]
	var upkeep Upkeep
	if t != nil {
		upkeep = t.Upkeep
	}
	keys := slices.AppendSeq(slices.Clone(e.Follows), maps.Keys(upkeep.Follows))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		f := Follower{Env: shared(e.Env), Input: shared(key), Own: s.Envs[e.Env][key], Consumes: slices.Contains(e.Follows, key), Read: upkeep.Read}
		if _, f.Saves = upkeep.Follows[key]; t != nil {
			f.From = slices.Compact([]string{shared(t.LastRead(e)[ModelInput(key)]), shared(t.Reads[ModelInput(key)])})
		}
		s.Followers = append(s.Followers, f)
	}
}

// shared gives equal texts the same bytes, which stay in the processor's cache as tenant after tenant is compared.
func shared(text string) string { return unique.Make(text).Value() }
