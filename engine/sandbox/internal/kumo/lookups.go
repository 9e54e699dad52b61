package kumo

import (
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

func zones(r *wire.Request) *wire.Response {
	var items string
	for _, letter := range []string{"a", "b", "c"} {
		items += wire.Nest("item", wire.Tags("zoneName", r.Region+letter, "regionName", r.Region,
			"zoneState", "available", "zoneType", "availability-zone", "optInStatus", "opt-in-not-required"))
	}
	return wire.XML(wire.Nest("DescribeAvailabilityZonesResponse", wire.Nest("availabilityZoneInfo", items)))
}
