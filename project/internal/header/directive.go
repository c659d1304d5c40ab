package header

import (
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/project/internal/node"
)

const blanks = `[\s\p{Z}\p{Cf}]*`

var (
	single     = []string{"kind", "unique_key", "group_key", "incremental", "incremental_initial", "fetch", "push", "partitioned_by", "sorted_by", "description"}
	repeatable = []string{"constraint", "audit", "warning", "column", "extension"}
	directives = slices.Concat(single, repeatable)
	// licenceTags are common in the notice at the top of a file.
	licenceTags = []string{"license", "licence", "copyright"}

	tagPattern = regexp.MustCompile(`^(?:--+|//+|#+)` + blanks + `@(` + blanks + `)([A-Za-z][\w-]*)(.*)`)
	maskOrTag  = regexp.MustCompile(`\||(?i)\b(mask_|hash_|redact\b)`)
	// inBlock is a tag within a block comment, up to the end of its line.
	inBlock  = regexp.MustCompile(`(?:^|[\s*!#/-])(@ ?[A-Za-z].*)`)
	ruleCall = regexp.MustCompile(`^:\s*\w+\s*\(`)
)

// parseTag reads a line comment of the form "@word rest", or returns nil.
func parseTag(comment string, at node.Pos) *node.Node {
	if !strings.Contains(comment, "@") {
		return nil
	}
	m := tagPattern.FindStringSubmatch(comment)
	if m == nil {
		return nil
	}
	tag := &node.Node{Pos: at, Kind: node.String, Key: strings.ToLower(m[2]), Text: strings.TrimFunc(m[3], isSpace)}
	if Plain(m[1]) != "" && !isDirective(tag) { // "@ noon" is prose
		return nil
	}
	return tag
}

// isDirective is strict, for places where a comment may also be prose.
func isDirective(tag *node.Node) bool {
	return slices.Contains(directives, tag.Key) && (strings.HasPrefix(tag.Text, ":") || tag.Key == "fetch" && tag.Text == "")
}

// mayBeProse reports whether a directive also reads as a note on the SQL around it.
func mayBeProse(tag *node.Node) bool {
	switch tag.Key {
	case "description":
		return true
	case "column":
		return !maskOrTag.MatchString(tag.Text)
	case "warning", "audit", "constraint":
		return !ruleCall.MatchString(Plain(tag.Text))
	}
	return false
}

// directives makes the tagged comments the header, unless the file has another.
func (s *splitter) directives() error {
	if s.Options != nil {
		if i := slices.IndexFunc(s.tagged, isDirective); i >= 0 {
			return s.set(Directives, s.tagged[i])
		}
		return nil
	}
	tags := slices.DeleteFunc(s.tagged, func(tag *node.Node) bool { return slices.Contains(licenceTags, tag.Key) })
	if len(tags) == 0 {
		return nil
	}
	s.Spelling, s.Options = Directives, &node.Node{Pos: tags[0].Pos, Kind: node.Map}
	for _, tag := range tags {
		if err := s.directive(tag); err != nil {
			return err
		}
	}
	return nil
}

func (s *splitter) directive(tag *node.Node) error {
	value, hasColon := strings.CutPrefix(tag.Text, ":")
	value = strings.TrimFunc(value, isSpace)
	switch {
	case !slices.Contains(directives, tag.Key):
		return tag.Errorf("unknown directive @%s%s", tag.Key, node.Suggest(tag.Key, directives))
	case tag.Key == "fetch" && tag.Text != "":
		return tag.Errorf("@fetch takes no colon and no value: the lib is named in FROM")
	case tag.Key != "fetch" && (!hasColon || value == ""):
		return tag.Errorf("@%s needs a colon and a value: write `-- @%[1]s: value`", tag.Key)
	case slices.Contains(single, tag.Key) && s.Options.Get(tag.Key) != nil:
		return tag.Errorf("@%s is given on line %d already", tag.Key, s.Options.Get(tag.Key).Line)
	}
	tag.Text = value
	s.Options.Fields = append(s.Options.Fields, tag)
	return nil
}

// blockDirective refuses a directive in a block comment. To read it would be
// wrong as often as to skip it, since that is also how one is switched off.
func blockDirective(comment string, at node.Pos) error {
	for line := range strings.Lines(comment) {
		for found := inBlock.FindStringSubmatch(line); found != nil; found = inBlock.FindStringSubmatch(found[1][1:]) {
			if tag := parseTag("--"+found[1], at); tag != nil && isDirective(tag) && !mayBeProse(tag) {
				return at.Errorf("the directive @%s is in a block comment: write it as -- @%[1]s at the top of the file, or remove its @", tag.Key)
			}
		}
		at.Line++
	}
	return nil
}

var maskWithoutMark = regexp.MustCompile(`(?i)^[-/#\s]+column\s*:.*=.*\|\s*(mask|hash|redact)(_\w+)?\s*($|[|,-])`)

// unmarkedMask refuses a mask whose directive has lost its @, since the column would be stored in the clear.
func unmarkedMask(comment string, at node.Pos) error {
	if maskWithoutMark.MatchString(Plain(comment)) {
		return at.Errorf("this mask has no @, so it would not be applied: write -- @column:, or remove the line")
	}
	return nil
}
