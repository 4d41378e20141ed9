/* Whether a change has made a program slower, by more than chance would: `diff --fail-over`.
 * docs/views.md gives the method. */
#pragma once

#include "proto/query/changes.h"

/* For each side. Fewer give no verdict. */
#define GATE_SAMPLES_MIN 100
/* A row counts if it has this share of either side. */
#define GATE_SHARE_MIN 0.05
#define GATE_FINDINGS_MAX 5

enum gate_verdict {
    GATE_PASS,
    GATE_UNSURE,
    GATE_REGRESSION,
    GATE_VERDICT_COUNT,
};

extern const char *const gate_verdict_names[GATE_VERDICT_COUNT];

struct gate {
    double limit; /* this and the next are fractions: 0.1 is 10% */
    double reach; /* the least growth of the whole that these runs can show */
    enum gate_verdict verdict;
    bool lacks_samples;
    /* What grew past the limit, as surely as the verdict says; what matters most first. */
    struct change findings[GATE_FINDINGS_MAX];
    size_t n_findings;
    bool has_more;
};

struct gate gate_judge(const struct changes *changes, double limit);

static inline double gate_growth(const struct change *change)
{
    return (double)change->total[SIDE_AFTER] / (double)change->total[SIDE_BEFORE] - 1;
}
