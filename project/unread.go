package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// A file that looks like a model and is not read must say so: otherwise a table,
// or a check, is missing and nobody knows.

const dbtProject = "dbt_project.yml"

// skip accounts for a file among the models that is none.
func (l *loader) skip(root, file string) {
	at := node.Pos{File: file}
	switch extension := kit.Extension(file); {
	case extension == ".py" && strings.Contains("/"+file, "/_"): // helpers and macros
	case extension == ".py":
		l.python[kit.Key(kit.DottedName(root, file))] = file
		l.python[kit.Key(kit.Stem(file))] = file
		l.Warn(at, "Python models are not run: write this one in SQL")
	case extension == ".yml" || extension == ".yaml":
		l.Warn(at, "this file is not read, so its tests and settings have no effect: put them in each model's header, and sources in sources/")
	case slices.Contains([]string{".sqlx", ".prql", ".ipynb", ".r", ".star", ".jinja", ".j2", ".csv"}, extension),
		extension == ".txt" && kit.Extension(kit.Stem(file)) == ".sql":
		l.Warn(at, "this file is not read: a model is a .sql file, and a seed goes in seeds/")
	}
}

func (l *loader) warnOfOtherLayouts() {
	if l.Files.Exists(dbtProject) {
		l.Warn(node.Pos{File: dbtProject}, "this is a dbt project: Interlace reads none of dbt's settings, tests, snapshots or Jinja")
	}
	for _, file := range l.Files.Find("seeds", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".parquet", ".gz", ".zip") {
		l.Warn(node.Pos{File: file}, "this file is no seed: save it as .csv, or read it from a model")
	}
	for _, dir := range []string{modelFolder, "Models", "model", "sql/models", "snapshots"} {
		read := slices.ContainsFunc(l.config.ModelPaths, func(root string) bool {
			return root == "." || strings.HasPrefix(dir+"/", root+"/") || strings.HasPrefix(root, dir+"/") || strings.EqualFold(root, dir) && len(l.blocks.Drafts()) > 0
		})
		if !read && l.Files.IsDir(dir) && len(l.Files.Find(dir, ".sql")) > 0 {
			l.Warn(node.Pos{File: dir}, "the SQL files in this folder are not read: if they are models, add it to model_paths in interlace.yaml")
		}
	}
}

// refuseTemplate explains Jinja, which the parser would only call a syntax error.
func (l *loader) refuseTemplate(s sqltext.Source) error {
	at := sqltext.Template(s.Text, func() bool { return l.Files.Exists(dbtProject) })
	if at < 0 {
		return nil
	}
	return s.Errorf(at, "this is a Jinja template, as in dbt, and Interlace reads plain SQL: for ref('orders') write orders, and put config() in a header")
}

// missingInputs finds the models that read a name which only a Python model
// has. That is no fault yet, since the host or the database may have the name.
func (l *loader) missingInputs(drafts []*kit.Draft) map[string]error {
	if len(l.python) == 0 {
		return nil
	}
	for _, d := range drafts {
		delete(l.python, kit.Key(d.Model.Name))
	}
	missing := map[string]error{}
	for _, d := range drafts {
		for _, name := range slices.Concat(sqltext.Tables(d.Model.SQL), d.Model.DependsOn) {
			if file, ok := l.python[kit.Key(name)]; ok {
				missing[kit.Key(d.Model.Name)] = fmt.Errorf("%s is a Python model (%s), which Interlace does not run", strings.TrimPrefix(name, "main."), file)
			}
		}
	}
	return missing
}
