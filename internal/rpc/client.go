package rpc

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"

	"connectrpc.com/connect"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/rpc/wire"
)

// coordinatorURL is only a label: the dialler knows the address, and adds TLS.
const coordinatorURL = "http://coordinator"

// Client is a coordinator in another process. It connects when it is first called, and never repeats a call.
type Client struct {
	addr  string
	conns *pool
	stub  wire.CoordinatorClient
}

var _ protocol.Coordinator = (*Client)(nil)

// Dial returns the coordinator behind a Secure listener at HOST:PORT.
func Dial(addr string, token Token) *Client { return newClient(addr, secureDialer(token)) }

// DialUnix returns the coordinator behind a bare Unix socket.
func DialUnix(path string) *Client {
	return newClient(path, func(ctx context.Context, path string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	})
}

func newClient(addr string, dial dialer) *Client {
	// A connection for each of a large machine's slots. They are all to one host, and busy nearly all the time.
	const idle = 1024
	conns := newPool(dial, addr, idle, idle)
	return &Client{addr: addr, conns: conns, stub: wire.NewCoordinatorClient(conns, coordinatorURL,
		connect.WithReadMaxBytes(maxMessage),
		connect.WithSendMaxBytes(maxMessage),
		connect.WithAcceptCompression("gzip", nil, nil))}
}

// Close drops every connection, which fails the calls under way. A later call connects afresh.
func (c *Client) Close() { c.conns.drop() }

// LocalIP returns the address of this host from which the coordinator is reached.
func (c *Client) LocalIP(ctx context.Context) (string, error) {
	var local net.Addr
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { local = got.Conn.LocalAddr() }}
	request, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), http.MethodHead, coordinatorURL, nil)
	if err != nil {
		return "", err
	}
	response, err := c.conns.Do(request)
	if err != nil {
		return "", c.decodeError(ctx, err)
	}
	response.Body.Close()
	tcp, ok := local.(*net.TCPAddr)
	if !ok {
		return "", fmt.Errorf("the coordinator at %s is not reached by IP", c.addr)
	}
	return tcp.AddrPort().Addr().Unmap().String(), nil
}

// Describe implements protocol.Coordinator.
func (c *Client) Describe(ctx context.Context) (protocol.Job, error) {
	job, err := c.stub.Describe(ctx, &wire.Empty{})
	if err != nil {
		return protocol.Job{}, c.decodeError(ctx, err)
	}
	return decodeJob(job), nil
}

// Recap implements protocol.Coordinator.
func (c *Client) Recap(ctx context.Context, from int) (protocol.Recap, error) {
	page, err := c.stub.Recap(ctx, &wire.RecapRequest{From: int64(from)})
	if err != nil {
		return protocol.Recap{}, c.decodeError(ctx, err)
	}
	return decodeRecap(page), nil
}

// Join implements protocol.Coordinator.
func (c *Client) Join(ctx context.Context, hello protocol.Hello, obey func(protocol.Order)) error {
	orders, err := c.stub.Join(ctx, encodeHello(hello))
	if err != nil {
		return c.decodeError(ctx, err)
	}
	defer orders.Close() //nolint:errcheck // only read
	for orders.Receive() {
		order := decodeOrder(orders.Msg())
		obey(order)
		if order.End != nil {
			return nil
		}
	}
	if err := orders.Err(); err != nil {
		return c.decodeError(ctx, err)
	}
	return protocol.ErrNoSession
}

// Next implements protocol.Coordinator.
func (c *Client) Next(ctx context.Context, request protocol.Request) (protocol.Assignment, error) {
	assignment, err := c.stub.Next(ctx, encodeRequest(request))
	if err != nil {
		return protocol.Assignment{}, c.decodeError(ctx, err)
	}
	return decodeAssignment(assignment), nil
}

// Heartbeat implements protocol.Coordinator.
func (c *Client) Heartbeat(ctx context.Context, beat protocol.Beat) error {
	_, err := c.stub.Heartbeat(ctx, encodeBeat(beat))
	return c.decodeError(ctx, err)
}

// Locate implements protocol.Coordinator.
func (c *Client) Locate(ctx context.Context, round, stage, from int) ([]plan.MapOutput, error) {
	found, err := c.stub.Locate(ctx, &wire.LocateRequest{Round: int64(round), Stage: int64(stage), From: int64(from)})
	if err != nil {
		return nil, c.decodeError(ctx, err)
	}
	return each(found.Outputs, decodeMapOutput), nil
}

// Profile implements protocol.Coordinator.
func (c *Client) Profile(ctx context.Context, worker string, profile []byte) error {
	_, err := c.stub.Profile(ctx, &wire.CPUProfile{Worker: []byte(worker), Data: profile})
	return c.decodeError(ctx, err)
}

// Shipment implements protocol.Coordinator.
func (c *Client) Shipment(ctx context.Context, offset int64) ([]byte, error) {
	page, err := c.stub.Shipment(ctx, &wire.ShipmentRequest{Offset: offset})
	return page.GetData(), c.decodeError(ctx, err)
}

// Deliver implements protocol.Coordinator. If contents fails, so does the coordinator's reader.
func (c *Client) Deliver(ctx context.Context, attempt plan.AttemptID, part int, contents io.Reader) (string, error) {
	chunks, err := c.stub.Deliver(ctx)
	if err != nil {
		return "", c.decodeError(ctx, err)
	}
	readErr := sendChunks(chunks.Send, &wire.Chunk{Attempt: uint64(attempt), Part: int64(part)}, contents)
	delivered, err := chunks.CloseAndReceive()
	if readErr != nil {
		return "", readErr
	}
	if err != nil {
		return "", c.decodeError(ctx, err)
	}
	return string(delivered.Staged), nil
}

// sendChunks returns only an error of contents. Why a send failed is told by the call's answer.
func sendChunks(send func(*wire.Chunk) error, chunk *wire.Chunk, contents io.Reader) error {
	buffer := buffers.Get().(*copyBuffer)
	defer buffers.Put(buffer)
	for !chunk.Last {
		n, err := contents.Read(buffer[:])
		chunk.Data, chunk.Last = buffer[:n], err == io.EOF
		if err != nil && !chunk.Last {
			return err
		}
		if send(chunk) != nil {
			break
		}
	}
	return nil
}
