/* Durations in nanoseconds, and the one clock that every process and the kernel side share. */
#pragma once

#include "proto/base/error.h"

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
/* JSON numbers are exact up to here: about 104 days. */
#define DURATION_MAX (UINT64_C(1) << 53)

struct duration_text {
    char text[24];
};

/* Parses "250us", "1.5 ms", "10S" and the like. */
int duration_parse(const char *text, uint64_t *duration, struct error *error);
/* Three significant digits and a unit: "51.2 ms". */
struct duration_text duration_format(uint64_t duration);
/* The same below a minute, and then the two largest units: "2h 5m". */
struct duration_text duration_format_long(uint64_t duration);
struct timeval duration_to_timeval(uint64_t duration);
uint64_t duration_from_timespec(struct timespec time);
uint64_t clock_read(clockid_t clock);
/* CLOCK_MONOTONIC. */
uint64_t clock_now(void);
/* A time namespace shifts that clock, but not the times that BPF and perf give. From this call on,
 * clock_now() is without the shift. It reads /proc, and comes before any thread is started. */
void clock_leave_namespace(void);
