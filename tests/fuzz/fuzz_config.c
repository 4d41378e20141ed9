/* A configuration. One that is accepted must read back, since the helpers get it as text. */
#include "proto/config/config.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    AUTO_CONFIG struct config *config = NULL;
    if (config_new_from_text((const char *)data, size, &config, &error) < 0)
        return 0;
    const char *text = tree_text(config->tree);
    AUTO_CONFIG struct config *again = NULL;
    REQUIRE(config_new_from_text(text, strlen(text), &again, &error) == 0);
    REQUIRE(json_object_equal(config->tree, again->tree));
    return 0;
}
