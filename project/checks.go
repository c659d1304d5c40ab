package project

import (
	"encoding/json"
	"strings"

	"github.com/interlace-go/interlace/project/internal/node"
)

// argument is Value for a check, which may compare it with text: there 1.10 is
// not 1.1, nor True true.
func argument(n *node.Node) any {
	switch value := n.Value().(type) {
	case float64:
		return json.Number(n.Text)
	case []any:
		for i, item := range n.Items {
			if value[i] = argument(item); item.Is(node.Bool) && item.Text != strings.ToLower(item.Text) {
				value[i] = item.Text
			}
		}
		return value
	case map[string]any:
		for _, f := range n.Fields {
			value[f.Key] = argument(f)
		}
		return value
	default:
		return value
	}
}
