#include "proto/query/pattern.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define HEAP_KIB_MAX 16384

struct pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    bool has_given_up;
};

int pattern_new(const char *text, struct pattern **result, struct error *error)
{
    if (text[0] == '\0' || strlen(text) > PATTERN_TEXT_MAX)
        return error_set(error, ERROR_INVALID_CONFIG, "write a regular expression of 1 to %d bytes",
                         PATTERN_TEXT_MAX);
    int failure = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &failure, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[128];
        pcre2_get_error_message(failure, message, sizeof(message));
        return error_set(error, ERROR_INVALID_CONFIG,
                         "\"%s\" is a bad regular expression: %s, at character %zu; put \\ before "
                         "any of ( ) [ ] * + ? that is part of a name",
                         text, (const char *)message, offset + 1);
    }
    struct pattern *pattern = XNEW(struct pattern, code, pcre2_match_data_create(1, NULL),
                                   pcre2_match_context_create(NULL));
    pcre2_set_match_limit(pattern->limits, PATTERN_STEPS_MAX);
    pcre2_set_heap_limit(pattern->limits, HEAP_KIB_MAX);
    *result = pattern;
    return 0;
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_code_free(pattern->code);
    pcre2_match_data_free(pattern->match);
    pcre2_match_context_free(pattern->limits);
    free(pattern);
}

bool pattern_matches(struct pattern *pattern, const char *name)
{
    if (pattern->has_given_up)
        return false;
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0,
                             pattern->match, pattern->limits);
    pattern->has_given_up = result < PCRE2_ERROR_NOMATCH;
    return result >= 0;
}

bool pattern_has_given_up(const struct pattern *pattern)
{
    return pattern && pattern->has_given_up;
}
