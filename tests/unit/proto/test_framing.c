#include "proto/wire/framing.h"
#include "tests/unit/unit.h"

#include <sys/param.h>

/* Feeds STREAM in pieces of random size. */
static void expect_three_messages(const char *stream, uint64_t seed)
{
    CLEANUP(framing_done) struct framing framing = {.message_max = 16};
    AUTO_BUFFER struct buffer seen = {0};
    for (size_t at = 0, length = strlen(stream); at < length;) {
        size_t piece = next_random(&seed) % 30 + 1;
        piece = MIN(piece, length - at);
        buffer_append(&framing.input, stream + at, piece);
        at += piece;
        struct span message;
        struct error error;
        int result;
        while ((result = framing_next(&framing, &message, &error)) > 0)
            buffer_printf(&seen, "<%.*s>", (int)message.length, message.text);
        assert_int_equal(result, 0);
    }
    assert_string_equal(buffer_string(&seen), "<{}><[1]><\"é\">");
}

static void test_messages_survive_any_split(void **state)
{
    for (uint64_t seed = 0; seed < 500; seed++) {
        expect_three_messages("{}\n\n[1]\n\"é\"\n", seed);
        expect_three_messages("Content-Length: 2\r\n\r\n{}\r\nX: y\r\ncontent-length:3\r\n\r\n[1]"
                              "Content-Length: 4\n\n\"é\"",
                              seed);
    }
}

static void expect_failure(const char *stream, enum error_kind kind)
{
    CLEANUP(framing_done) struct framing framing = {.message_max = 16};
    buffer_append_string(&framing.input, stream);
    struct span message;
    struct error error;
    assert_int_equal(framing_next(&framing, &message, &error), -(int)kind);
}

static void test_bad_streams_are_refused(void **state)
{
    expect_failure("[1,2,3,4,5,6,7,8,9", ERROR_LIMIT_EXCEEDED);
    expect_failure("Content-Length: 17\r\n\r\n", ERROR_LIMIT_EXCEEDED);
    expect_failure("Content-Length: -1\r\n\r\n", ERROR_INVALID_CONFIG);
    expect_failure("Content-Type: x\r\n\r\n{}", ERROR_INVALID_CONFIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_messages_survive_any_split),
        cmocka_unit_test(test_bad_streams_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
