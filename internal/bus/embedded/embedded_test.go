package embedded

import "testing"

func TestOnlyLoopbackIsOpenWithoutAToken(t *testing.T) {
	for address, allowed := range map[string]bool{
		"": true, "127.0.0.1:4222": true, "[::1]:4222": true, "localhost:4222": true, "secret@0.0.0.0:4222": true,
		":4222": false, "0.0.0.0:4222": false, "nats.example:4222": false, "@0.0.0.0:4222": false, "127.0.0.1": false,
	} {
		if _, err := optionsFor(address); (err == nil) != allowed {
			t.Errorf("%q: %v", address, err)
		}
	}
}
