package node

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlPlace is the only form in which the YAML library gives a fault's line.
var yamlPlace = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// ParseYAML reads one YAML document that starts at at. An empty one is nil.
func ParseYAML(text string, at Pos) (*Node, error) {
	var doc, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for _, into := range []*yaml.Node{&doc, &second} {
		if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
			return nil, yamlError(err, text, at)
		}
	}
	if len(doc.Content) == 0 {
		return nil, nil
	}
	c := yamlTree{at: at}
	if len(second.Content) > 0 && second.Content[0].Tag != "!!null" {
		return nil, c.pos(&second).Errorf("a second YAML document starts here: join the two, or use two files")
	}
	return c.convert(doc.Content[0], 0)
}

func yamlError(err error, text string, at Pos) error {
	message := err.Error()
	if m := yamlPlace.FindStringSubmatch(message); m != nil {
		if line, err := strconv.Atoi(m[1]); err == nil {
			at.Line += min(line-1, strings.Count(text, "\n"))
		}
		message = message[len(m[0]):]
	}
	if strings.Contains(text, "\n\t") {
		message += " (YAML is indented with spaces, not tabs)"
	}
	return at.Errorf("malformed YAML: %s", message)
}

type yamlTree struct {
	at    Pos
	count int
}

func (c *yamlTree) pos(y *yaml.Node) Pos { return Pos{c.at.File, c.at.Line + y.Line - 1} }

func (c *yamlTree) convert(y *yaml.Node, depth int) (*Node, error) {
	n := &Node{Pos: c.pos(y)}
	if c.count++; depth > MaxDepth || c.count > MaxNodes {
		return nil, n.Errorf("the YAML nests deeper than %d levels or holds more than %d values", MaxDepth, MaxNodes)
	}
	switch y.Kind {
	case yaml.AliasNode:
		return c.convert(y.Alias, depth+1)
	case yaml.MappingNode:
		n.Kind = Map
		return n, c.fields(n, y.Content, depth)
	case yaml.SequenceNode:
		n.Kind = List
		for _, child := range y.Content {
			item, err := c.convert(child, depth+1)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
		return n, nil
	}
	n.Kind, n.Text = String, y.Value
	switch y.ShortTag() {
	case "!!null":
		n.Kind, n.Text = Null, ""
	case "!!bool":
		n.Kind = Bool
	case "!!int", "!!float":
		n.Kind = Number
	}
	return n, nil
}

func (c *yamlTree) fields(n *Node, pairs []*yaml.Node, depth int) error {
	var inherited []*Node
	seen := make(map[string]bool, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		key := pair[0]
		value, err := c.convert(pair[1], depth+1)
		switch {
		case err != nil:
			return err
		case key.Kind != yaml.ScalarNode:
			return c.pos(key).Errorf("a key must be a plain name: quote a value that starts with { or [")
		case key.ShortTag() == "!!merge":
			for _, parent := range append(value.Items, value) {
				inherited = append(inherited, parent.Fields...)
			}
			continue
		case seen[key.Value]:
			return c.pos(key).Errorf("the key %q is given twice", key.Value)
		}
		seen[key.Value] = true
		value.Key, value.Pos = key.Value, c.pos(key)
		n.Fields = append(n.Fields, value)
	}
	for _, f := range inherited {
		if !seen[f.Key] {
			seen[f.Key] = true
			n.Fields = append(n.Fields, f)
		}
	}
	return nil
}
