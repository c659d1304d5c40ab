package trino_test

import (
	"testing"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/enginetest"
	"github.com/interlace-go/interlace/internal/testserver"
)

func TestConformance(t *testing.T) {
	dsn := testserver.Trino.DSN(t)
	enginetest.Run(t, func(t *testing.T) engine.Engine { return testserver.Trino.OpenDSN(t, dsn) })
}
