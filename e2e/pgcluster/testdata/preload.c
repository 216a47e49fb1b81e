// This library is loaded into PostgreSQL with LD_PRELOAD. It shifts the wall clock and
// simulates a full disk, as directed by the file that PGCLUSTER_CONTROL names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

// ORIGINAL returns the C library's definition of a function that this file overrides.
#define ORIGINAL(name) ({ \
	static __typeof__(name) *original; \
	original ? original : (original = dlsym(RTLD_NEXT, #name)); \
})

// The layout matches controlBlock in preload.go.
static const volatile struct {
	int64_t clock_offset_ns;
	int64_t disk_full;
} *control;

static dev_t data_device;

__attribute__((constructor)) static void map_control_file(void) {
	struct stat status;
	int fd = open(getenv("PGCLUSTER_CONTROL"), O_RDONLY);
	if (fd < 0 || fstat(fd, &status) != 0) abort();
	data_device = status.st_dev;
	control = mmap(NULL, sizeof *control, PROT_READ, MAP_SHARED, fd, 0);
	if (control == MAP_FAILED) abort();
	close(fd);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
	int result = ORIGINAL(clock_gettime)(clock, now);
	if (result == 0 && control && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
		int64_t ns = now->tv_sec * INT64_C(1000000000) + now->tv_nsec + control->clock_offset_ns;
		*now = (struct timespec){ns / 1000000000, ns % 1000000000};
	}
	return result;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
	struct timespec precise;
	int result = clock_gettime(CLOCK_REALTIME, &precise);
	TIMESPEC_TO_TIMEVAL(now, &precise);
	return result;
}

time_t time(time_t *result) {
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	if (result) *result = now.tv_sec;
	return now.tv_sec;
}

// lacks_space reports whether the disk is full and the write would extend a file on it, and
// then sets errno. Overwriting succeeds, as on ext4 and XFS. An offset of -1 is the file offset.
static int lacks_space(int fd, off_t offset, size_t length) {
	struct stat status;
	if (!control || !control->disk_full || fstat(fd, &status) != 0) return 0;
	if (!S_ISREG(status.st_mode) || status.st_dev != data_device) return 0;
	if (offset == -1) offset = lseek(fd, 0, SEEK_CUR);
	if (offset + (off_t)length <= status.st_size) return 0;
	errno = ENOSPC;
	return 1;
}

ssize_t write(int fd, const void *data, size_t length) {
	return lacks_space(fd, -1, length) ? -1 : ORIGINAL(write)(fd, data, length);
}

ssize_t pwrite(int fd, const void *data, size_t length, off_t offset) {
	return lacks_space(fd, offset, length) ? -1 : ORIGINAL(pwrite)(fd, data, length, offset);
}

ssize_t pwritev(int fd, const struct iovec *vectors, int count, off_t offset) {
	size_t length = 0;
	for (int i = 0; i < count; i++) length += vectors[i].iov_len;
	return lacks_space(fd, offset, length) ? -1 : ORIGINAL(pwritev)(fd, vectors, count, offset);
}

int posix_fallocate(int fd, off_t offset, off_t length) {
	return lacks_space(fd, offset, length) ? ENOSPC : ORIGINAL(posix_fallocate)(fd, offset, length);
}
