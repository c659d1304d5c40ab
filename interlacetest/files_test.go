package interlacetest

import (
	"testing"
	"testing/fstest"

	"github.com/interlace-go/interlace/project"
)

func TestRunFiles(t *testing.T) {
	p, err := project.Load(fstest.MapFS{
		"models/m.sql": {Data: []byte("SELECT n + 1 AS n FROM numbers")},
		"tests/t.sql":  {Data: []byte("TEST ();\nWITH __source__numbers AS (SELECT 1 AS n), __expected__m AS (SELECT 2 AS n)")},
	}, project.Options{})
	if err != nil {
		t.Fatal(err)
	}
	RunFiles(t, p, project.TestOptions{})
}
