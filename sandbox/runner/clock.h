#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_S 1000000000LL

static inline int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t now_ms(void)
{
    return read_clock_ns(CLOCK_MONOTONIC) / 1000000;
}

/* The clock that the kernel stamps files with. It moves in ticks of up to 10 ms. */
static inline int64_t file_clock_ns(void)
{
    return read_clock_ns(CLOCK_REALTIME_COARSE);
}

static inline struct timespec time_of(int64_t ns)
{
    int64_t fraction = (ns % NS_PER_S + NS_PER_S) % NS_PER_S;

    return (struct timespec){(ns - fraction) / NS_PER_S, fraction};
}
