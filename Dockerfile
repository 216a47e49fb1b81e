FROM --platform=$BUILDPLATFORM golang:1.27-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=0.0.0-dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /hookline ./cmd/hookline

FROM alpine:3.22
# PostgreSQL is used when HOOKLINE_DATABASE_URL is unset; tini reaps orphaned processes.
RUN apk add --no-cache ca-certificates postgresql17 tini \
    && addgroup -S -g 10001 hookline \
    && adduser -S -u 10001 -G hookline -H -h /var/lib/hookline hookline \
    && install -d -m 700 -o hookline -g hookline /var/lib/hookline
COPY --from=build /hookline /usr/local/bin/hookline
USER 10001:10001
ENV HOOKLINE_LISTEN=0.0.0.0:8080 HOOKLINE_DATA_DIR=/var/lib/hookline
VOLUME /var/lib/hookline
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=30s CMD wget -q -Y off -O /dev/null "http://127.0.0.1:${HOOKLINE_LISTEN##*:}/readyz"
ENTRYPOINT ["tini", "--", "hookline"]
CMD ["serve"]
