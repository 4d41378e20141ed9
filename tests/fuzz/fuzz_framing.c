/* Both framings, in pieces of any size, and the JSON of each message. */
#include "proto/base/json/tree.h"
#include "proto/wire/framing.h"
#include "tests/fuzz/fuzz.h"

#include <sys/param.h>

#define MESSAGE_MAX 512

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(framing_done) struct framing framing = {.message_max = MESSAGE_MAX};
    size_t piece = size % 13 + 1;
    int result = 0;
    for (size_t at = 0; at < size && result == 0; at += piece) {
        buffer_append(&framing.input, data + at, MIN(piece, size - at));
        struct span message;
        struct error error;
        while ((result = framing_next(&framing, &message, &error)) > 0) {
            REQUIRE(message.length <= MESSAGE_MAX);
            AUTO_TREE json_object *tree = NULL;
            tree_parse(message.text, message.length, TREE_STRICT, &tree, &error);
        }
        REQUIRE(result < 0 || framing.input.length <= MESSAGE_MAX + FRAMING_HEADERS_MAX);
    }
    return 0;
}
