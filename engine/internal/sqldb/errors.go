package sqldb

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"unicode/utf8"

	"github.com/interlace-go/interlace/engine"
)

// explain turns a driver's error into an *engine.Error, or into the reason why ctx ended.
func (e *Engine) explain(ctx context.Context, s Statement, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	message, offset := e.opts.Driver.Explain(s.SQL, err)
	if errors.Is(err, engine.ErrLocked) {
		message = err.Error()
	}
	return &engine.Error{Offset: s.origin(offset), Message: message, Err: err}
}

// Unwrapped moves the offset of a failure of prefix+query+… into query.
func Unwrapped(err error, prefix, query string) error {
	var e *engine.Error
	if !errors.As(err, &e) {
		return err
	}
	moved := *e
	if moved.Offset -= len(prefix); moved.Offset < 0 {
		moved.Offset = -1
	}
	moved.Offset = min(moved.Offset, len(query))
	return &moved
}

// ByteOffset returns the offset in text that follows n characters.
func ByteOffset(text string, n int) int {
	offset := 0
	for ; n > 0 && offset < len(text); n-- {
		_, size := utf8.DecodeRuneInString(text[offset:])
		offset += size
	}
	return offset
}

// ConnectError explains why a first connection failed; refusal is the server's
// reason, if it gave one. It neither quotes nor wraps the driver's error: one
// misplaced character in a DSN makes a password part of a host's, user's or
// database's name, and drivers repeat those.
func ConnectError(ctx context.Context, name string, err error, refusal string) error {
	var (
		errno       syscall.Errno
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
		network     net.Error
		cause       error
	)
	switch {
	case ctx.Err() != nil:
		cause = ctx.Err()
	case refusal != "":
		cause = errors.New(refusal)
	case errors.As(err, &dns):
		cause = errors.New("the host's name did not resolve")
	case errors.As(err, &certificate):
		cause = errors.New("the server's TLS certificate is not trusted for this host")
	case errors.As(err, &errno):
		cause = errno
	case errors.As(err, &network) && network.Timeout():
		cause = errors.New("the server did not answer in time")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		cause = errors.New("the server closed the connection")
	default:
		cause = errors.New("the driver failed; check the address and the TLS settings")
	}
	return fmt.Errorf("%s: cannot connect: %w", name, cause)
}

// Unplaced drops the offset from the failure of a statement that the caller never saw.
func Unplaced(err error) error {
	var e *engine.Error
	if !errors.As(err, &e) {
		return err
	}
	return &engine.Error{Offset: -1, Message: e.Message, Err: e.Err}
}
