package external

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/eskerdb/esker/internal/fault"
)

// guardedTransport checks each address as it is dialled, so after resolving and after every redirect.
// It uses no proxy, which would dial out of its sight.
var guardedTransport = &http.Transport{
	DialContext:         (&net.Dialer{Timeout: 15 * time.Second, Control: guard}).DialContext,
	TLSHandshakeTimeout: 15 * time.Second, ResponseHeaderTimeout: 2 * time.Minute, IdleConnTimeout: 30 * time.Second,
	MaxIdleConns: 256, MaxIdleConnsPerHost: 64, DisableCompression: true,
}

// metadataAddresses are where clouds hand out a machine's credentials, apart from the link-local ones.
var metadataAddresses = []netip.Prefix{
	netip.MustParsePrefix("fd00:ec2::/32"),      // AWS
	netip.MustParsePrefix("fd20:ce::254/128"),   // Google
	netip.MustParsePrefix("168.63.129.16/32"),   // Azure
	netip.MustParsePrefix("100.100.100.200/32"), // Alibaba
	netip.MustParsePrefix("192.0.0.192/32"),     // Oracle
	netip.MustParsePrefix("fd00:c1::/32"),
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// guard is a [net.Dialer]'s Control.
func guard(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	ip := target.Addr().WithZone("").Unmap()
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	if err != nil || ip.IsLinkLocalUnicast() || ip.IsMulticast() ||
		slices.ContainsFunc(metadataAddresses, func(p netip.Prefix) bool { return p.Contains(ip) }) {
		return fault.New(fault.UnacceptableURL, "%s is a link-local or metadata address, which table functions may not reach", address)
	}
	return nil
}
