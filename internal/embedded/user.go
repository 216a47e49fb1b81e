package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// A systemUser is the OS user that PostgreSQL runs as: this process's user,
// unless that is root, which PostgreSQL rejects.
type systemUser struct {
	credential *syscall.Credential // nil: this process's user
}

// selectSystemUser prefers the owner of baseDirectory, so that running with sudo
// does not change the ownership of existing data.
func selectSystemUser(baseDirectory string) (systemUser, error) {
	if os.Geteuid() != 0 {
		return systemUser{}, nil
	}
	if runtime.GOOS == "linux" {
		if info, err := os.Stat(baseDirectory); err == nil {
			if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 0 {
				return systemUser{&syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}, nil
			}
		}
		for _, name := range []string{"postgres", "nobody"} {
			if account, err := user.Lookup(name); err == nil {
				uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
				gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
				return systemUser{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
			}
		}
	}
	return systemUser{}, errors.New("PostgreSQL does not run as root; start Hookline as a non-root user")
}

// takeOwnership makes the user the owner of directory, recursively, and sets its
// mode to 0700. PostgreSQL requires both, and a restored backup often has neither.
func (u systemUser) takeOwnership(directory string) error {
	info, err := os.Stat(directory)
	if err != nil {
		return err
	}
	if u.credential != nil && info.Sys().(*syscall.Stat_t).Uid != u.credential.Uid {
		// Change directory itself last, so that the next start repeats an interrupted walk.
		uid, gid := int(u.credential.Uid), int(u.credential.Gid)
		err := fs.WalkDir(os.DirFS(directory), ".", func(path string, _ fs.DirEntry, err error) error {
			if err != nil || path == "." {
				return err
			}
			return os.Lchown(filepath.Join(directory, path), uid, gid)
		})
		if err != nil {
			return err
		}
		if err := os.Chown(directory, uid, gid); err != nil {
			return err
		}
	}
	return os.Chmod(directory, 0o700)
}

// newCommand returns a command that runs as the user, without Hookline's environment.
func (u systemUser) newCommand(program string) *exec.Cmd {
	cmd := exec.Command(program)
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC", "PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: u.credential}
	return cmd
}

// passDirectory returns the path through which cmd can access directory. Another
// user cannot traverse root's private parent directories, so cmd inherits a file
// descriptor. This requires no Linux capability, which a container may lack.
func (u systemUser) passDirectory(cmd *exec.Cmd, directory *os.File) string {
	if u.credential == nil {
		return directory.Name()
	}
	cmd.ExtraFiles = append(cmd.ExtraFiles, directory)
	return fmt.Sprintf("/proc/self/fd/%d", 2+len(cmd.ExtraFiles))
}
