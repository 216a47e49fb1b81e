package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// The memory fields of /proc/PID/status.
const (
	residentField     = "VmRSS:"
	peakResidentField = "VmHWM:"
)

// clockTick is the unit of the times in /proc/PID/stat.
const clockTick = 10 * time.Millisecond

func readMemoryMiB(pid int, statusField string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), statusField)
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes / 1024, err
}

func (p *process) measureMemory(name, statusField string) measurement {
	value, err := readMemoryMiB(p.pid, statusField)
	p.t.failOnError(err)
	return measurement{name, value, mebibytes}
}

// getCPUTime returns the CPU time of the process, and that of its running and exited descendants,
// which are the embedded PostgreSQL's processes.
func (p *process) getCPUTime() (self, descendants time.Duration) {
	paths, err := filepath.Glob("/proc/[0-9]*/stat")
	p.t.failOnError(err)
	children, cpuByPID := map[int][]int{}, map[int]time.Duration{}
	for _, path := range paths {
		stat, err := os.ReadFile(path)
		if err != nil {
			continue // The process has exited.
		}
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		// The command name, which ends at ")", may contain spaces. Fields are numbered as in
		// proc(5).
		_, afterName, _ := strings.CutLast(string(stat), ")")
		words := strings.Fields(afterName)
		field := func(number int) int {
			value, _ := strconv.Atoi(words[number-3])
			return value
		}
		children[field(4)] = append(children[field(4)], pid)
		cpuByPID[pid] = time.Duration(field(14)+field(15)+field(16)+field(17)) * clockTick
	}
	for queue := children[p.pid]; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		descendants += cpuByPID[queue[0]]
	}
	return cpuByPID[p.pid], descendants
}

// measureCPU returns the increase of getCPUTime while action runs.
func (p *process) measureCPU(action func()) (self, descendants time.Duration) {
	selfBefore, descendantsBefore := p.getCPUTime()
	action()
	self, descendants = p.getCPUTime()
	return self - selfBefore, descendants - descendantsBefore
}
