package layout

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// order returns the entries of the table in ARCHITECTURE.md, in reading order.
func order(t *testing.T) (entries []string) {
	name := regexp.MustCompile("`([^`]+)`")
	for line := range strings.Lines(read(t, "ARCHITECTURE.md")) {
		if !strings.HasPrefix(line, "| `") {
			continue
		}
		prefix := ""
		for _, m := range name.FindAllStringSubmatch(strings.Split(line, "|")[1], -1) {
			if m[1] == "internal/" { // it heads the rest of its row
				prefix = m[1]
			} else {
				entries = append(entries, prefix+m[1])
			}
		}
	}
	return entries
}

// place finds a package among the entries. One that ends in /… is a whole
// tree, and a package's own internal folder counts as part of it.
func place(entries []string, folder string) int {
	if i := slices.Index(entries, folder); i >= 0 {
		return i
	}
	if i := slices.IndexFunc(entries, func(entry string) bool {
		tree, ok := strings.CutSuffix(entry, "/…")
		return ok && under(folder, tree)
	}); i >= 0 {
		return i
	}
	owner, _, _ := strings.Cut(folder, "/internal/")
	return slices.Index(entries, owner)
}

func TestImportOrder(t *testing.T) {
	entries, used := order(t), map[int]bool{}
	for folder, p := range packages(t) {
		at := place(entries, folder)
		if used[at] = true; at < 0 {
			t.Errorf("%s is not in the table of ARCHITECTURE.md", folder)
		}
		for _, imported := range imports(p) {
			if to := place(entries, imported); to >= 0 && to < at {
				t.Errorf("%s imports %s, which comes before it in ARCHITECTURE.md", folder, imported)
			}
		}
	}
	for i, entry := range entries {
		if !used[i] {
			t.Errorf("ARCHITECTURE.md lists %s, which is no package", entry)
		}
	}
}

// utilities are the internal packages that anything may import. They know nothing of models or state.
var utilities = []string{"internal/charset", "internal/confine", "internal/dotenv", "internal/duration", "internal/hidden", "internal/rowdiff", "internal/rules", "internal/sqltree", "internal/suggest", "internal/typed"}

// exceptions are the other internal packages that a host could not do without.
var exceptions = map[string][]string{
	// A query is written for the home engine, and a diff pairs rows on the columns of a check.
	"cli": {"internal/model", "internal/rules"},
	// Files name models by the registry's rules, and their errors hide secrets as its own do.
	// They hand the calls of libs to a connector.
	"project": {"internal/libcall", "internal/model"},
	// It gives a Go model its inputs, and reads a Query from the home engine.
	"interlacetest": {"internal/model"},
	"connector":     {"internal/eventlog", "internal/libcall", "internal/model"},
	// The buffer of events is part of the state, and commits with the model that drains it.
	"service/events": {"internal/eventlog", "internal/model"},
	// They keep their records beside the state, on the home engine.
	"service/govern":               {"internal/model", "internal/store"},
	"service/schedule":             {"internal/checks", "internal/model", "internal/store"},
	"service/internal/servicetest": {"internal/testserver"},
}

func TestHostsUseThePublicAPI(t *testing.T) {
	all, used := packages(t), map[string][]string{}
	for folder, p := range all {
		if !under(folder, "cmd", "cli", "examples", "service", "project", "connector", "interlacetest") {
			continue
		}
		owner := folder
		if exceptions[folder] == nil { // a package's own internal folder shares its exceptions
			owner, _, _ = strings.Cut(folder, "/internal/")
		}
		used[owner] = append(used[owner], imports(p)...)
		for _, imported := range imports(p) {
			if under(imported, "internal") && !slices.Contains(utilities, imported) && !slices.Contains(exceptions[owner], imported) {
				t.Errorf("%s imports %s: use the public API, or add to it", folder, imported)
			}
		}
	}
	for folder, allowed := range exceptions {
		for _, imported := range allowed {
			if !slices.Contains(used[folder], imported) {
				t.Errorf("%s no longer imports %s: remove the exception", folder, imported)
			}
		}
	}
	for _, folder := range utilities {
		if i := slices.IndexFunc(imports(all[folder]), func(f string) bool { return !slices.Contains(append([]string{"engine", "relation"}, utilities...), f) }); i >= 0 {
			t.Errorf("%s is a utility, but imports %s", folder, imports(all[folder])[i])
		}
	}
}

// linked returns what the format prints for everything that the packages link.
func linked(t *testing.T, format string, patterns ...string) []string {
	t.Helper()
	// Reading the sources ties the test's cached result to them.
	packages(t)
	read(t, "go.mod")
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps", "-f", format}, patterns...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = root, append(os.Environ(), "CGO_ENABLED=1"), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(out))
}

func TestRootLinksNothingOptional(t *testing.T) {
	library, command := linked(t, "{{.ImportPath}}", "."), linked(t, "{{.ImportPath}}", "./cmd/interlace")
	for _, word := range []string{"starlark", "yaml", "toml", "cobra", "tidb", "pgx", "go-sql-driver", "trino", "mongo"} {
		has := func(path string) bool { return strings.Contains(path, word) }
		if i := slices.IndexFunc(library, has); i >= 0 {
			t.Errorf("a host of the root package links %s", library[i])
		}
		if !slices.ContainsFunc(command, has) {
			t.Errorf("not even the command links %s, so the word finds nothing", word)
		}
	}
}

func TestAnalysisNeedsNoCgo(t *testing.T) {
	const format = "{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}"
	if cgo := linked(t, format, "./sqlast/...", "./dag", "./fingerprint"); len(cgo) > 0 {
		t.Errorf("they need cgo for %v", cgo)
	}
	if len(linked(t, format, ".")) == 0 {
		t.Error("DuckDB's cgo was not seen, so no other would be")
	}
}
