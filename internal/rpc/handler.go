package rpc

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"

	"connectrpc.com/connect"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/rpc/wire"
)

// Serve lets workers call c through l, and returns at once. A call's context ends when its connection closes.
func Serve(l net.Listener, c protocol.Coordinator) *Server {
	mux := http.NewServeMux()
	mux.Handle(wire.NewCoordinatorHandler(handler{c},
		connect.WithReadMaxBytes(maxMessage),
		connect.WithSendMaxBytes(maxMessage),
		connect.WithCompression("gzip", nil, nil)))
	return serve(l, mux)
}

// handler turns wire messages into calls of the coordinator.
type handler struct {
	coordinator protocol.Coordinator
}

func (h handler) Describe(ctx context.Context, _ *wire.Empty) (*wire.Job, error) {
	job, err := h.coordinator.Describe(ctx)
	return encodeJob(job), encodeError(err)
}

func (h handler) Recap(ctx context.Context, request *wire.RecapRequest) (*wire.RecapPage, error) {
	recap, err := h.coordinator.Recap(ctx, int(request.From))
	return encodeRecap(recap), encodeError(err)
}

func (h handler) Join(ctx context.Context, hello *wire.Hello, orders *connect.ServerStream[wire.Order]) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var unsent error // a session cannot go on once it has missed an order
	err := h.coordinator.Join(ctx, decodeHello(hello), func(order protocol.Order) {
		if unsent != nil {
			return
		}
		if unsent = orders.Send(encodeOrder(order)); unsent != nil {
			cancel()
		}
	})
	return cmp.Or(unsent, encodeError(err))
}

func (h handler) Next(ctx context.Context, request *wire.Request) (*wire.Assignment, error) {
	assignment, err := h.coordinator.Next(ctx, decodeRequest(request))
	return encodeAssignment(assignment), encodeError(err)
}

func (h handler) Heartbeat(ctx context.Context, beat *wire.Beat) (*wire.Empty, error) {
	return &wire.Empty{}, encodeError(h.coordinator.Heartbeat(ctx, decodeBeat(beat)))
}

func (h handler) Locate(ctx context.Context, request *wire.LocateRequest) (*wire.Locations, error) {
	outputs, err := h.coordinator.Locate(ctx, int(request.Round), int(request.Stage), int(request.From))
	return &wire.Locations{Outputs: each(outputs, encodeMapOutput)}, encodeError(err)
}

func (h handler) Profile(ctx context.Context, profile *wire.CPUProfile) (*wire.Empty, error) {
	return &wire.Empty{}, encodeError(h.coordinator.Profile(ctx, string(profile.Worker), profile.Data))
}

func (h handler) Shipment(ctx context.Context, request *wire.ShipmentRequest) (*wire.Page, error) {
	data, err := h.coordinator.Shipment(ctx, request.Offset)
	return &wire.Page{Data: data}, encodeError(err)
}

func (h handler) Deliver(ctx context.Context, chunks *connect.ClientStream[wire.Chunk]) (*wire.Delivered, error) {
	contents := &chunkReader{chunks: chunks}
	if err := contents.receive(); err != nil {
		return nil, err
	}
	staged, err := h.coordinator.Deliver(ctx, plan.AttemptID(contents.chunk.Attempt), int(contents.chunk.Part), contents)
	// An answer to a caller that is still sending can be lost in the connection's reset.
	_, _ = io.Copy(io.Discard, contents)
	return &wire.Delivered{Staged: []byte(staged)}, encodeError(err)
}

// chunkReader reads a delivered part. It gives io.EOF only after the last chunk.
type chunkReader struct {
	chunks *connect.ClientStream[wire.Chunk]
	chunk  *wire.Chunk // its Data is what is still to be read
}

func (r *chunkReader) receive() error {
	if !r.chunks.Receive() {
		return cmp.Or(r.chunks.Err(), io.ErrUnexpectedEOF)
	}
	r.chunk = r.chunks.Msg()
	return nil
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.chunk.Data) == 0 {
		if r.chunk.Last {
			return 0, io.EOF
		}
		if err := r.receive(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.chunk.Data)
	r.chunk.Data = r.chunk.Data[n:]
	return n, nil
}
