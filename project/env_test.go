package project_test

import (
	"strings"
	"testing"

	"github.com/interlace-go/interlace/project"
)

func TestDollarSignsInDotenv(t *testing.T) {
	f := files{".env": "HOST=h\nURL=${HOST}/x\nQUOTED='pa$WORD'\nESCAPED=pa\\$WORD\nBARE=pa$WORD\nDOUBLE=\"pa${WORD}\"\nCOPY=$BARE\n"}
	for name, want := range map[string]string{"URL": "h/x", "QUOTED": "pa$WORD", "ESCAPED": "pa$WORD", "WORD:-none": "none", "HOST:-none": "h"} {
		f["interlace.yaml"] = "vars: {v: '${" + name + "}'}"
		equal(t, load(t, f, project.Options{}).Config.Vars["v"], any(want))
	}
	for _, name := range []string{"BARE", "DOUBLE", "COPY"} {
		f["interlace.yaml"] = "vars: {v: '${" + name + "}'}"
		_, err := project.Load(f.fs(), project.Options{})
		if wantError(t, err, name, "single quotes"); strings.Contains(err.Error(), "WORD") {
			t.Errorf("the error shows part of the value: %v", err)
		}
	}
}
