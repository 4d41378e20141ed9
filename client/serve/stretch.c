#include "client/serve/stretch.h"

#include "client/serve/origins.h"

#include <inttypes.h>
#include <stdarg.h>

/* With this many kinds of sample, they are written into the profile, whose size has a limit. */
#define BUCKETS_HELD_MAX 32768

void stretch_init(struct stretch *stretch, const struct stretch_terms *terms, uint64_t start)
{
    *stretch = (struct stretch){.terms = terms,
                                .start = start,
                                .pprof = pprof_new(&terms->cpu_time, 1),
                                .quality.lost = terms->no_loss};
}

void stretch_add(struct stretch *stretch, const struct stream_record *record,
                 const struct sample_key *key)
{
    if (record->type == RECORD_SAMPLE && !key) {
        stretch->n_other++;
        return;
    }
    quality_count_record(&stretch->quality, record);
    if (!key)
        return;
    struct bucket *bucket = buckets_get(&stretch->buckets, key);
    bucket->samples++;
    bucket->weight += record->weight;
    if (stretch->buckets.count >= BUCKETS_HELD_MAX)
        stretch_detach(stretch);
}

void stretch_detach(struct stretch *stretch)
{
    struct pprof_part part = {.buckets = &stretch->buckets,
                              .bytes_max = STRETCH_BYTES_MAX,
                              .put_labels = origins_put_labels};
    stretch->n_left_out += pprof_add(stretch->pprof, &part);
    buckets_done(&stretch->buckets);
}

void stretch_remark(struct stretch *stretch, const char *format, ...)
{
    char text[ERROR_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    pprof_put_comment(stretch->pprof, text);
}

static void put_comments(struct stretch *stretch)
{
    AUTO_BUFFER struct buffer quality = {0};
    quality_describe(&stretch->quality, &quality);
    stretch_remark(stretch, "%s", buffer_string(&quality));
    if (stretch->n_left_out > 0)
        stretch_remark(stretch,
                       "%" PRIu64 " of those samples are left out, since a profile may have %zu "
                       "MiB; ask for fewer seconds",
                       stretch->n_left_out, STRETCH_BYTES_MAX / MIB);
    if (stretch->n_other > 0)
        stretch_remark(stretch, "%" PRIu64 " more samples are not of CPU time, and are left out",
                       stretch->n_other);
}

int stretch_finish(struct stretch *stretch, uint64_t end, struct buffer *out, struct error *error)
{
    stretch_detach(stretch);
    pprof_put_times(stretch->pprof, stretch->start + stretch->terms->wall_offset,
                    end - stretch->start);
    pprof_put_period(stretch->pprof, &stretch->terms->cpu_time);
    put_comments(stretch);
    return pprof_finish(stretch->pprof, out, error);
}

void stretch_done(struct stretch *stretch)
{
    buckets_done(&stretch->buckets);
    pprof_release(&stretch->pprof);
}
