package compile

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/interlace-go/interlace/fingerprint"
)

// A file's change time is only as fine as the system's clock tick, so a hash
// is kept only once the file has been left alone for longer than any tick.
const settleTime = 2 * time.Second

// FileHash returns a hash of a file's contents. It reads the file only if that
// may have changed since an earlier call, in this process or another.
func (c *Compiler) FileHash(path string, info fs.FileInfo) (string, error) {
	changed, inode, known := changeTime(path)
	if !known || time.Since(changed) < settleTime {
		return hashFile(path)
	}
	id := fingerprint.Strings("file", path, fmt.Sprint(info.Size(), info.ModTime().UnixNano(), changed.UnixNano(), inode))
	entry := c.analyses.entry(id)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	// It is cached as the analysis of a text is, of which it needs only the hash.
	var stored Analysis
	if entry.analysis == nil && entry.stored != "" && json.Unmarshal([]byte(entry.stored), &stored) == nil {
		entry.analysis = &stored
	}
	if entry.analysis == nil {
		sum, err := hashFile(path)
		if err != nil {
			return "", err
		}
		entry.analysis = &Analysis{Code: sum}
		c.analyses.saveLater(id, entry.analysis)
	}
	return entry.analysis.Code, nil
}

func hashFile(path string) (_ string, err error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return hex.EncodeToString(sum.Sum(nil)), err
}
