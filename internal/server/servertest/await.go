package servertest

import "time"

// Await waits until a statement gives the answer, and fails the test if that takes unreasonably long.
func (c Client) Await(statement, want string) {
	c.T.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		got, err := c.Try(c.T.Context(), statement)
		if err == nil && got == want {
			return
		}
		if time.Now().After(deadline) {
			c.T.Fatalf("%.300s\n got: %q, %v\nwant: %q", statement, got, err, want)
		}
	}
}
