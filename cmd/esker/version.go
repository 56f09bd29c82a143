package main

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/eskerdb/esker/internal/settings"
)

// version is set by a release's build. Otherwise Go knows the module's, from a tag or a commit.
var version string

func versionText() string {
	built := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	return fmt.Sprintf("%s (answers clients as ClickHouse %s)", cmp.Or(version, built, "(devel)"), settings.CompatibleVersion)
}
