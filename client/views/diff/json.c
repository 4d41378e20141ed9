#include "client/views/diff/print.h"

#include "proto/base/json/write.h"

static void put_weights(struct buffer *out, const char *key, const uint64_t weights[SIDE_COUNT])
{
    json_open(out, key, '{');
    json_put_uint(out, "before", weights[SIDE_BEFORE]);
    json_put_uint(out, "after", weights[SIDE_AFTER]);
    json_put_int(out, "change", change_in(weights));
    json_close(out, '}');
}

static void put_rows(struct buffer *out, enum rows_by by, const struct change *changes,
                     size_t count)
{
    json_open(out, "rows", '[');
    ARRAY_FOREACH (change, changes, count) {
        json_open(out, NULL, '{');
        if (change->row.measure) {
            rows_put_identity(out, by, &change->row);
            put_weights(out, "self", change->self);
        }
        put_weights(out, "total", change->total);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void put_warnings(struct buffer *out, const struct buffer *warnings)
{
    if (warnings->length == 0)
        return;
    json_open(out, "warnings", '[');
    FOREACH_MESSAGE (message, warnings)
        json_put_string(out, NULL, message);
    json_close(out, ']');
}

void difference_print_json(const struct difference *difference)
{
    const struct changes *changes = &difference->changes;
    const struct gate *gate = &difference->gate;
    AUTO_BUFFER struct buffer text = {0};
    json_open(&text, NULL, '{');
    json_put_string(&text, "by", rows_by_names[difference->by]);
    put_weights(&text, "weight", changes->whole.total);
    json_open(&text, "runs", '{');
    json_put_uint(&text, "before", changes->n_runs[SIDE_BEFORE]);
    json_put_uint(&text, "after", changes->n_runs[SIDE_AFTER]);
    json_close(&text, '}');
    if (difference->windows)
        windows_put(&text, difference->windows);
    put_warnings(&text, &difference->warnings);
    put_rows(&text, difference->by, changes->items, changes->count);
    if (difference->has_gate) {
        json_open(&text, "gate", '{');
        json_put_string(&text, "verdict", gate_verdict_names[gate->verdict]);
        put_rows(&text, difference->by, gate->findings, gate->n_findings);
        json_close(&text, '}');
    }
    json_close(&text, '}');
    puts(buffer_string(&text));
}
