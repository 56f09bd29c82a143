// Package geo registers the functions on coordinates: distances, shapes and geohashes.
package geo

import (
	"math"
	"slices"
	"sync"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

var family = kit.Family{Category: "Geography"}

func init() {
	const syntax = "lon1, lat1, lon2, lat2"
	family.Add("greatCircleDistance", syntax, "Estimates the metres between two points on a sphere of the Earth's size.",
		bindDistance(earthDiameter, sphere(earthDiameter*math.Pi/360)))
	family.Add("greatCircleAngle", syntax, "Estimates the degrees between two points on a sphere.", bindDistance(360/math.Pi, sphere(1)))
	family.Add("geoDistance", syntax, "Estimates the metres between two points on the WGS 84 ellipsoid.", bindDistance(earthDiameter, surface{
		northward: byLatitude(func(lat float64) float64 { return 111132.09 - 566.05*math.Cos(2*lat) + 1.20*math.Cos(4*lat) }),
		eastward: byLatitude(func(lat float64) float64 {
			return 111415.13*math.Cos(lat) - 94.55*math.Cos(3*lat) + 0.12*math.Cos(5*lat)
		}),
	}))
}

const (
	earthDiameter = 2 * 6371007.180918475
	radian        = math.Pi / 180
	steps         = 1024
)

// curve is a function known at even steps, and taken as straight between them. ClickHouse's distances
// come from such tables, and exact trigonometry would differ from them in the sixth digit.
type curve func() []float64

func tabulate(steps int, f func(step float64) float64) curve {
	return sync.OnceValue(func() []float64 {
		values := make([]float64, steps+1)
		for i := range values {
			values[i] = f(float64(i))
		}
		return values
	})
}

// at returns the value at a position, which is moved by whole steps and wraps around.
func (c curve) at(position float64, shift int) float64 {
	values := c()
	i := (int(position) + shift) & (len(values) - 2)
	return values[i] + (values[i+1]-values[i])*(position-math.Trunc(position))
}

var (
	cosines  = tabulate(steps, func(i float64) float64 { return math.Cos(2 * math.Pi * i / steps) })
	arcsines = tabulate(steps/2, func(i float64) float64 { return math.Asin(math.Sqrt(i / (steps / 2))) })
)

func cosine(angle float64) float64 { return cosines.at(math.Abs(angle)*(steps/math.Pi/2), 0) }
func sine(angle float64) float64   { return cosines.at(math.Abs(angle)*(steps/math.Pi/2), -steps/4) }
func square(x float64) float64     { return x * x }

func arcsineOfRoot(x float64) float64 {
	switch root := math.Sqrt(x); {
	case x < 0.122:
		return root * (1 + x/6 + x*x*3/40 + x*x*x*5/112)
	case x < 0.948:
		return arcsines.at(x*(steps/2), 0)
	default:
		return math.Asin(root)
	}
}

// surface holds the squared length of a degree in each direction, from the south pole to the north.
type surface struct{ northward, eastward curve }

func byLatitude(length func(lat float64) float64) curve {
	return tabulate(steps, func(i float64) float64 { return square(length(i*(math.Pi/steps) - math.Pi/2)) })
}

func sphere(degree float64) surface {
	return surface{byLatitude(func(float64) float64 { return degree }), byLatitude(func(lat float64) float64 { return degree * math.Cos(lat) })}
}

func degreesApart(x, y float64) float64 { return min(math.Abs(x-y), 360-math.Abs(x-y)) }

// distance takes the surface as flat between near meridians, and otherwise uses the haversine formula.
func (s surface) distance(diameter, lon1, lat1, lon2, lat2 float64) float64 {
	north, east := degreesApart(lat1, lat2), degreesApart(lon1, lon2)
	if east < 13 {
		middle := (lat1 + lat2 + 180) * steps / 360
		return math.Sqrt(s.northward.at(middle, 0)*north*north + s.eastward.at(middle, 0)*east*east)
	}
	return diameter * arcsineOfRoot(square(sine(north*radian/2))+cosine(lat1*radian)*cosine(lat2*radian)*square(sine(east*radian/2)))
}

func isFloat64(t *column.Type) bool { return t.Kind == column.KindFloat64 }

func bindDistance(diameter float64, s surface) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		distance := func(args kit.Args, row int) float64 {
			return s.distance(diameter, args[0].Float64(row), args[1].Float64(row), args[2].Float64(row), args[3].Float64(row))
		}
		overload := kit.Compute(column.Float64, distance)
		if !slices.ContainsFunc(call.Types(), isFloat64) {
			overload = kit.Compute(column.Float32, func(args kit.Args, row int) float32 { return float32(distance(args, row)) })
		}
		return overload, call.Require(kit.IsWord, "an integer or a float", 0, 1, 2, 3)
	}
}
