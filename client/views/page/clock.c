/* The range of a page's recording, its clock, and where it has no data. */
#include "client/views/page/builder.h"

#include "proto/base/json/write.h"

#include <inttypes.h>
#include <sys/param.h>

static void put_anchors(struct buffer *out, const struct chronology *chronology)
{
    json_open(out, "anchors", '[');
    ARRAY_FOREACH (anchor, chronology->anchors, chronology->n_anchors) {
        json_open(out, NULL, '{');
        json_put_uint(out, "time", anchor->time);
        json_put_uint(out, "wall", anchor->wall / MILLISECOND);
        buffer_printf(out, ".%06" PRIu64, anchor->wall % MILLISECOND);
        json_close(out, '}');
    }
    json_close(out, ']');
}

/* The range is that of what was kept, and of the gaps, so that one at an end shows too. */
void page_put_clock(struct page_builder *builder, const struct input *input)
{
    struct buffer *out = builder->out;
    const struct coverage *coverage = reader_coverage(input->reader);
    const struct selection *selection = &input->selection;
    const struct store *store = &input->store;
    uint64_t first = store->has_times ? store->first_time : UINT64_MAX;
    uint64_t last = store->last_time;
    json_open(out, "gaps", '[');
    ARRAY_FOREACH (whole, coverage->lapses, coverage->n_lapses) {
        struct lapse lapse = *whole;
        if (!lapse_cut(&lapse, selection->window.from, selection->window.to))
            continue;
        json_open(out, NULL, '{');
        json_put_uint(out, "from", lapse.start);
        json_put_uint(out, "to", lapse.end);
        json_close(out, '}');
        first = MIN(first, lapse.start);
        last = MAX(last, lapse.end);
    }
    json_close(out, ']');
    json_put_uint(out, "first", MAX(MIN(first, last), selection->window.from));
    json_put_uint(out, "last", MIN(last, selection->window.to));
    put_anchors(out, &coverage->chronology);
}
