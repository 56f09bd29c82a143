// Package clients tests Esker with real client libraries.
package clients
