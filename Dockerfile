# The worker. It runs no command itself: sandboxes are containers of the host's engine, beside this one.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
# The tag `release` embeds the sandbox's runner, so that the image needs no Go.
RUN cd sandbox && go run ./prebuild linux-$TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -tags release -trimpath -ldflags='-s -w' -o /out/ ./cmd/worker ./cmd/starter

FROM alpine:3.22
RUN apk add --no-cache ca-certificates git openssh-client
COPY --from=build /out/ /usr/local/bin/
# The engine mounts folders of the home into sandboxes, so bind the home at the same path as it has on the host.
ENV STEADY_HOME=/var/lib/steady STEADY_WORKER_LISTEN=0.0.0.0:9090 STEADY_LOG_FORMAT=json
EXPOSE 9090
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["wget", "-q", "-O", "/dev/null", "http://127.0.0.1:9090/readyz"]
ENTRYPOINT ["worker"]
