package embedded

import (
	"context"
	"maps"
	"runtime"
	"sync/atomic"

	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// maxMessageSize is gRPC's default limit. A larger request takes the network, where the server judges it.
const maxMessageSize = 4 << 20

// A shortcut carries the gRPC calls that stay within this process straight to their handlers. They pass the same
// interceptors as any call, the token's check included, and share no memory with the caller; they skip only the
// transport. While the shortcut is closed, calls take the network.
type shortcut struct {
	methods atomic.Pointer[map[string]method]
}

type method struct {
	service     any
	handler     grpc.MethodHandler
	interceptor grpc.UnaryServerInterceptor
}

// open takes the methods of a server that has started.
func (s *shortcut) open(server temporal.Server) error {
	all := map[string]method{}
	for _, name := range []primitives.ServiceName{primitives.HistoryService, primitives.MatchingService, primitives.FrontendService} {
		grpcServer, err := grpcServerOf(server, name)
		if err != nil {
			return err
		}
		methods, err := methodsOf(grpcServer)
		if err != nil {
			return err
		}
		maps.Copy(all, methods)
	}
	s.methods.Store(&all)
	return nil
}

func (s *shortcut) close() error {
	s.methods.Store(nil)
	return nil
}

// dialOption must come after a connection's other interceptors.
func (s *shortcut) dialOption() grpc.DialOption { return grpc.WithChainUnaryInterceptor(s.intercept) }

func (s *shortcut) intercept(ctx context.Context, name string, request, reply any, conn *grpc.ClientConn, network grpc.UnaryInvoker, options ...grpc.CallOption) error {
	var m method
	if methods := s.methods.Load(); methods != nil {
		m = (*methods)[name]
	}
	if m.handler == nil {
		return network(ctx, name, request, reply, conn, options...)
	}
	wire, err := proto.Marshal(request.(proto.Message))
	if err != nil || len(wire) > maxMessageSize {
		return network(ctx, name, request, reply, conn, options...)
	}
	growStack()
	stream := &localStream{name: name}
	defer stream.deliver(options)
	if err := m.call(ctx, stream, wire, reply.(proto.Message)); err != nil {
		if _, isStatus := status.FromError(err); ctx.Err() != nil {
			return status.FromContextError(ctx.Err()).Err()
		} else if !isStatus {
			return status.FromContextError(err).Err()
		}
		return status.Convert(err).Err()
	}
	return nil
}

// growStack makes room for a handler at once. The stack would otherwise be copied several times, deep within it.
//
//go:noinline
func growStack() {
	var room [40 << 10]byte
	runtime.KeepAlive(&room)
}

func (m method) call(caller context.Context, stream *localStream, request []byte, reply proto.Message) error {
	if err := caller.Err(); err != nil {
		return err
	}
	ctx, cancel := asReceived(caller)
	defer cancel()
	decode := func(into any) error { return proto.Unmarshal(request, into.(proto.Message)) }
	response, err := m.handler(m.service, grpc.NewContextWithServerTransportStream(ctx, stream), decode, m.interceptor)
	if err != nil {
		return err
	}
	wire, err := proto.Marshal(response.(proto.Message))
	if err != nil {
		return err
	}
	return proto.Unmarshal(wire, reply)
}

// asReceived returns what a server would know of the caller's context: its metadata, deadline and end, but no values.
func asReceived(caller context.Context) (context.Context, func()) {
	sent, _ := metadata.FromOutgoingContext(caller)
	ctx := metadata.NewIncomingContext(context.Background(), sent)
	var cancel context.CancelFunc
	if deadline, ok := caller.Deadline(); ok {
		ctx, cancel = context.WithDeadline(ctx, deadline)
	} else {
		ctx, cancel = context.WithCancel(ctx)
	}
	detach := context.AfterFunc(caller, cancel)
	return ctx, func() { detach(); cancel() }
}

// A localStream collects the metadata with which a handler answers.
type localStream struct {
	name            string
	header, trailer metadata.MD
}

func (s *localStream) Method() string                  { return s.name }
func (s *localStream) SendHeader(md metadata.MD) error { return s.SetHeader(md) }

func (s *localStream) SetHeader(md metadata.MD) error {
	s.header = metadata.Join(s.header, md)
	return nil
}

func (s *localStream) SetTrailer(md metadata.MD) error {
	s.trailer = metadata.Join(s.trailer, md)
	return nil
}

func (s *localStream) deliver(options []grpc.CallOption) {
	for _, option := range options {
		switch wanted := option.(type) {
		case grpc.HeaderCallOption:
			*wanted.HeaderAddr = s.header
		case grpc.TrailerCallOption:
			*wanted.TrailerAddr = s.trailer
		}
	}
}
