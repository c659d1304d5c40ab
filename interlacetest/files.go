package interlacetest

import (
	"testing"

	"github.com/interlace-go/interlace/project"
)

// RunFiles runs a project's unit tests, those in tests/, and reports each as a
// subtest. A project with none fails, since an embed.FS easily leaves them out.
func RunFiles(t *testing.T, p *project.Project, opts project.TestOptions) {
	t.Helper()
	results, err := p.Test(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	if len(results) == 0 {
		t.Error("the project has no .sql file below tests/")
	}
	for _, r := range results {
		t.Run(r.Name, func(t *testing.T) {
			if r.Err != nil {
				t.Errorf("%s: %v", r.File, r.Err)
			}
		})
	}
}
