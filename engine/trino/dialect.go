package trino

import (
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/sqlast"
)

var dialect = &engine.Dialect{SQL: sqlast.Trino, MaxName: 128}
