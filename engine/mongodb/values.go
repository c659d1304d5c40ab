package mongodb

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/interlace-go/interlace/engine/internal/cell"
)

// kindNames are the names that $type gives.
var kindNames = map[bson.Type]string{
	bson.TypeString: "string", bson.TypeObjectID: "objectId", bson.TypeBoolean: "bool", bson.TypeDateTime: "date", bson.TypeBinary: "binData",
	bson.TypeInt32: "int", bson.TypeInt64: "long", bson.TypeDouble: "double", bson.TypeDecimal128: "decimal",
}

// fromBSON returns a field's value as package cell takes it.
func fromBSON(v bson.RawValue, to columnType) (any, error) {
	switch {
	case v.Type == 0, v.Type == bson.TypeNull, v.Type == bson.TypeUndefined:
		return nil, nil
	case to.name == jsonType.name:
		return extendedJSON(v, false)
	case !to.holds(kindNames[v.Type]):
		return nil, fmt.Errorf("a %s appeared while the documents were being read as %s: run again", v.Type, to.name)
	}
	switch v.Type {
	case bson.TypeString:
		return v.StringValue(), nil
	case bson.TypeObjectID:
		return v.ObjectID().Hex(), nil
	case bson.TypeBoolean:
		return v.Boolean(), nil
	case bson.TypeDateTime:
		return v.Time().UTC(), nil
	case bson.TypeDouble:
		return v.Double(), nil
	case bson.TypeDecimal128:
		digits, exponent, err := v.Decimal128().BigInt()
		return cell.Decimal{Int: digits, Scale: int32(-exponent)}, err
	case bson.TypeBinary:
		subtype, data := v.Binary()
		if to.arrow == cell.UUID && subtype == bson.TypeBinaryUUID && len(data) == len(uuid.UUID{}) {
			return [16]byte(data), nil
		}
		return data, nil
	}
	n := v.AsInt64()
	if to.arrow.ID() == arrow.FLOAT64 && (n > 1<<53 || n < -1<<53) {
		return nil, fmt.Errorf("a DOUBLE may round %d: convert the field in the pipeline", n)
	}
	return n, nil
}

func toDocument(fields []arrow.Field, values []any) (bson.D, error) {
	document := make(bson.D, len(fields))
	for i, f := range fields {
		v, err := toBSON(f.Type, values[i])
		if err != nil {
			return nil, cell.ColumnError(f.Name, err)
		}
		document[i] = bson.E{Key: f.Name, Value: v}
	}
	return document, nil
}

// toBSON converts a value from package cell, whose plain type is dt.
func toBSON(dt arrow.DataType, value any) (any, error) {
	switch v := value.(type) {
	case nil, bool, int64, float64, []byte:
		return v, nil
	case float32:
		return float64(v), nil
	case uint64:
		if v > math.MaxInt64 {
			return nil, fmt.Errorf("%d does not fit MongoDB's long", v)
		}
		return int64(v), nil
	case cell.Decimal:
		return bson.ParseDecimal128(v.String())
	case uuid.UUID:
		return bson.Binary{Subtype: bson.TypeBinaryUUID, Data: v[:]}, nil
	case time.Time:
		return v, wholeMilliseconds(v)
	case string:
		if dt.ID() != arrow.EXTENSION {
			return v, nil
		}
		var parsed bson.D
		err := bson.UnmarshalExtJSON([]byte(`{"v":`+v+`}`), false, &parsed)
		return member[any](parsed, "v"), err
	case []any:
		return nestedToBSON(dt, v)
	}
	return nil, fmt.Errorf("MongoDB cannot hold this %s", dt)
}

func nestedToBSON(dt arrow.DataType, values []any) (any, error) {
	switch t := dt.(type) {
	case *arrow.StructType:
		return toDocument(t.Fields(), values)
	case *arrow.ListType:
		items := make(bson.A, len(values))
		for i, v := range values {
			var err error
			if items[i], err = toBSON(t.Elem(), v); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return nil, cell.Unsupported("MongoDB", dt)
}

func wholeMilliseconds(t time.Time) error {
	if t.Nanosecond()%int(time.Millisecond) != 0 {
		return errors.New("a time has microseconds, and MongoDB keeps milliseconds; round it first")
	}
	return nil
}
