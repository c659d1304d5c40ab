//go:build !unix

package compile

import "time"

func changeTime(string) (at time.Time, inode uint64, known bool) { return time.Time{}, 0, false }
