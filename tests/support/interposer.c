// For LD_PRELOAD. It prints how many bytes zlib has inflated, and holds every pwrite back while the
// file that HOLD_WRITES names exists.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

static _Atomic unsigned long inflated;

int inflate(z_streamp stream, int flush) {
    int (*real)(z_streamp, int) = dlsym(RTLD_NEXT, "inflate");
    const unsigned room = stream->avail_out;
    const int code = real(stream, flush);
    inflated += room - stream->avail_out;
    return code;
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset) {
    ssize_t (*real)(int, const void *, size_t, off_t) = dlsym(RTLD_NEXT, "pwrite");
    const char *hold = getenv("HOLD_WRITES");
    while (hold && access(hold, F_OK) == 0)
        usleep(10000);
    return real(file, bytes, size, offset);
}

__attribute__((destructor)) static void report(void) {
    fprintf(stderr, "inflated %lu\n", inflated);
}
