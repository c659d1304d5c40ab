//go:build unix

package compile

import (
	"time"

	"golang.org/x/sys/unix"
)

// changeTime returns when a file last changed in any way. Unlike the time of
// modification, no program can set it back.
func changeTime(path string) (at time.Time, inode uint64, known bool) {
	var stat unix.Stat_t
	known = unix.Stat(path, &stat) == nil
	return time.Unix(stat.Ctim.Unix()), stat.Ino, known
}
