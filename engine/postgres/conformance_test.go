package postgres_test

import (
	"testing"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/enginetest"
	"github.com/interlace-go/interlace/engine/postgres"
	"github.com/interlace-go/interlace/internal/testserver"
)

func TestConformance(t *testing.T) {
	dsn := testserver.Postgres.DSN(t)
	enginetest.Run(t, func(t *testing.T) engine.Engine { return testserver.Postgres.OpenDSN(t, dsn) })
}

func TestConformanceOnAHostPool(t *testing.T) {
	pool := onePool(t)
	enginetest.Run(t, func(t *testing.T) engine.Engine { return open(t, postgres.Config{Pool: pool}) })
}
