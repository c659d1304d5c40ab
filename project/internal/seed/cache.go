package seed

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

const (
	// readerVersion must be raised by any change to how some file is read.
	readerVersion = 1
	// minCached is the size below which parsing takes a few milliseconds.
	minCached = 256 << 10
)

// cacheEntry is the file that holds one seed's summary. The zero value holds nothing.
type cacheEntry struct {
	file string
	// key covers all that the summary follows from.
	key string
}

type cached struct {
	Key     string
	Summary summary
}

func (f File) cacheEntry() cacheEntry {
	if f.CacheDir == "" || len(f.CSV) < minCached {
		return cacheEntry{}
	}
	return cacheEntry{
		file: filepath.Join(f.CacheDir, fmt.Sprintf("seed-%.12x.json", sha256.Sum256([]byte(f.Path)))),
		key:  fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %x %q %q %#v %#v", readerVersion, sha256.Sum256(f.CSV), f.Path, f.Encoding, f.Columns, f.Settings))),
	}
}

// load finds nothing in a file that is missing, damaged or for other content.
func (e cacheEntry) load() (summary, bool) {
	data, err := os.ReadFile(e.file)
	var c cached
	found := err == nil && json.Unmarshal(data, &c) == nil && c.Key == e.key
	return c.Summary, found
}

func (e cacheEntry) store(s summary) error {
	if e.file == "" {
		return nil
	}
	data, err := json.Marshal(cached{e.key, s})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(e.file), 0o750); err != nil {
		return err
	}
	return os.WriteFile(e.file, data, 0o600)
}
