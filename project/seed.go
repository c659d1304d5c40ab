package project

import (
	"io/fs"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/seed"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// Seed is a small table kept as CSV, as in seeds/.
type Seed struct {
	Name string
	// CSV is the file's content. It is UTF-8 unless a byte order mark or the
	// setting encoding says otherwise. Its delimiter and types are worked out,
	// and what is ambiguous is refused.
	CSV []byte
	// Columns gives types and descriptions to some or all of the columns.
	Columns []interlace.Column
	// Settings has the keys of csv_settings, such as delimiter and date_order.
	Settings    map[string]any
	Description string
}

// Model returns the seed as a model, which is rebuilt when its rows change. A
// fault is in its Err, with the line of the CSV in Line.
func (s Seed) Model() interlace.Model {
	m, _ := s.model(seed.File{})
	return m
}

// model completes f from s, and reads it.
func (s Seed) model(f seed.File) (interlace.Model, []Warning) {
	for _, c := range s.Columns {
		if err := sqltext.CheckType(c.Type); err != nil {
			return s.broken(err), nil
		}
	}
	f.CSV = s.CSV
	f.Columns = s.Columns
	f.Settings = s.Settings
	m, doubts := f.Model()
	m.Name = s.Name
	m.Description = s.Description
	if m.Err != nil {
		m.Err = kit.Invalid(m.Err)
	}
	var warnings []Warning
	for _, w := range doubts {
		warnings = append(warnings, Warning{Line: w.Line, Message: w.Message})
	}
	return m, warnings
}

func (s Seed) broken(err error) interlace.Model {
	return interlace.Model{Name: s.Name, Err: kit.Invalid(err)}
}

// readSeed makes the model of a seed's file. A fault is in the model's Err.
func readSeed(fsys fs.FS, file string, s Seed, encoding, cacheDir string) (interlace.Model, []Warning) {
	info, err := fs.Stat(fsys, file)
	if err != nil {
		return s.broken(err), nil
	}
	if info.Size() > seed.MaxSize {
		return s.broken(seed.ErrTooLarge), nil
	}
	if s.CSV, err = fs.ReadFile(fsys, file); err != nil {
		return s.broken(err), nil
	}
	return s.model(seed.File{Path: file, Encoding: encoding, CacheDir: cacheDir})
}
