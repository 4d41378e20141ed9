#include "proto/query/pprof/export.h"

#include "proto/query/pprof/pprof.h"

static void put_labels(struct pprof *pprof, struct buffer *sample, const struct sample_key *key)
{
    /* The ids are strings, because pprof would show numbers as amounts, in ranges. */
    AUTO_FREE char *pid = xasprintf("%u", key->thread->pid);
    AUTO_FREE char *tid = xasprintf("%u", key->thread->tid);
    pprof_put_label(pprof, sample, "thread", key->thread->comm);
    pprof_put_label(pprof, sample, "pid", pid);
    pprof_put_label(pprof, sample, "tid", tid);
    if (key->queue)
        pprof_put_label(pprof, sample, "queue", key->queue->name);
}

static struct pprof *begin(const struct profile *profile)
{
    size_t count = table_count(&profile->measures);
    AUTO_FREE struct measure *measures = xcalloc(count, sizeof(*measures));
    TABLE_FOREACH (struct measure, measure, &profile->measures)
        measures[measure->index] = *measure;
    return pprof_new(measures, count);
}

static void put_facts(struct pprof *pprof, const struct input *input)
{
    const struct store *store = &input->store;
    const struct coverage *coverage = reader_coverage(input->reader);
    /* Readers divide by the duration, so a gap in it would make the rest look quieter. */
    uint64_t missing = coverage_missing(coverage, store->first_time, store->last_time);
    pprof_put_times(pprof, chronology_wall(&coverage->chronology, store->first_time),
                    store->last_time - store->first_time - missing);
    const struct measure *measure = profile_main_measure(&store->profile);
    if (measure)
        pprof_put_period(pprof, measure);
    AUTO_BUFFER struct buffer text = {0};
    quality_describe(reader_quality(input->reader), &text);
    pprof_put_comment(pprof, buffer_string(&text));
    FOREACH_MESSAGE (remark, &input->selection.remarks)
        pprof_put_comment(pprof, remark);
}

int pprof_write(const struct input *input, struct buffer *out, struct error *error)
{
    const struct profile *profile = &input->store.profile;
    CLEANUP(pprof_release) struct pprof *pprof = begin(profile);
    pprof_add(pprof,
              &(struct pprof_part){&profile->buckets, profile->allowance, SIZE_MAX, put_labels});
    put_facts(pprof, input);
    return reader_check(input->reader, error) ?: pprof_finish(pprof, out, error);
}
