#include "proto/query/gate.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* How much one run is taken to differ from the next, until repeated runs say otherwise: in a
 * weight, and in the ratio of a row to the rest, which a slow machine changes less. */
#define WEIGHT_NOISE 0.05
#define RATIO_NOISE 0.05
/* That assumption counts as this many runs. */
#define ASSUMED_RUNS 2
/* A growth is no chance if it is this many times its standard error. */
#define SURE 2.75
/* A growth that is not sure is worth a word from this many, or in a row that has this share. */
#define SUSPECT 1.65
#define SUSPECT_SHARE 0.2
/* However a row is sampled, a run may add or lose about this many of its samples. */
#define STRAY_SAMPLES 3

const char *const gate_verdict_names[GATE_VERDICT_COUNT] = {
    [GATE_PASS] = "pass",
    [GATE_UNSURE] = "too_little_data",
    [GATE_REGRESSION] = "regression",
};

/* Of the logarithm of a side's mean. SAMPLING is what its count of samples explains. */
static double variance_of(struct spread spread, double n_runs, double noise, double sampling)
{
    double mean = spread.sum / n_runs;
    double deviations = fmax(spread.sum_of_squares / (mean * mean) - n_runs, 0);
    double assumed = noise * noise + sampling * n_runs;
    return fmax((ASSUMED_RUNS * assumed + deviations) / (ASSUMED_RUNS + n_runs - 1) / n_runs,
                sampling / 2);
}

struct errors {
    double weight;
    double share;
};

static struct errors errors_of(const struct changes *changes, const struct change *change)
{
    struct errors variances = {0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct evidence *evidence = &change->evidence[side];
        double n_runs = (double)changes->n_runs[side];
        double rest = fmax(1 - evidence->share.sum / n_runs, 1 / (double)evidence->samples);
        double samples = (double)evidence->samples;
        double sampling = changes->are_counts ? 0 : rest / samples;
        if (evidence->switches > 0)
            sampling = fmin(sampling, ((double)evidence->switches / 2 +
                                       n_runs * STRAY_SAMPLES * STRAY_SAMPLES) /
                                          (samples * samples));
        variances.weight += variance_of(evidence->weight, n_runs, WEIGHT_NOISE, sampling);
        variances.share += variance_of(evidence->share, n_runs, RATIO_NOISE * rest, sampling);
    }
    return (struct errors){sqrt(variances.weight), sqrt(variances.share)};
}

static double share_of(const struct changes *changes, const struct change *change, enum side side)
{
    return change->evidence[side].share.sum / (double)changes->n_runs[side];
}

/* A row that is new has nothing to be compared with. Its callers' totals hold it. */
static enum gate_verdict judge_row(const struct changes *changes, const struct change *change,
                                   double limit)
{
    double before = share_of(changes, change, SIDE_BEFORE);
    double after = share_of(changes, change, SIDE_AFTER);
    if (change->total[SIDE_BEFORE] == 0 || fmax(before, after) < GATE_SHARE_MIN ||
        gate_growth(change) <= limit)
        return GATE_PASS;
    struct errors errors = errors_of(changes, change);
    /* A share also grows when the rest shrinks, so it counts only as far as the weight has grown.
     */
    double growth = log1p(gate_growth(change));
    double evidence =
        fmax(growth / errors.weight, fmin(growth, log(after / before)) / errors.share);
    if (evidence > SURE)
        return GATE_REGRESSION;
    return evidence > SUSPECT || after >= SUSPECT_SHARE ? GATE_UNSURE : GATE_PASS;
}

/* Neither the outermost callers lead by this, nor small rows that have grown manifold. */
static double importance_of(const struct change *change)
{
    return (double)change_in(change->total) * log1p(gate_growth(change));
}

static void consider(struct gate *gate, const struct changes *changes, const struct change *change)
{
    enum gate_verdict verdict = judge_row(changes, change, gate->limit);
    if (verdict == GATE_PASS || verdict < gate->verdict)
        return;
    if (verdict > gate->verdict)
        *gate = (struct gate){gate->limit, gate->reach, verdict};
    /* Callers that have nothing but the whole, or one callee, say nothing new. */
    ARRAY_FOREACH (known, gate->findings, gate->n_findings) {
        if (memcmp(known->total, change->total, sizeof(change->total)) != 0)
            continue;
        if (change->self[SIDE_AFTER] > known->self[SIDE_AFTER])
            *known = *change;
        return;
    }
    size_t rank = gate->n_findings;
    while (rank > 0 && importance_of(&gate->findings[rank - 1]) < importance_of(change))
        rank--;
    gate->has_more |= gate->n_findings == GATE_FINDINGS_MAX;
    if (rank == GATE_FINDINGS_MAX)
        return;
    gate->n_findings = MIN(gate->n_findings + 1, GATE_FINDINGS_MAX);
    memmove(gate->findings + rank + 1, gate->findings + rank,
            (gate->n_findings - 1 - rank) * sizeof(*change));
    gate->findings[rank] = *change;
}

struct gate gate_judge(const struct changes *changes, double limit)
{
    struct gate gate = {limit};
    ARRAY_FOREACH (evidence, changes->whole.evidence, SIDE_COUNT)
        gate.lacks_samples |= (evidence->samples < GATE_SAMPLES_MIN && !changes->are_counts) ||
                              evidence->weight.sum == 0;
    if (gate.lacks_samples) {
        gate.verdict = GATE_UNSURE;
        return gate;
    }
    gate.reach = expm1(SURE * errors_of(changes, &changes->whole).weight);
    consider(&gate, changes, &changes->whole);
    ARRAY_FOREACH (change, changes->items, changes->count)
        consider(&gate, changes, change);
    return gate;
}
