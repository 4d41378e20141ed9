/* The packed filter, both as raw text and as well-formed hex. */
#include "proto/config/events/filter.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct event_spec entries[TRIGGERS_MAX];
    struct error error;
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    REQUIRE(filter_parse(text, entries, &error) <= TRIGGERS_MAX);

    AUTO_BUFFER struct buffer hex = {0};
    for (size_t i = 0; i < size; i++)
        buffer_printf(&hex, "%02x", data[i]);
    int count = filter_parse(buffer_string(&hex), entries, &error);
    REQUIRE(count <= 0 || size == 16 + 4 * (size_t)count);
    return 0;
}
