// Package onewrite sends an HTTP/1 reply in one system call. net/http buffers 4 KiB,
// so it takes two or three for a usual load, and each costs more than the decision did.
package onewrite

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

// Enable prepares a server, which must then serve the listener that is returned.
func Enable(server *http.Server, bound *net.TCPListener) net.Listener {
	server.ConnContext = func(ctx context.Context, accepted net.Conn) context.Context {
		if secured, ok := accepted.(*tls.Conn); ok {
			accepted = secured.NetConn()
		}
		return context.WithValue(ctx, connKey{}, accepted)
	}
	return listener{bound}
}

type connKey struct{}

type listener struct{ *net.TCPListener }

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return &conn{TCPConn: accepted}, nil
}

type conn struct {
	*net.TCPConn
	// TLS may write from the goroutine that reads.
	mutex sync.Mutex
	// gathered is nil unless a reply is being gathered.
	gathered *gathering
}

// Gather holds back what is written to w until send is called. The lasting
// pieces stay as they are until then, so what comes from them is not copied.
func Gather(w http.ResponseWriter, r *http.Request, lasting [][]byte) (send func()) {
	c, enabled := r.Context().Value(connKey{}).(*conn)
	// HTTP/2 shares its connection among requests, and has a larger buffer.
	if !enabled || r.ProtoMajor != 1 {
		return func() {}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.gathered = gatherings.Get().(*gathering)
	c.gathered.lasting = lasting
	return func() {
		_ = http.NewResponseController(w).Flush()
		c.release()
	}
}

func (c *conn) Write(data []byte) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.gathered == nil {
		return c.TCPConn.Write(data)
	}
	if !c.gathered.add(data) {
		if err := c.gathered.sendWith(data, c.TCPConn); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (c *conn) release() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	// net/http believes that the reply went out, so it must not use the connection again.
	if err := c.gathered.sendWith(nil, c.TCPConn); err != nil {
		_ = c.Close()
	}
	c.gathered.lasting = nil
	gatherings.Put(c.gathered)
	c.gathered = nil
}
