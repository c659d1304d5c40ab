package source_test

import (
	"context"
	"fmt"
	"strconv"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/source"
)

func Example() {
	type reading struct {
		sensor  string
		degrees float64
	}
	journal := []reading{{"roof", 11.5}, {"cellar", 9}}

	// The position is the number of entries that have been given.
	sensors := source.New("sensors", source.Func(func(_ context.Context, position string, w *source.Writer) error {
		given, err := strconv.Atoi(position)
		if err != nil {
			w.Reset("latest", []interlace.Column{{Name: "sensor", Type: "VARCHAR"}, {Name: "degrees", Type: "DOUBLE"}}, "sensor")
		}
		for _, r := range journal[given:] {
			w.Insert("latest", r.sensor, r.degrees)
		}
		return w.Commit(strconv.Itoa(len(journal)))
	}))

	ctx := context.Background()
	wh, err := interlace.Open(ctx, interlace.Config{})
	if err != nil {
		panic(err)
	}
	defer wh.Close()
	reg := interlace.NewRegistry()
	if err := reg.Register(sensors.Model("latest", "latest"), interlace.Model{Name: "warmest", SQL: "SELECT max(degrees) AS degrees FROM latest"}); err != nil {
		panic(err)
	}
	for range 2 {
		if _, err := wh.Build(ctx, reg); err != nil {
			panic(err)
		}
		var degrees float64
		err := wh.DB().QueryRowContext(ctx, "FROM warmest").Scan(&degrees)
		fmt.Println(degrees, err)
		journal = append(journal, reading{"roof", 4})
	}
	// Output:
	// 11.5 <nil>
	// 9 <nil>
}
