// Package testhook lets the module's own tests take a safeguard out, to show that they notice its absence,
// or reach with a few rows what takes many. No flag, setting or exported option reaches it.
package testhook

import "context"

type rulesKey struct{}

// WithoutRules returns a context under which a catalog opens with some of its conflict rules off.
func WithoutRules[Rule ~string](ctx context.Context, rules ...Rule) context.Context {
	return context.WithValue(ctx, rulesKey{}, rules)
}

// DisabledRules returns the rules given to [WithoutRules].
func DisabledRules[Rule ~string](ctx context.Context) []Rule {
	rules, _ := ctx.Value(rulesKey{}).([]Rule)
	return rules
}

type inlineKey struct{}

// WithInlineBytes returns a context under which a catalog opens with another bound on the bitmaps that it keeps in the log.
func WithInlineBytes(ctx context.Context, bytes int) context.Context {
	return context.WithValue(ctx, inlineKey{}, bytes)
}

// InlineBytes returns the bound given to [WithInlineBytes], or 0.
func InlineBytes(ctx context.Context) int {
	bytes, _ := ctx.Value(inlineKey{}).(int)
	return bytes
}
