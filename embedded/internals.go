package embedded

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/jmoiron/sqlx"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
	"go.uber.org/dig"
	"go.uber.org/fx"
	"google.golang.org/grpc"
)

// Temporal has no option for a database driver or for calls within the process. This file, and no other, reads the
// unexported fields that those take. It writes none, and checks the type of each.

// unexported returns a field of the struct that owner points to.
func unexported[T any](owner any, path ...string) (T, error) {
	field := reflect.ValueOf(owner)
	for _, name := range path {
		if field = reflect.Indirect(field); field.Kind() == reflect.Struct {
			field = field.FieldByName(name)
		}
	}
	if field.IsValid() && field.CanAddr() {
		if value, ok := reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Interface().(T); ok {
			return value, nil
		}
	}
	var none T
	return none, fmt.Errorf("%T has no field %v of type %T; build with the module versions that Steadyhands requires", owner, path, none)
}

// poolOf returns the pool that Temporal's SQLite plugin shares among all users of a file.
func poolOf(plugin sqlplugin.AdminDB) (*sqlx.DB, error) { return unexported[*sqlx.DB](plugin, "db") }

// component returns a part of the fx application that owner holds.
func component[T any](owner any) (part T, err error) {
	app, err := unexported[*fx.App](owner, "app")
	if err != nil {
		return part, err
	}
	container, err := unexported[*dig.Container](app, "container")
	if err != nil {
		return part, err
	}
	err = container.Invoke(func(found T) { part = found })
	return part, err
}

// grpcServerOf returns the gRPC server of one of the services.
func grpcServerOf(server temporal.Server, name primitives.ServiceName) (*grpc.Server, error) {
	impl, err := component[*temporal.ServerImpl](server)
	if err != nil {
		return nil, err
	}
	services, err := unexported[[]*temporal.ServicesMetadata](impl, "servicesMetadata")
	for _, service := range services {
		if found, _ := unexported[primitives.ServiceName](service, "serviceName"); found == name {
			return component[*grpc.Server](service)
		}
	}
	return nil, errors.Join(fmt.Errorf("found no %s service", name), err)
}

// methodsOf returns the unary methods of a gRPC server by their full names, each with the server's interceptors.
func methodsOf(server *grpc.Server) (map[string]method, error) {
	interceptor, err := unexported[grpc.UnaryServerInterceptor](server, "opts", "unaryInt")
	if err != nil {
		return nil, err
	}
	services, err := unexported[any](server, "services")
	if err != nil {
		return nil, err
	}
	methods := map[string]method{}
	for service, info := range reflect.ValueOf(services).Seq2() {
		impl, implErr := unexported[any](info.Interface(), "serviceImpl")
		described, err := unexported[map[string]*grpc.MethodDesc](info.Interface(), "methods")
		if err := errors.Join(implErr, err); err != nil {
			return nil, err
		}
		for name, description := range described {
			methods["/"+service.String()+"/"+name] = method{impl, description.Handler, interceptor}
		}
	}
	return methods, nil
}
