package blockmodel

// Defines reports whether a file defines something of that kind that the name may mean.
func (r *Resource) Defines(kind Kind, name string) bool { return len(r.candidates(kind, name)) > 0 }
