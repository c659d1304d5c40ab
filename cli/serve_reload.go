package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project"
)

// reloader keeps serve's registry in step with the project's files.
type reloader struct {
	app       *app
	workspace *workspace
	log       *slog.Logger

	mu sync.Mutex
	// files are those of the last load, good or not. It is nil before the first.
	files *watchedFS
	// project is the last good one.
	project *project.Project
}

// load is the scheduler's loader. A broken edit is no error of its own, since the last good files go on running.
func (r *reloader) load(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var edited string
	if r.files != nil {
		if edited = r.files.changed(); edited == "" {
			return nil
		}
	}
	files := &watchedFS{dir: os.DirFS(r.workspace.dir), stamps: map[string]string{}}
	err := r.reload(ctx, files)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if r.files = files; err != nil {
		r.log.WarnContext(ctx, "the edited files are broken, so the last good ones stay in use", "error", err)
	} else if edited != "" {
		r.log.InfoContext(ctx, "reloaded the project", "changed", edited)
	}
	return nil
}

func (r *reloader) reload(ctx context.Context, files *watchedFS) error {
	w := r.workspace
	// The connector reads libs by its own way.
	libs, err := fs.Glob(files, "lib/*.star")
	if err != nil {
		return err
	}
	for _, name := range libs {
		files.watch(name)
	}
	next, err := project.Load(files, r.app.projectOptions())
	if err != nil {
		return err
	}
	if storageOf(next.Config) != storageOf(r.project.Config) {
		return errors.New("the project's name or databases have changed, which needs a restart of serve")
	}
	trial := w.registry.Clone()
	if err := next.Reload(trial.Scope, r.project); err != nil {
		return err
	}
	if err := r.newFaults(ctx, trial); err != nil {
		return next.Explain(err)
	}
	err = next.Reload(w.registry.Scope, r.project)
	r.project = next
	return err
}

// newFaults plans a registry, and returns the faults of the models that are not broken already.
func (r *reloader) newFaults(ctx context.Context, trial *interlace.Registry) error {
	opts := interlace.PlanOptions{Env: r.app.env}
	_, err := interlace.NewPlanner(r.workspace.Warehouse, trial).Plan(ctx, opts)
	faults := interlace.ModelErrors(err)
	if len(faults) == 0 {
		return err
	}
	_, err = r.workspace.planner().Plan(ctx, opts)
	known := interlace.ModelErrors(err)
	var errs []error
	for _, fault := range faults {
		if !slices.ContainsFunc(known, func(k *interlace.ModelError) bool { return k.Model == fault.Model }) {
			errs = append(errs, fault)
		}
	}
	return errors.Join(errs...)
}

// watchedFS remembers the files and folders that are opened, missing ones too, so
// that looking for edits costs nothing for the rest of the project's folder.
type watchedFS struct {
	dir    fs.FS
	mu     sync.Mutex
	stamps map[string]string
}

func (w *watchedFS) Open(name string) (fs.File, error) {
	w.watch(name)
	return w.dir.Open(name)
}

func (w *watchedFS) watch(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, seen := w.stamps[name]; !seen {
		w.stamps[name] = stamp(w.dir, name)
	}
}

// changed returns a name that is not as it was when it was first opened, or "".
func (w *watchedFS) changed() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, was := range w.stamps {
		if stamp(w.dir, name) != was {
			return name
		}
	}
	return ""
}

// stamp is a file's size and time, or a folder's names.
func stamp(dir fs.FS, name string) string {
	info, err := fs.Stat(dir, name)
	if err != nil {
		return err.Error()
	}
	if !info.IsDir() {
		return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	}
	entries, err := fs.ReadDir(dir, name)
	if err != nil {
		return err.Error()
	}
	var names strings.Builder
	for _, e := range entries {
		if ext := path.Ext(e.Name()); ext != ".wal" && ext != ".tmp" { // a database's own come and go
			names.WriteString(e.Name() + "/")
		}
	}
	return names.String()
}
