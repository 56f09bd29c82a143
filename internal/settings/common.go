package settings

import (
	"fmt"

	"github.com/eskerdb/esker/internal/calendar"
)

// SessionTimezone is read wherever a time is parsed, printed or taken apart.
var SessionTimezone = declare("session_timezone", "String", "UTC",
	"The zone of DateTime values whose type names none.", func(name string) (string, error) {
		if name == "" || name == "UTC" {
			return "UTC", nil
		}
		if _, err := calendar.Load(name); err != nil {
			return "", fmt.Errorf("there is no such time zone")
		}
		return name, nil
	})
