package mysql

import (
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/sqlast"
)

var dialect = &engine.Dialect{SQL: sqlast.MySQL, MaxName: 64}
