package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const memoryInterval = 20 * time.Millisecond

// watchMemory follows a process that has started. Once that has ended, the result gives its peak resident memory in bytes.
// On Linux a child's resource usage includes the peak of the benchmark itself, so its own high-water mark is read while it runs.
func watchMemory(pid int) (peak func(*os.ProcessState) int64) {
	if runtime.GOOS == "darwin" {
		return func(ended *os.ProcessState) int64 { return ended.SysUsage().(*syscall.Rusage).Maxrss }
	}
	result := make(chan int64, 1)
	go func() {
		var highest int64
		for mark := highWaterMark(pid); mark > 0; mark = highWaterMark(pid) {
			highest = max(highest, mark)
			time.Sleep(memoryInterval)
		}
		result <- highest
	}()
	return func(*os.ProcessState) int64 { return <-result }
}

// highWaterMark is zero for a process that has ended.
func highWaterMark(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}
