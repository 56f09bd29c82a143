package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/eskerdb/esker/internal/settings"
)

// flagsFromEnvironment gives each flag that was not passed the value of its variable: ESKER_CACHE_DIR for --cache-dir.
func flagsFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "ESKER_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !flag.Changed && err == nil {
			if err = flags.Set(flag.Name, value); err != nil {
				err = fmt.Errorf("%s: %w", variable, err)
			}
		}
	})
	return err
}

// byteSize is a flag such as 10GiB.
type byteSize int64

func (s *byteSize) Type() string { return "size" }

func (s *byteSize) String() string {
	if *s == 0 {
		return "0"
	}
	return fmt.Sprintf("%.3gGiB", float64(*s)/(1<<30))
}

func (s *byteSize) Set(text string) error {
	bytes, err := settings.ParseCount(text)
	if err != nil {
		return fmt.Errorf("it takes a size, such as 512MiB or 10GB")
	}
	*s = byteSize(bytes)
	return nil
}

func readPassword(file string) (string, error) {
	if file == "" {
		return os.Getenv("ESKER_PASSWORD"), nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("--password-file: %w", err)
	}
	password := strings.TrimRight(string(content), "\r\n")
	if password == "" {
		return "", fmt.Errorf("--password-file: %s is empty", file)
	}
	return password, nil
}
