// Package calendar converts between instants, wall clocks, dates and their text.
//
// A date is a day number and an instant a count of seconds, both from 1970-01-01. [Days] and
// [Civil] convert dates. A [Zone], from [Load], converts an instant to local seconds (what
// the same count would be if the wall clock were UTC's) and back. [AppendDate] and its
// siblings print, [ParseDate] and [ParseDateTime] read the standard forms, and [BestEffort]
// reads most others. Nothing allocates once a zone is loaded.
package calendar
