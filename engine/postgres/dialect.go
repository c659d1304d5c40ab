package postgres

import (
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/sqlast"
)

var dialect = &engine.Dialect{SQL: sqlast.Postgres, Transactional: true, MaxName: 63}
