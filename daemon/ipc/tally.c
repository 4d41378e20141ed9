#include "daemon/ipc/tally.h"

#include "proto/base/json/write.h"
#include "proto/wire/format.h"
#include "proto/wire/names.h"

void tally_put(struct buffer *out, const struct tally *tally)
{
    json_put_uint(out, "samples", tally->samples);
    json_put_uint(out, "events", tally->events);
    json_put_uint(out, "stalls", tally->stalls);
    json_put_uint(out, "lost", tally->lost);
    json_put_uint(out, "complete", tally->ends[STACK_END_ROOT]);
    if (tally->inferred > 0)
        json_put_uint(out, "inferred", tally->inferred);
    json_put_uint(out, "captures", tally->captures);
    if (tally->unfinished > 0)
        json_put_uint(out, "unfinished", tally->unfinished);
    json_open(out, "truncated", '{');
    for (int end = STACK_END_ROOT + 1; end < STACK_END_COUNT; end++)
        if (tally->ends[end] > 0)
            json_put_uint(out, stack_end_names[end], tally->ends[end]);
    json_close(out, '}');
}

void tally_put_summary(struct buffer *out, const struct tally *tally, uint64_t time)
{
    json_open(out, NULL, '{');
    json_put_string(out, "type", record_type_names[RECORD_SUMMARY]);
    json_put_uint(out, "time", time);
    tally_put(out, tally);
    buffer_append_string(out, "}\n");
}
