package govern

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace"
)

// settings is what is stored about the workspace as a whole.
type settings struct {
	Layers    []string      `json:"layers,omitempty"`
	Retention time.Duration `json:"retention,omitempty"`
}

const settingsKey = "workspace"

func (c *change) current() *settings { return cmp.Or(c.workspace.Get(settingsKey), &settings{}) }

func (g *Governor) readSettings(ctx context.Context) (*settings, error) {
	all, err := g.settings.Read(ctx)
	return cmp.Or(all[settingsKey], &settings{}), err
}

// Layers returns the workspace's layers in order. It starts with none.
func (g *Governor) Layers(ctx context.Context) ([]string, error) {
	workspace, err := g.readSettings(ctx)
	return slices.Clone(workspace.Layers), err
}

// SetLayers adds, orders and deletes layers, for an admin. The models of a layer
// that is left out then have none.
func (g *Governor) SetLayers(ctx context.Context, user string, layers ...string) error {
	return g.update(ctx, user, Admin, func(c *change) error { return c.setLayers(layers, nil) })
}

// RenameLayer renames a layer and keeps its models in it, for an admin.
func (g *Governor) RenameLayer(ctx context.Context, user, from, to string) error {
	return g.update(ctx, user, Admin, func(c *change) error {
		layers := slices.Clone(c.current().Layers)
		i := slices.Index(layers, from)
		if i < 0 {
			return fmt.Errorf("layer %q: %w", from, interlace.ErrNotFound)
		}
		layers[i] = to
		return c.setLayers(layers, map[string]string{from: to})
	})
}

const maxLayers = 50

func (c *change) setLayers(layers []string, renamed map[string]string) error {
	if len(layers) > maxLayers {
		return invalid("a workspace can have %d layers", maxLayers)
	}
	for i, name := range layers {
		if strings.TrimSpace(name) == "" || slices.Contains(folded(layers[:i]), folded(layers)[i]) {
			return invalid("the layer name %q is empty or given twice", name)
		}
		if err := checkText("a layer's name", name, maxName); err != nil {
			return err
		}
	}
	c.workspace.Edit(settingsKey).Layers = slices.Clone(layers)
	for id, s := range c.items.All() {
		if s.Layer != "" && !slices.Contains(layers, s.Layer) {
			c.items.Edit(id).Layer = renamed[s.Layer]
		}
	}
	c.log(ActionSettings, nil, 0, "layers: "+strings.Join(layers, ", "))
	return nil
}
