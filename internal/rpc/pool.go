package rpc

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

// dialTimeout bounds connecting and shaking hands, which net/http carries on with after the caller has left.
const dialTimeout = 30 * time.Second

type dialer func(ctx context.Context, addr string) (net.Conn, error)

func secureDialer(token Token) dialer {
	config := tlsConfig(token)
	return func(ctx context.Context, addr string) (net.Conn, error) {
		raw, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if bad, ok := errors.AsType[*net.AddrError](err); ok {
			return nil, refusal("%v: want HOST:PORT", bad)
		}
		if err != nil {
			return nil, err
		}
		conn := tls.Client(readAhead(raw), config)
		if err := conn.HandshakeContext(ctx); err != nil {
			raw.Close()
			return nil, explainHandshake(addr, err)
		}
		return conn, nil
	}
}

// pool is an HTTP client whose connections, busy ones included, can all be dropped at once. It uses no proxy and
// follows no redirect.
type pool struct {
	dial              dialer
	addr              string // if set, it overrides every URL's host
	idle, idlePerHost int

	mu        sync.Mutex
	transport *http.Transport    // nil until needed; replaced whole, so no call can pick up a dropped connection
	cut       context.CancelFunc // closes every connection that transport has made
}

func newPool(dial dialer, addr string, idle, idlePerHost int) *pool {
	return &pool{dial: dial, addr: addr, idle: idle, idlePerHost: idlePerHost}
}

// Do sends a request, and refuses an answer that is not from Thresh.
func (p *pool) Do(request *http.Request) (*http.Response, error) {
	response, err := p.current().RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.Header.Get("Server") != serverName {
		response.Body.Close()
		return nil, notThresh(cmp.Or(p.addr, request.URL.Host))
	}
	return response, nil
}

func (p *pool) current() *http.Transport {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transport == nil {
		life, cut := context.WithCancel(context.Background())
		p.cut = cut
		p.transport = &http.Transport{
			DialContext: func(_ context.Context, _, addr string) (net.Conn, error) {
				return p.connect(life, cmp.Or(p.addr, addr))
			},
			MaxIdleConns:        p.idle,
			MaxIdleConnsPerHost: p.idlePerHost,
			DisableCompression:  true,
		}
	}
	return p.transport
}

// connect makes a connection that closes when life ends.
func (p *pool) connect(life context.Context, addr string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(life, dialTimeout)
	defer cancel()
	conn, err := p.dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	return &pooledConn{Conn: conn, release: context.AfterFunc(life, func() { conn.Close() })}, nil
}

func (p *pool) drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transport != nil {
		p.cut()
		p.transport = nil
	}
}

type pooledConn struct {
	net.Conn
	release func() bool
}

func (c *pooledConn) Close() error {
	c.release()
	return c.Conn.Close()
}
