package mongodb

import (
	"context"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// The server gives a stored document an _id if it has none. That one is new at
// each build and no part of the model, so it is no column. Any other is.

// lacksID reports whether a command is known to give its documents no _id of their own.
func (e *Engine) lacksID(ctx context.Context, c *command) (bool, error) {
	for _, stage := range slices.Backward(c.Pipeline) {
		if len(stage) != 1 {
			return false, nil
		}
		if lacks, decided := stageLacksID(stage[0]); decided {
			return lacks, nil
		}
	}
	source, err := e.find(ctx, c.Aggregate)
	if source == nil {
		return false, err
	}
	return source.declared().madeID, nil
}

// stageLacksID leaves the question undecided if the stage hands on the _id that it is given.
func stageLacksID(stage bson.E) (lacks, decided bool) {
	arguments, _ := stage.Value.(bson.D)
	id := member[any](arguments, idField)
	switch stage.Key {
	case "$count", "$facet":
		return true, true
	case "$group", "$bucket", "$bucketAuto", "$sortByCount", "$unionWith":
		return false, true
	case "$unset":
		names, _ := stage.Value.(bson.A)
		lacks = slices.Contains(append(slices.Clip(names), stage.Value), any(idField))
		return lacks, lacks
	case "$set", "$addFields":
		return id == "$$REMOVE", id != nil
	case "$project":
		lacks = slices.Contains([]any{false, int32(0), int64(0), 0.0, "$$REMOVE"}, id)
		return lacks, !slices.Contains([]any{nil, true, int32(1), int64(1), 1.0}, id)
	case "$replaceRoot":
		arguments = member[bson.D](arguments, "newRoot")
		fallthrough
	case "$replaceWith":
		mayGiveID := func(f bson.E) bool { return f.Key == idField || strings.HasPrefix(f.Key, "$") }
		return arguments != nil && !slices.ContainsFunc(arguments, mayGiveID), true
	}
	return false, false
}
