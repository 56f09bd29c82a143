# From the repository's root: docker build -f deploy/Dockerfile -t esker .
FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /esker ./cmd/esker

FROM alpine:3
RUN adduser -D -u 10001 esker && install -d -o esker /var/lib/esker /var/cache/esker
COPY --from=build /esker /usr/local/bin/esker
USER 10001
WORKDIR /var/lib/esker
ENV ESKER_CACHE_DIR=/var/cache/esker
EXPOSE 8123 9000
ENTRYPOINT ["esker"]
CMD ["serve", "--listen=0.0.0.0:8123", "--tcp-listen=0.0.0.0:9000"]
