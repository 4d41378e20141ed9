#include "daemon/capturer/perf/cadence.h"

#include "proto/base/duration.h"

#include <math.h>
#include <stdbool.h>

/* With less, a cycle as long as the period is swept too slowly; with more, gaps grow uneven. */
#define SHARE_MIN 0.05
#define SHARE_MAX 0.12
#define CANDIDATES 64
/* Samples that keep to more places of a cycle than this are spread well enough. */
#define PLACES_MAX 12

static double random_share(void)
{
    return (double)arc4random() / UINT32_MAX;
}

/* Near 0 if samples at this INTERVAL keep returning to a few places of a cycle. */
static double spread_over(double interval, double cycle)
{
    double least = 1;
    for (int places = 1; places <= PLACES_MAX; places++) {
        double turns = places * interval / cycle;
        least = fmin(least, places * fabs(turns - rint(turns)));
    }
    return least;
}

/* The worst case among the cycles that people choose, which are round times, frame rates and PERIOD
 * itself. Any other is left to chance. A much longer one gets many samples in each turn anyway. */
static double spread(double interval, uint64_t period)
{
    static const double round[] = {1, 1.25, 10.0 / 6, 2, 2.5, 10.0 / 3, 4, 5};
    double least = spread_over(interval, (double)period);
    for (uint64_t decade = 100 * MICROSECOND; decade <= SECOND; decade *= 10)
        ARRAY_FOREACH (factor, round, ARRAY_LENGTH(round))
            if (*factor * (double)decade <= 4 * interval)
                least = fmin(least, spread_over(interval, *factor * (double)decade));
    return least;
}

static struct cadence choose(uint64_t period, bool is_faster)
{
    struct cadence best = {0};
    double best_spread = -1;
    for (int i = 0; i < CANDIDATES; i++) {
        double share = SHARE_MIN + (SHARE_MAX - SHARE_MIN) * random_share();
        double main = (double)period / (is_faster ? 1 + share : 1 - share);
        double extra = (double)period / share;
        /* The extra timer gives so few of the samples that its spread matters less. */
        double score = fmin(spread(main, period), is_faster ? 1 : 4 * spread(extra, period));
        if (score > best_spread)
            best = (struct cadence){llround(main), llround(extra)};
        best_spread = fmax(best_spread, score);
    }
    return best;
}

struct cadence cadence_slower(uint64_t period)
{
    return choose(period, false);
}

uint64_t cadence_faster(uint64_t period)
{
    return choose(period, true).main;
}

uint64_t cadence_jitter(uint64_t period)
{
    return (uint64_t)((double)period * (0.5 + random_share()));
}
