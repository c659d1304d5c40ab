package header

import (
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/project/internal/node"
)

// YAMLKeys are the options of a YAML header.
var YAMLKeys = node.Keys{
	Vital: []string{
		"name", "materialise", "strategy", "key", "time_column", "interval", "backfill", "cursor", "dialect", "engine",
		"depends_on", "columns", "checks", "target", "path", "format", "environments", "on_schema_change", "history", "probe",
		"tenant_key",
	},
	Others: []string{"tags", "owner", "description", "schedule", "timeout", "retries", "shared"},
	Aliases: map[string]string{
		"unique_key": "key", "primary_key": "key", "incremental_strategy": "strategy", "materialization": "materialise",
		"materialisation": "materialise", "tests": "checks", "audits": "checks", "constraints": "checks",
	},
}

var yamlKeys = slices.Concat(YAMLKeys.Vital, YAMLKeys.Others)

var (
	// yamlKey makes a comment recognisably ours. Prose that starts with
	// "Interlace:" is not, unless options follow.
	yamlKey = regexp.MustCompile(`(?m)^[ \t*{]*["']?(interlace(["']?[ \t]*:|\s*\{|\s+\w+:\s)|(?i:interlace)[ \t]*:\s*(\{|\n\s*\w+:\s))`)
	// flowKey is the key anywhere within a comment that is one { }.
	flowKey = regexp.MustCompile(`(?s)^[\s*]*\{.*[{,]\s*["']?interlace["']?\s*:`)
	// nearMiss is our name, some punctuation, then one of our options, which prose hardly has.
	nearMiss = regexp.MustCompile(`(?im)(^|[,{])[ \t*+!@\[]*["']?interlace["']?\s*[:=\]{(]=?[\s*{(>-]*["']?(` + strings.Join(yamlKeys, "|") + `)["']?\s*[:=]`)

	lineKey  = regexp.MustCompile(`^\s*interlace:\s*(\{|$)`)
	margin   = regexp.MustCompile(`(?m)^[ \t]*\*( |$)`)
	lineHead = regexp.MustCompile(`(?m)^[ \t*{\p{Z}\p{Cf}]+`)
)

func mentionsUs(text string) bool { return strings.Contains(strings.ToLower(Plain(text)), "interlace") }

// headerStart returns where in the plain text of a comment a header starts, or -1.
func headerStart(plain string) int {
	if !mentionsUs(plain) {
		return -1
	}
	for _, form := range []*regexp.Regexp{flowKey, yamlKey, nearMiss} {
		if found := form.FindStringIndex(plain); found != nil {
			return found[0]
		}
	}
	return -1
}

// lineHeader refuses a YAML header that is written in line comments.
func (s *splitter) lineHeader(comment string, at node.Pos) error {
	text, above := Plain(strings.TrimLeft(comment, "-/#")), s.above
	s.above = text
	if both := above + "\n" + text; mentionsUs(both) && (lineKey.MatchString(text) || nearMiss.MatchString(both)) {
		return at.Errorf("the header must be a block comment: /* interlace: {...} */")
	}
	return nil
}

// yaml reads a block comment, if it is a header.
func (s *splitter) yaml(comment string, at node.Pos) error {
	text := strings.Trim(comment[2:len(comment)-2], "*")
	plain := Plain(text)
	start := headerStart(plain)
	if start < 0 {
		return blockDirective(plain, at)
	}
	// What stands above the key, such as a licence, is not YAML.
	above := strings.Count(plain[:start], "\n")
	at, text = at.After(plain[:start]), strings.SplitN(text, "\n", above+1)[above]
	// Further into a line, an odd character may be part of a value.
	text = lineHead.ReplaceAllStringFunc(strings.ReplaceAll(text, "\u00a0", " "), Plain)
	root, err := node.ParseYAML(strings.TrimLeft(margin.ReplaceAllString(text, ""), " \t"), at)
	if err != nil {
		return err
	}
	key := -1
	if root.Is(node.Map) {
		key = slices.IndexFunc(root.Fields, func(f *node.Node) bool { return strings.EqualFold(Plain(f.Key), "interlace") })
	}
	if key < 0 {
		return at.Errorf("malformed header: write `interlace: {key: value}`, with a space after each colon")
	}
	for i, f := range root.Fields {
		if i > key || slices.Contains(yamlKeys, f.Key) {
			return f.Errorf("%q is outside the header: indent it below interlace:", f.Key)
		}
	}
	options := root.Fields[key]
	if !options.Is(node.Map, node.Null) {
		return options.Errorf("malformed header: interlace: must hold a map of options, such as {strategy: merge}")
	}
	for _, f := range options.Fields {
		f.Key = strings.TrimSpace(Plain(f.Key))
	}
	options.Kind = node.Map
	return s.set(YAML, options)
}
