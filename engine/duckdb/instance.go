package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	duck "github.com/duckdb/duckdb-go/v2"

	"github.com/interlace-go/interlace/engine/duckdb/internal/standin"
	"github.com/interlace-go/interlace/internal/sqltree"
)

const (
	blockSizeSetting   = "default_block_size"
	autoInstallSetting = "autoinstall_known_extensions"
	asyncSetting       = "async_threads"
	// smallBlocks halves the disk that a small table takes. Smaller ones slow
	// large tables down: see docs/performance.md.
	smallBlocks = "131072"
)

// instance is what the Engines on one file share. DuckDB itself gives them one
// database, so anything that must agree between them lives here.
type instance struct {
	path         string
	refs         int // guarded by instances.mu
	locks        lockTable
	space        space
	rowFunctions committedFunctions

	mu        sync.Mutex
	users     int
	connector *duck.Connector
	readOnly  bool
	settings  map[string]string
	catalog   string // the default one; empty until prepare has run
	attached  map[string]string
	functions map[string]*function
}

// instances holds the open files, by real path.
var instances = struct {
	mu     sync.Mutex
	byPath map[string]*instance
}{byPath: map[string]*instance{}}

// acquire returns the instance for cfg.Path, opening the file if nobody has.
func acquire(cfg Config, private bool) (*instance, error) {
	settings, err := foldSettings(cfg.Settings)
	if err != nil {
		return nil, err
	}
	path, err := realPath(cfg.Path, !cfg.ReadOnly)
	if err != nil {
		return nil, err
	}
	instances.mu.Lock()
	in := instances.byPath[path]
	if in == nil {
		in = &instance{path: path}
		instances.byPath[path] = in
	}
	in.refs++
	instances.mu.Unlock()

	in.mu.Lock()
	defer in.mu.Unlock()
	if in.users == 0 {
		err = in.open(settings, cfg.ReadOnly, private)
	} else {
		err = in.agrees(settings, cfg.ReadOnly)
	}
	if err != nil {
		in.unref()
		return nil, err
	}
	in.users++
	return in, nil
}

func (in *instance) release() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	defer in.unref()
	if in.users--; in.users > 0 {
		return nil
	}
	return in.connector.Close()
}

func (in *instance) unref() {
	instances.mu.Lock()
	defer instances.mu.Unlock()
	if in.refs--; in.refs == 0 {
		delete(instances.byPath, in.path)
	}
}

// open passes DuckDB no options but the host's. DuckDB refuses a second open
// of a file with other options, and the host may call sql.Open on it too. So
// a new file is made, with its block size, by an open of its own.
func (in *instance) open(settings map[string]string, readOnly, private bool) (err error) {
	in.settings, in.readOnly, in.catalog = settings, readOnly, ""
	in.attached, in.functions = map[string]string{}, map[string]*function{}
	in.rowFunctions.names = nil

	options := maps.Clone(settings)
	if readOnly {
		options["access_mode"] = "read_only"
	}
	if len(settings) > 0 && settings[autoInstallSetting] == "" {
		options[autoInstallSetting] = "false"
	}
	if _, err := os.Stat(in.path); errors.Is(err, fs.ErrNotExist) && options[blockSizeSetting] == "" {
		creating := maps.Clone(options)
		creating[blockSizeSetting] = smallBlocks
		if in.connector, err = connect(in.path, creating); err != nil || private {
			return err
		}
		if err := in.connector.Close(); err != nil {
			return err
		}
	}
	in.connector, err = connect(in.path, options)
	return err
}

// agrees reports whether a further Engine can use the database as it was opened.
func (in *instance) agrees(settings map[string]string, readOnly bool) error {
	if readOnly != in.readOnly {
		return fmt.Errorf("this process already has it open with ReadOnly %t: close that first, or open both the same way", in.readOnly)
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if have, ok := in.settings[name]; !ok || have != settings[name] {
			return fmt.Errorf("this process already has it open with another value of %s: give both the same settings", name)
		}
	}
	return nil
}

// prepare does the part of opening that takes a connection.
func (in *instance) prepare(ctx context.Context, c *conn, cfg Config) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.catalog == "" {
		if len(in.settings) == 0 {
			if _, err := c.exec(ctx, `SET GLOBAL `+autoInstallSetting+` = false`); err != nil {
				return err
			}
		}
		// With these threads, a COPY TO whose query fails can hang for good in DuckDB 2.0.
		if in.settings[asyncSetting] == "" {
			if _, err := c.exec(ctx, `SET GLOBAL `+asyncSetting+` = 0`); err != nil {
				return err
			}
		}
		if err := c.use(ctx, func() error { return standin.Register(c.raw) }); err != nil {
			return err
		}
		rows, err := c.texts(ctx, `SELECT current_database()`, 1)
		if err != nil {
			return err
		}
		in.catalog = rows[0][0]
		if in.space.compacted, err = in.bytesUsed(ctx, c); err != nil {
			return err
		}
	}
	for _, alias := range slices.Sorted(maps.Keys(cfg.Attach)) {
		if err := in.attach(ctx, c, alias, cfg); err != nil {
			return fmt.Errorf("attach %q: %w", alias, asLocked(err))
		}
	}
	return nil
}

func (in *instance) attach(ctx context.Context, c *conn, alias string, cfg Config) error {
	key := sqltree.Fold(alias)
	if slices.Contains([]string{"", "main", "system", "temp", sqltree.Fold(in.catalog)}, key) {
		return errors.New("the name is empty or belongs to the warehouse: choose another")
	}
	path, err := attachPath(cfg.Attach[alias], cfg)
	if err != nil {
		return err
	}
	if have, ok := in.attached[key]; ok && have != path {
		return errors.New("this process already uses the name for another database: choose another")
	}
	_, err = c.exec(ctx, `ATTACH IF NOT EXISTS `+quoteString(path)+` AS `+dialect.Quote(alias))
	if err == nil {
		in.attached[key] = path
	}
	return err
}

// attachPath resolves a file's path, and leaves alone what DuckDB reads in
// another way, such as ":memory:" and "sqlite:x.db".
func attachPath(path string, cfg Config) (string, error) {
	if filepath.IsAbs(path) {
		return realPath(path, !cfg.ReadOnly)
	}
	if path == "" || strings.Contains(path, ":") {
		return path, nil
	}
	return realPath(filepath.Join(cfg.Dir, path), !cfg.ReadOnly)
}

// realPath returns the one name that a file has however it is reached. If the
// file may be created, it makes the folder.
func realPath(path string, create bool) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if dir := filepath.Dir(path[len(filepath.VolumeName(path)):]); create && strings.Contains(dir, "?") {
		return "", errors.New("DuckDB cannot write its log in a folder whose path holds a question mark: use another folder")
	}
	resolved, err := filepath.EvalSymlinks(path)
	if !create || !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	dir, name := filepath.Split(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	if target, err := os.Readlink(path); err == nil { // a link to a file yet to be made
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		return realPath(target, true)
	}
	return filepath.Join(dir, name), nil
}

// connect opens a file through the driver's cache of databases.
func connect(path string, options map[string]string) (c *duck.Connector, err error) {
	query := url.Values{}
	for name, value := range options {
		query.Set(name, value)
	}
	dsn := path + "?" + query.Encode()
	// The driver reads its argument as a URL, but does not unescape the path.
	if _, bad := url.Parse(dsn); bad != nil || strings.ContainsAny(path, "?#") {
		c, err = nativeConnector(path, options)
	} else {
		c, err = duck.NewConnector(dsn, nil)
	}
	return c, asLocked(err)
}

func quoteString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
