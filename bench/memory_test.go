package main

import (
	"bytes"
	"os"
	"runtime"
	"testing"
)

func TestAToolsPeakMemoryLeavesOutTheBenchmarksOwn(t *testing.T) {
	ballast := bytes.Repeat([]byte{1}, 64<<20)
	shell := tool{name: "sh", path: "sh", env: []string{"PATH=" + os.Getenv("PATH")}}
	cost, _, err := shell.run(t.Context(), "-c", "sleep 1")
	if err != nil || cost.peak <= 0 || cost.peak >= int64(len(ballast)) {
		t.Errorf("a shell peaked at %d bytes, with error %v", cost.peak, err)
	}
	runtime.KeepAlive(ballast)
}
