package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"syscall"

	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/tcpapi"
)

// serveNative serves the native protocol, if the config gives it an address.
func (s *Server) serveNative(ctx context.Context, config Config, c *coordinator.Coordinator) error {
	if config.TCPListen == "" {
		return nil
	}
	listener, err := s.listen(ctx, config, tcpapi.Refuse, config.TCPListen, config.Password != "")
	if config.TCPOptional && errors.Is(err, syscall.EADDRINUSE) {
		slog.Warn("the native protocol is off, since its port is taken; choose another with --tcp-listen", "address", config.TCPListen)
		return nil
	} else if err != nil {
		return err
	}
	s.TCPAddress = listener.Addr().String()
	front, drained := tcpapi.Serve(listener, c, config.ClientTimeout), make(chan struct{})
	go func() { // so that it drains while HTTP does
		defer close(drained)
		<-s.closing
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer cancel()
		front.Shutdown(ctx)
	}()
	s.onClose(func() { <-drained })
	return nil
}

// loadCertificate sets the server up for TLS, if the config asks for that.
func (s *Server) loadCertificate(config Config) error {
	if config.TLSCert == "" && config.TLSKey == "" {
		return nil
	}
	if config.TLSCert == "" || config.TLSKey == "" {
		return errors.New("--tls-cert and --tls-key go together")
	}
	certificate, err := tls.LoadX509KeyPair(config.TLSCert, config.TLSKey)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	// HTTP/2 is not offered: a failure in the middle of a result is marked by breaking the connection.
	s.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	return nil
}

func (s *Server) secured(listener net.Listener) net.Listener {
	if s.tls == nil {
		return listener
	}
	return tls.NewListener(listener, s.tls)
}

func (s *Server) scheme() string {
	if s.tls == nil {
		return "http"
	}
	return "https"
}
