package main

import (
	"github.com/spf13/pflag"

	"github.com/stackrun/stackrun/events"
)

func addIgnoreDrift(f *pflag.FlagSet, r *events.Request) {
	f.StringArrayVar((*[]string)(&r.IgnoreDrift), "ignore-drift", nil,
		"also ignore a property or a type of member: `[where=]what`, where is a stack, construct path or type; repeatable")
}
