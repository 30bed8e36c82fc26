/* Preloaded, it sets the time of day off by CLOCK_OFFSET seconds. Timers keep their pace. */

#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    int failed = syscall(SYS_clock_gettime, clock, time);
    const char *offset = getenv("CLOCK_OFFSET");
    if (!failed && offset && clock == CLOCK_REALTIME)
        time->tv_sec += atol(offset);
    return failed;
}
