/* Reads the time-stamp counter in a loop, 64 frames and 14 KB deep, and prints the median gap in
 * microseconds. Under a 10 kHz timer that is the time that one sample takes from it. */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <x86intrin.h>

#define FRAMES 64
#define FRAME_BYTES 200
#define GAPS 3000
#define GAP_MIN_TICKS 3000

static uint64_t gaps[GAPS];

PLANTED static void descend(int frames)
{
    volatile char padding[FRAME_BYTES];
    padding[0] = 0;
    if (frames > 1)
        descend(frames - 1);
    uint64_t last = __rdtsc();
    for (size_t count = 0; frames == 1 && count < GAPS;) {
        uint64_t now = __rdtsc();
        if (now - last > GAP_MIN_TICKS)
            gaps[count++] = now - last;
        last = now;
    }
    padding[1] = padding[0];
}

static int compare(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

int main(void)
{
    double start = now_us();
    uint64_t first_tick = __rdtsc();
    descend(FRAMES);
    double ticks_per_us = (double)(__rdtsc() - first_tick) / (now_us() - start);
    qsort(gaps, GAPS, sizeof(gaps[0]), compare);
    uint64_t median = gaps[GAPS / 2];
    printf("%f\n", (double)median / ticks_per_us);
    return 0;
}
