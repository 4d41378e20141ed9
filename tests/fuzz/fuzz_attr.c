/* The perf_event_attr decoder. */
#include "proto/base/json/span.h"
#include "proto/config/perf/attr.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer out = {0};
    struct error error;
    if (attr_put_json(&out, NULL, data, size, &error) == 0)
        REQUIRE(span_is_valid((struct span){out.data, out.length}));
    attr_format(&out, ATTR_SHORT, data, size, &error);
    attr_format(&out, ATTR_FULL, data, size, &error);
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    attr_parse_hex(text, &out, &error);
    return 0;
}
