package directive

import (
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/header"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

var (
	oneWordTag = regexp.MustCompile(`^[\pL\pM\pN_.-]*$`)
	wordInTag  = regexp.MustCompile(`[\pL\pM\pN_]+`)
	hashTag    = regexp.MustCompile(`^(?i:hash)`)
	maskTag    = regexp.MustCompile(`^(?i:mask|hash|redact)(_[\pL\pM\pN_]+)?$`)
)

// masking is a column with the macro that hides it.
type masking struct {
	at            node.Pos
	column, macro string
	// supplied is true if the macro is one of ours.
	supplied bool
}

// columns reads each "@column: name = comment | tag | tag".
func (d *directives) columns() (found []masking) {
	for _, n := range d.Options.Fields {
		if n.Key != "column" {
			continue
		}
		left, text, ok := strings.Cut(n.Text, "=")
		name, isName := sqltext.Name(left)
		if !ok || !isName {
			d.Fail(n.Pos, "write @column: name = comment, then any tags, each after a |")
			continue
		}
		comment, tags := splitTags(text)
		d.Model.Columns = append(d.Model.Columns, interlace.Column{Name: name, Description: comment})
		if len(tags) > 0 {
			d.setMeta("tags."+name, strings.Join(tags, ","))
		}
		switch i := slices.IndexFunc(tags, maskTag.MatchString); {
		case i < 0:
			d.missedMask(n.Pos, name, text)
		case (d.kind == "merge" || d.kind == "scd2") && kit.ContainsFold(d.key, name) && !hashTag.MatchString(tags[i]):
			d.Fail(n.Pos, "%s is a key, and the mask %s would make different keys the same: use hash_pii, or key on another column", name, tags[i])
		default:
			macro := sqltree.Fold(tags[i])
			found = append(found, masking{n.Pos, name, macro, masks[macro] != "" && !d.Project.Macros.Has(macro)})
		}
	}
	return found
}

// splitTags parts a comment, which may hold a | of its own, from its tags. They
// start with the first mask, or sooner if single words lead up to it or to the end.
func splitTags(text string) (comment string, tags []string) {
	parts := strings.Split(text, "|")
	start := 1
	for start < len(parts) && !slices.ContainsFunc(tagsIn(parts[start]), maskTag.MatchString) {
		start++
	}
	for start > 1 && oneWordTag.MatchString(strings.TrimSpace(header.Plain(parts[start-1]))) {
		start--
	}
	for _, part := range parts[start:] {
		tags = append(tags, tagsIn(part)...)
	}
	return strings.TrimSpace(strings.Join(parts[:start], "|")), tags
}

func tagsIn(part string) (tags []string) {
	part, _, _ = strings.Cut(header.Plain(part), "--")
	for tag := range strings.SplitSeq(part, ",") {
		if tag = strings.TrimSpace(tag); tag != "" {
			tags = append(tags, tag)
		}
	}
	return tags
}

// missedMask refuses a mask that was meant but is no tag, since the column
// would be published as it is.
func (d *directives) missedMask(at node.Pos, column, text string) {
	comment, rest, _ := strings.Cut(header.Plain(text), "|")
	suspects := wordInTag.FindAllString(rest, -1)
	for _, word := range wordInTag.FindAllString(sqltree.Fold(comment), -1) {
		if masks[word] != "" || d.Project.Macros.Has(word) {
			suspects = append(suspects, word)
		}
	}
	for _, item := range strings.Split(strings.ReplaceAll(comment, ";", ","), ",")[1:] {
		suspects = append(suspects, strings.TrimSpace(item))
	}
	if i := slices.IndexFunc(suspects, maskTag.MatchString); i >= 0 {
		d.Fail(at, "@column: it is unclear whether %q masks %s: write a mask as one word after a |, as in | mask_email, and prose before the first |", suspects[i], column)
	}
}

const maskParameter = `"value"`

// masks are the masking macros that a project has without defining them.
var masks = map[string]string{
	"mask_email": `CASE WHEN strpos("value", '@') > 0 THEN substr("value", 1, 1) || '***@' || split_part("value", '@', 2) WHEN "value" IS NOT NULL THEN '***' END`,
	"mask_ssn":   `'***-**-' || right(CAST("value" AS VARCHAR), 4)`,
	"hash_pii":   `sha256(CAST("value" AS VARCHAR))`,
	"redact":     `'[REDACTED]'`,
}
