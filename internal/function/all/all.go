// Package all registers every family of functions. Each family has a file here that imports it.
package all
