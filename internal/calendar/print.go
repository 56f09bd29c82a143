package calendar

// AppendDate appends a day as YYYY-MM-DD, held to the years 0 to 9999.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := Civil(min(max(days, MinDay), MaxDay))
	y, m, d := uint(year), uint(month), uint(day)
	return append(dst, tens(y/100), ones(y/100), tens(y%100), ones(y), '-', tens(m), ones(m), '-', tens(d), ones(d))
}

// AppendDateTime appends an instant as YYYY-MM-DD hh:mm:ss in a zone.
func AppendDateTime(dst []byte, unix int64, zone *Zone) []byte {
	local := min(max(zone.Local(unix), MinSecond), MaxSecond)
	days := DayOf(local)
	clock := uint(local - days*SecondsPerDay)
	h, m, s := clock/3600, clock/60%60, clock%60
	return append(AppendDate(dst, days), ' ', tens(h), ones(h), ':', tens(m), ones(m), ':', tens(s), ones(s))
}

// AppendDateTime64 is [AppendDateTime] for ticks, with scale digits of fraction.
func AppendDateTime64(dst []byte, ticks int64, scale int, zone *Zone) []byte {
	unix := FloorDiv(ticks, powersOfTen[scale])
	dst = AppendDateTime(dst, unix, zone)
	if scale == 0 {
		return dst
	}
	return AppendPadded(append(dst, '.'), uint64(ticks-unix*powersOfTen[scale]), scale)
}

// AppendPadded appends a number with zeros in front, up to width digits.
func AppendPadded(dst []byte, n uint64, width int) []byte {
	switch {
	case width == 2 && n < 100:
		return append(dst, tens(uint(n)), ones(uint(n)))
	case width == 4 && n < 10000:
		return append(dst, tens(uint(n/100)), ones(uint(n/100)), tens(uint(n%100)), ones(uint(n%100)))
	}
	var digits [20]byte
	i := len(digits)
	for ; n > 0 || i == len(digits); n /= 10 {
		i--
		digits[i] = ones(uint(n % 10))
	}
	for range width - (len(digits) - i) {
		dst = append(dst, '0')
	}
	return append(dst, digits[i:]...)
}

func tens(n uint) byte { return '0' + byte(n/10) }
func ones(n uint) byte { return '0' + byte(n%10) }
