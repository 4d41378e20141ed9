/* A recording's lines: decoded, resolved, and added up as `report` does. */
#include "proto/query/rows.h"
#include "proto/query/stream/resolve.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_DECODER struct decoder *decoder = decoder_new(DECODER_KEEP);
    struct allowance allowance;
    allowance_init(&allowance);
    decoder_limit(decoder, &allowance);
    AUTO_PROFILE struct profile profile = {.allowance = &allowance};
    AUTO_BUFFER struct buffer out = {0};
    const char *end = (const char *)data + size;
    for (const char *line = (const char *)data, *stop; line < end; line = stop + (stop < end)) {
        stop = memchr(line, '\n', end - line) ?: end;
        struct stream_record record;
        struct error error;
        if (decoder_feed(decoder, (struct span){line, stop - line}, &record, &error) <= 0)
            continue;
        REQUIRE(span_is_valid(record.json));
        buffer_clear(&out);
        resolve_record(decoder, &record, &out);
        REQUIRE(!allowance_spend(&allowance, ACCOUNT_OUTPUT, (double)out.length) ||
                span_is_valid((struct span){out.data, out.length}));
        profile_feed(&profile, &record);
    }

    AUTO_ROWS struct rows rows = {0};
    rows_compute(&profile, &(struct rows_query){.by = size % ROWS_BY_COUNT}, &rows);
    buffer_clear(&out);
    buffer_append_char(&out, '{');
    rows_put(&out, &profile, &rows, 0);
    buffer_append_char(&out, '}');
    REQUIRE(span_is_valid((struct span){out.data, out.length}));
    return 0;
}
