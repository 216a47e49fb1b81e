package embedded

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const minMajorVersion = 15

// serverPatterns lists where package managers install the postgres binary outside PATH.
var serverPatterns = []string{
	"/usr/lib/postgresql/*/bin/postgres",                      // Debian, Ubuntu
	"/usr/pgsql-*/bin/postgres",                               // RHEL, Fedora
	"/usr/lib/postgresql*/bin/postgres",                       // SUSE
	"/usr/libexec/postgresql*/postgres",                       // Alpine
	"/opt/homebrew/opt/postgresql*/bin/postgres",              // Homebrew on Apple silicon
	"/usr/local/opt/postgresql*/bin/postgres",                 // Homebrew on Intel
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin/postgres", // Homebrew on Linux
	"/Applications/Postgres.app/Contents/Versions/*/bin/postgres",
}

func findInstalledServers() []string {
	var servers []string
	for _, pattern := range serverPatterns {
		matches, _ := filepath.Glob(pattern)
		servers = append(servers, matches...)
	}
	if server, err := exec.LookPath("postgres"); err == nil {
		servers = append(servers, server)
	}
	return servers
}

// selectBinDirectory returns the directory of the server whose major version is
// requiredMajor, or of the newest server if requiredMajor is 0.
func selectBinDirectory(ctx context.Context, servers []string, requiredMajor int) (string, error) {
	directory, newestMajor := "", minMajorVersion-1
	for _, server := range servers {
		server, err := filepath.EvalSymlinks(server)
		if err != nil {
			continue
		}
		major := getServerMajorVersion(ctx, server)
		if major > newestMajor && (requiredMajor == 0 || major == requiredMajor) {
			directory, newestMajor = filepath.Dir(server), major
		}
	}
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case directory != "":
		return directory, nil
	case requiredMajor != 0:
		return "", fmt.Errorf("the data was created by PostgreSQL %d, which is not installed; install it "+
			"(apt install postgresql-%[1]d, dnf install postgresql%[1]d-server or brew install postgresql@%[1]d)", requiredMajor)
	default:
		return "", fmt.Errorf("found no PostgreSQL %d or later; install it (apt install postgresql, "+
			"dnf install postgresql-server or brew install postgresql@17), or specify a server with --database-url", minMajorVersion)
	}
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// getServerMajorVersion returns 0 if server cannot be executed.
func getServerMajorVersion(ctx context.Context, server string) int {
	output, _ := exec.CommandContext(ctx, server, "--version").Output()
	match := versionPattern.FindSubmatch(output)
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(string(match[1]))
	return major
}
