package server

import (
	"context"
	"fmt"
	"net/http"

	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/console"
	"github.com/eskerdb/esker/internal/demo"
)

// addConsole serves the console, and gives it the demo to show if the config asks for that.
func addConsole(ctx context.Context, routes *http.ServeMux, config Config, c *coordinator.Coordinator) error {
	options := console.Options{Dir: config.ConsoleDir}
	if config.Demo {
		session, err := c.Login(ctx, "default", config.Password)
		if err == nil {
			defer c.Logout(session)
			err = demo.Install(ctx, c, session)
		}
		if err != nil {
			return fmt.Errorf("--demo: %w", err)
		}
		options.Examples = demo.Examples
	}
	console.Register(routes, options)
	return nil
}
