package sqltree

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// DuckDB reads a meaning into every part of a path: wildcards, and folders named key=value, which
// become columns. This file keeps the folder that Rewrites.File adds from changing what is read.

// partitioning says what a read makes of folders named key=value.
type partitioning int

const (
	partitionsIgnored  partitioning = iota
	partitionsUnneeded              // they are detected, but the paths as written have none
	partitionsNeeded
)

var (
	partitionFolder = regexp.MustCompile(`(^|[/\\])[^/\\=]+=[^/\\=]*[/\\]`)
	mayPartition    = regexp.MustCompile(`[=*?[].*[/\\]|\*\*|[/\\]$`)
)

// addsPartition reports whether the path to read instead has gained a folder named key=value.
func addsPartition(written, instead string) bool {
	return written != instead && partitionFolder.MatchString(strings.TrimSuffix(instead, strings.TrimLeft(path.Clean(written), "./")))
}

func hasWildcard(path string) bool { return strings.ContainsAny(path, "*?[") }

// partitionRefusal is SQL that fails when it is bound.
var partitionRefusal = "CAST(error(" + quoteString("relative paths start in or below a folder named key=value, which DuckDB would take "+
	"for a partition: call the reader with hive_partitioning = false, or reach the folder through a link with another name") + ") AS VARCHAR)"

// partitioningOf looks at a reader's options, and at its paths if they are literals.
func partitioningOf(c *Call, paths []*Const) partitioning {
	if !partitionReaders[c.Name] {
		return partitionsIgnored
	}
	needed := len(paths) == 0 || slices.ContainsFunc(paths, func(p *Const) bool { return mayPartition.MatchString(p.Value) })
	for _, arg := range c.Args {
		if flag, ok := arg.Expr.(*Const); ok && sameName(arg.Name, "hive_partitioning") && hasName([]string{"false", "0"}, flag.Value) {
			return partitionsIgnored
		}
		needed = needed || strings.HasPrefix(Fold(arg.Name), "hive_")
	}
	if needed {
		return partitionsNeeded
	}
	return partitionsUnneeded
}

// fileReader notes the paths of a function that reads files.
func (r *reader) fileReader(c *Call) {
	paths, literal := stringList(c.firstArg())
	if !literal {
		r.volatile(c.Name + "() of a path that is not a literal")
	}
	mode := partitioningOf(c, paths)
	var names []string
	for _, p := range paths {
		if fileReaders[c.Name] {
			r.files[p.Value] = true
		}
		names = append(names, p.Value)
		r.cuts = append(r.cuts, cut{Kind: cutFile, Span: p.Span, Name: p.Value, Partitions: mode})
	}
	if c.firstArg() == nil || c.Offset() < 0 || !r.dialect.isDuckDB() {
		return
	}
	args := r.Split(r.Inside(r.partner[r.Index(c.End)-1]), ",")
	if len(args) == 0 {
		return
	}
	arg := r.Span(args[0])
	start, end := Span{arg.Start, arg.Start}, Span{arg.End, arg.End}
	switch {
	case !literal:
		r.cuts = append(r.cuts, cut{Kind: cutPathsStart, Span: start}, cut{Kind: cutPathsEnd, Span: end, Name: c.Name, Partitions: mode})
	case mode == partitionsUnneeded:
		r.cuts = append(r.cuts, cut{Kind: cutNoPartitions, Span: end, Paths: names})
	}
}

// fileTable returns the cut of a path that stands for a table.
func fileTable(t *TableName) cut {
	c := cut{Kind: cutFile, Span: t.Span, Name: t.Name[0]}
	if m := fileName.FindStringSubmatch(c.Name); m != nil {
		c.Reader = readerByExtension[Fold(m[1])]
	}
	if c.Reader != "" {
		c.Partitions = partitioningOf(&Call{Name: c.Reader}, []*Const{{Value: c.Name}})
	}
	switch {
	case t.Bare:
		c.Before = "SELECT * FROM "
	case t.Alias.Name == "":
		c.After = " AS " + DuckDB.Quote(aliasOf(t))
	}
	return c
}

// absolutePath is a literal pattern for the paths that do not start in a folder of ours.
const absolutePath = `'^([/\\~]|[A-Za-z]:)|://'`

const noPartitions = ", hive_partitioning = false"

// pathReplacement is replacement for the cuts that concern files.
func pathReplacement(c cut, file func(string) string) string {
	switch c.Kind {
	case cutFile:
		return c.file(file(c.Name))
	case cutNoPartitions:
		if slices.ContainsFunc(c.Paths, func(p string) bool { return addsPartition(p, file(p)) }) {
			return noPartitions
		}
	case cutPathsStart, cutPathsEnd:
		if dir := file("."); dir != "." {
			return c.computed(strings.TrimRight(strings.TrimSuffix(dir, "/."), "/") + "/")
		}
	}
	return ""
}

func (c cut) file(instead string) string {
	literal := quoteString(instead)
	switch {
	case instead == c.Name:
		return ""
	case c.Partitions != partitionsIgnored && addsPartition(c.Name, instead):
		if c.Partitions == partitionsNeeded || strings.HasSuffix(instead, "/") {
			literal = partitionRefusal
		}
		if c.Reader != "" {
			return c.Before + c.Reader + "(" + literal + noPartitions + ")" + c.After
		}
	case hasWildcard(instead) && !hasWildcard(c.Name): // DuckDB gives a pattern no alias
		return c.Before + literal + c.After
	}
	return c.Before + literal
}

// computed returns SQL for one side of an expression, to put dir before the relative paths that it
// gives. A view computes them whenever it is read. JSON lets one form take both a string and a list.
func (c cut) computed(dir string) string {
	if c.Kind == cutPathsStart {
		return "list_transform(flatten(list_transform([to_json("
	}
	relative := quoteString(dir) + " || p"
	if c.Partitions != partitionsIgnored && partitionFolder.MatchString(dir) {
		relative = partitionRefusal
	}
	sql := `)], lambda j: CAST(if(json_type(j) = 'ARRAY', j, json_array(j)) AS VARCHAR[]))), ` +
		`lambda p: CASE WHEN regexp_matches(p, ` + absolutePath + ") THEN p ELSE " + relative + " END)"
	if singleFileReaders[c.Name] {
		sql += "[1]"
	}
	return sql
}
