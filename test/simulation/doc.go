// Package simulation runs whole clusters in one process, on a made-up clock, over a bucket and a bus
// that misbehave, and checks every commit against a plain model. It holds only tests;
// docs/guarantees.md says how to run them.
package simulation
