package relation

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const secondsPerDay = 24 * 60 * 60

// DuckDB's infinities are the extremes of each type. Those of a date lie beyond any timestamp.
var (
	lastTime, firstTime = time.UnixMicro(math.MaxInt64).UTC(), time.UnixMicro(-math.MaxInt64).UTC()
	lastDay, firstDay   = midnight(math.MaxInt32), midnight(-math.MaxInt32)
)

func midnight(day arrow.Date32) time.Time { return time.Unix(int64(day)*secondsPerDay, 0).UTC() }

// instant gives an infinity the same time, whatever its unit.
func instant(v arrow.Timestamp, unit arrow.TimeUnit) time.Time {
	switch v {
	case math.MaxInt64:
		return lastTime
	case -math.MaxInt64:
		return firstTime
	}
	return v.ToTime(unit)
}

// infinite returns 1 or -1 for an infinity, and 0 for any other time.
func infinite(t time.Time) int64 {
	switch {
	case t.Equal(lastTime), t.Equal(lastDay):
		return 1
	case t.Equal(firstTime), t.Equal(firstDay):
		return -1
	}
	return 0
}

func timestampOf(t time.Time) (_ arrow.Timestamp, fits bool) {
	const most = math.MaxInt64 / 1_000_000
	if seconds := t.Unix(); -most < seconds && seconds < most || t.After(firstTime) && t.Before(lastTime) {
		return arrow.Timestamp(t.UnixMicro()), true
	}
	sign := infinite(t)
	return arrow.Timestamp(sign * math.MaxInt64), sign != 0
}

func dateOf(t time.Time) (_ arrow.Date32, fits bool) {
	if sign := infinite(t); sign != 0 {
		return arrow.Date32(sign * math.MaxInt32), true
	}
	year, month, day := t.Date()
	days := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
	return arrow.Date32(days), -math.MaxInt32 < days && days < math.MaxInt32
}

// timeWriters is keyed by the tag's option.
var timeWriters = map[string]writer{
	"":          timeWriter(arrow.FixedWidthTypes.Timestamp_us, timestampOf),
	"timestamp": timeWriter(&arrow.TimestampType{Unit: arrow.Microsecond}, timestampOf),
	"date":      timeWriter(arrow.FixedWidthTypes.Date32, dateOf),
}

func timeWriter[T any](typ arrow.DataType, convert func(time.Time) (T, bool)) writer {
	return writer{typ, func(b array.Builder, v reflect.Value) error {
		t := as[time.Time](v)
		value, fits := convert(t)
		if !fits {
			return fmt.Errorf("the year %d does not fit a %s", t.Year(), typ.Name())
		}
		b.(interface{ Append(T) }).Append(value)
		return nil
	}}
}
