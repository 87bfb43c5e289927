// A receiver for the tests, made of Pyroscope's own service and messages. It listens on the address in its argument,
// and prints each profile that is pushed as a line of JSON.
package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"

	"connectrpc.com/connect"
	profilev1 "github.com/grafana/pyroscope/api/gen/proto/go/google/v1"
	pushv1 "github.com/grafana/pyroscope/api/gen/proto/go/push/v1"
	"github.com/grafana/pyroscope/api/gen/proto/go/push/v1/pushv1connect"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
)

type push struct {
	Labels  []*typesv1.LabelPair `json:"labels"`
	Profile *profilev1.Profile   `json:"profile"`
}

// A field with a wrong number or type is no error to a decoder, which only sets it aside.
func refuseUnknownFields(message proto.Message) error {
	return protorange.Range(message.ProtoReflect(), func(values protopath.Values) error {
		if part, ok := values.Index(-1).Value.Interface().(protoreflect.Message); ok && len(part.GetUnknown()) > 0 {
			return fmt.Errorf("unknown fields in %s", values.Path)
		}
		return nil
	})
}

func decode(raw []byte) (*profilev1.Profile, error) {
	reader, err := gzip.NewReader(bytes.NewReader(raw))
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	profile := &profilev1.Profile{}
	if err := proto.Unmarshal(plain, profile); err != nil {
		return nil, err
	}
	return profile, refuseUnknownFields(profile)
}

func write(request *pushv1.PushRequest) error {
	if err := refuseUnknownFields(request); err != nil {
		return err
	}
	for _, series := range request.Series {
		for _, sample := range series.Samples {
			profile, err := decode(sample.RawProfile)
			if err != nil {
				return err
			}
			if err := json.NewEncoder(os.Stdout).Encode(push{series.Labels, profile}); err != nil {
				return err
			}
		}
	}
	return nil
}

type pusher struct{}

func (pusher) Push(_ context.Context, request *connect.Request[pushv1.PushRequest]) (*connect.Response[pushv1.PushResponse], error) {
	if err := write(request.Msg); err != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, err)
	}
	return connect.NewResponse(&pushv1.PushResponse{}), nil
}

func main() {
	http.Handle(pushv1connect.NewPusherServiceHandler(pusher{}))
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
