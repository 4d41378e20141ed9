/* The record stream's own writer and reader, held to json-c. */
#include "proto/base/json/span.h"
#include "proto/base/json/tree.h"
#include "proto/base/json/write.h"
#include "tests/unit/unit.h"

#include <regex.h>
#include <sys/param.h>

static struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static void test_any_bytes_are_written_as_valid_json(void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char bytes[12];
        for (size_t i = 0; i < sizeof(bytes); i++)
            bytes[i] = (char)(next_random(&seed) % 255 + 1);
        AUTO_BUFFER struct buffer json = {0};
        json_put_text(&json, NULL, bytes, sizeof(bytes));

        struct error error;
        AUTO_TREE json_object *tree = NULL;
        assert_int_equal(tree_parse(json.data, json.length, TREE_STRICT, &tree, &error), 0);
        AUTO_BUFFER struct buffer decoded = {0};
        assert_string_equal(span_string((struct span){json.data, json.length}, &decoded),
                            json_object_get_string(tree));
    }
}

static void test_escapes_are_decoded(void **state)
{
    AUTO_BUFFER struct buffer text = {0};
    assert_string_equal(span_string(span_of("\"a\\n\\\"\\u00e9\\ud83d\\ude00\\ud800\""), &text),
                        "a\n\"é😀\xef\xbf\xbd");
}

static void test_members_are_found_at_their_own_level(void **state)
{
    struct span object = span_of("{ \"a\": {\"b\": 1, \"s\": \"}\"}, \"b\" : -7, \"c\":\"0xff\"}");
    assert_memory_equal(span_member(object, "b").text, "-7", 2);
    assert_int_equal(span_uint(span_member(object, "c")), 255);
    assert_null(span_member(object, "s").text);
}

static void test_malformed_values_are_invalid(void **state)
{
    static const char *const malformed[] = {"",      "{",       "[1,]",       "{\"a\"}", "01",
                                            "1.",    "\"\\x\"", "{\"a\":1,}", "tru",     "1 2",
                                            "[1 2]", "-",       "\"\n\""};
    ARRAY_FOREACH (text, malformed, ARRAY_LENGTH(malformed))
        assert_false(span_is_valid(span_of(*text)));
    assert_true(span_is_valid(span_of(" [-0.5e+3, {}, [], null, \"\\u0041\"] ")));
}

static void test_a_string_ends_at_its_quote_wherever_that_is(void **state)
{
    for (int length = 0; length < 20; length++) {
        for (int byte = 0; byte <= UINT8_MAX; byte++) {
            AUTO_FREE char *text = xasprintf("\"%*s%cé\"", length, "", byte);
            bool is_plain = byte >= ' ' && byte != '"' && byte != '\\';
            assert_int_equal(span_is_valid((struct span){text, length + strlen("\".é\"")}),
                             is_plain);
        }
    }
}

/* TEXT is copied without a terminator, so that a sanitizer sees any read past its end. */
static bool read_numbers(const char *text, struct span_numbers *numbers)
{
    AUTO_FREE char *copy = xcopy(text, strlen(text));
    struct span_cursor cursor = {copy, copy + strlen(text)};
    struct span value;
    return span_next_numbers(&cursor, &value, numbers) && value.length == strlen(text);
}

static void test_numbers_of_any_length_and_spacing_are_read(void **state)
{
    enum {
        COUNT_MAX = 150
    };
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        uint32_t written[COUNT_MAX];
        uint32_t read[COUNT_MAX];
        size_t count = next_random(&seed) % COUNT_MAX;
        AUTO_BUFFER struct buffer text = {0};
        json_open(&text, NULL, '[');
        for (size_t i = 0; i < count; i++) {
            uint64_t bits = next_random(&seed) | UINT64_C(1) << 31;
            written[i] = (bits & UINT32_MAX) >> (round % 2 ? 6 + bits % 26 : bits % 33);
            json_put_uint(&text, NULL, written[i]);
            buffer_append_string(&text, next_random(&seed) % 200 == 0 ? " " : "");
        }
        json_close(&text, ']');
        struct span_numbers numbers = {read, .capacity = round % 3 ? COUNT_MAX : 70};
        assert_true(read_numbers(buffer_string(&text), &numbers));
        assert_int_equal(numbers.count, count);
        assert_memory_equal(read, written, MIN(count, numbers.capacity) * sizeof(*read));
    }
}

static void test_only_whole_numbers_are_read_as_such(void **state)
{
    static const char *const bad[] = {"",    "01",    "-1",         "1.5",
                                      "1e3", "\"1\"", "1 2",        "1\xb1",
                                      "1:",  "1/",    "4294967296", "18446744073709551617"};
    uint32_t read[100];
    struct span_numbers numbers = {read, .capacity = ARRAY_LENGTH(read)};
    ARRAY_FOREACH (element, bad, ARRAY_LENGTH(bad)) {
        AUTO_FREE char *inner = xasprintf("[7,%s,7]", *element);
        AUTO_FREE char *last = xasprintf("[7,%s]", *element);
        assert_false(read_numbers(inner, &numbers) || read_numbers(last, &numbers));
    }
    assert_false(read_numbers("[1,2,3,4", &numbers) || read_numbers("[1,2,34,", &numbers));
    assert_true(read_numbers("[ 0 , 4294967295 ]", &numbers));
    assert_int_equal(read[1], UINT32_MAX);
}

static void test_a_long_list_is_valid_as_the_grammar_says(void **state)
{
    regex_t grammar;
    regcomp(&grammar, "^\\[ *((0|[1-9][0-9]*) *(, *(0|[1-9][0-9]*) *)*)?]$",
            REG_EXTENDED | REG_NOSUB);
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char text[] = "[12,3,456,7,8,90,1234567891,2,3,45,6]";
        for (int changes = round % 3; changes > 0; changes--)
            text[1 + next_random(&seed) % (sizeof(text) - 3)] = "0,5 /"[next_random(&seed) % 5];
        assert_int_equal(span_is_valid((struct span){text, strlen(text)}),
                         regexec(&grammar, text, 0, NULL, 0) == 0);
    }
    regfree(&grammar);
}

static int parse(const char *text, enum tree_syntax syntax, struct error *error)
{
    AUTO_TREE json_object *tree = NULL;
    return tree_parse(text, strlen(text), syntax, &tree, error);
}

static void test_trees_hold_only_values_of_json(void **state)
{
    static const char *const bad[] = {"NaN",
                                      "nan",
                                      "Infinity",
                                      "-Infinity",
                                      "1.",
                                      "1.e3",
                                      "-.5",
                                      "01",
                                      "-01",
                                      "00",
                                      "1e",
                                      "1e+",
                                      "-",
                                      "True",
                                      "NULL",
                                      "\"\t\"",
                                      "\"\x01\"",
                                      "\"\xc0\x80\"",
                                      "\"\xe0\x80\xaf\"",
                                      "\"\xed\xa0\x80\"",
                                      "\"\xf4\x90\x80\x80\"",
                                      "{\"a\\u0000b\": 1}"};
    static const char *const good[] = {"1.5",
                                       "1E+3",
                                       "-0",
                                       "123456789012345678901234567890",
                                       "\"\\u0000\"",
                                       "\"\\\\\"",
                                       "{\"\\\\u0000\": 1}",
                                       "\"\xf0\x9f\x98\x80 // NaN\""};
    struct error error;
    for (int syntax = TREE_STRICT; syntax <= TREE_AS_SAVED; syntax++) {
        ARRAY_FOREACH (value, bad, ARRAY_LENGTH(bad)) {
            AUTO_FREE char *text = xasprintf("{\"key\":\n[%s]}", *value);
            assert_int_equal(parse(text, syntax, &error), -ERROR_INVALID_CONFIG);
            assert_non_null(strstr(error.message, "line 2"));
        }
        ARRAY_FOREACH (value, good, ARRAY_LENGTH(good))
            assert_int_equal(parse(*value, syntax, &error), 0);
    }
    assert_int_equal(parse("{'a': 1}", TREE_STRICT, &error), -ERROR_INVALID_CONFIG);
    assert_int_equal(parse("{'a': 1/* NaN */, \"b\": 2,// 01\t\"\n}", TREE_AS_SAVED, &error), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_bytes_are_written_as_valid_json),
        cmocka_unit_test(test_escapes_are_decoded),
        cmocka_unit_test(test_members_are_found_at_their_own_level),
        cmocka_unit_test(test_malformed_values_are_invalid),
        cmocka_unit_test(test_a_string_ends_at_its_quote_wherever_that_is),
        cmocka_unit_test(test_numbers_of_any_length_and_spacing_are_read),
        cmocka_unit_test(test_only_whole_numbers_are_read_as_such),
        cmocka_unit_test(test_a_long_list_is_valid_as_the_grammar_says),
        cmocka_unit_test(test_trees_hold_only_values_of_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
