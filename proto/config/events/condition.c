#include "proto/config/events/condition.h"

#include "proto/base/duration.h"
#include "proto/base/text.h"

#include <inttypes.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define BLANKS " \t"

const char *const condition_field_names[FIELD_COUNT] = {"arg0", "arg1", "arg2",
                                                        "arg3", "ret",  "dur"};

/* An operator comes before any that is a prefix of it. */
static const struct {
    const char *text;
    unsigned comparisons;
} operators[] = {
    {"==", COMPARE_EQUAL},
    {"!=", COMPARE_LESS | COMPARE_GREATER},
    {"<=", COMPARE_LESS | COMPARE_EQUAL},
    {">=", COMPARE_GREATER | COMPARE_EQUAL},
    {"<", COMPARE_LESS},
    {">", COMPARE_GREATER},
    {"&", COMPARE_SHARES_BITS},
};

static int expected(const char *at, const char *what, struct error *error)
{
    if (*at == '\0')
        return error_set(error, ERROR_INVALID_CONFIG, "at the end of the condition: expected %s",
                         what);
    return error_set(error, ERROR_INVALID_CONFIG, "in the condition, at \"%.60s\": expected %s", at,
                     what);
}

static int parse_field(const char **at, struct condition_term *term, struct error *error)
{
    *at += strspn(*at, BLANKS);
    AUTO_FREE char *word = xstrndup(*at, strspn(*at, WORD_CHARACTERS));
    int field = text_find(word, condition_field_names, FIELD_COUNT);
    if (field < 0)
        return expected(*at, "arg0, arg1, arg2, arg3, ret or dur", error);
    term->field = field;
    *at += strlen(word);
    return 0;
}

static int parse_operator(const char **at, struct condition_term *term, struct error *error)
{
    *at += strspn(*at, BLANKS);
    for (size_t i = 0; i < ARRAY_LENGTH(operators) && !text_after(*at, "&&"); i++) {
        if (text_after(*at, operators[i].text)) {
            term->comparisons = operators[i].comparisons;
            *at += strlen(operators[i].text);
            return 0;
        }
    }
    return expected(*at, "==, !=, <, <=, >, >= or &", error);
}

static bool read_number(const char *word, struct condition_term *term)
{
    bool is_negative = word[0] == '-';
    uint64_t magnitude = 0;
    if (text_parse_uint(word + is_negative, is_negative ? INT64_MAX : UINT64_MAX, &magnitude) < 0)
        return false;
    term->value = is_negative ? -magnitude : magnitude;
    if (is_negative || term->field == FIELD_RESULT)
        term->reading = READ_SIGNED;
    if (is_negative && term->field != FIELD_RESULT && magnitude <= INT32_MAX)
        term->reading = READ_INT;
    return true;
}

static bool read_duration(const char *word, struct condition_term *term, struct error *error)
{
    uint64_t duration = 0;
    if (text_parse_uint(word, DURATION_MAX, &duration) < 0 &&
        duration_parse(word, &duration, error) < 0)
        return false;
    term->value = duration;
    return true;
}

static int parse_value(const char **at, struct condition_term *term, struct error *error)
{
    *at += strspn(*at, BLANKS);
    AUTO_FREE char *word = xstrndup(*at, strcspn(*at, BLANKS "&|"));
    if (term->field == FIELD_DURATION && !read_duration(word, term, error))
        return expected(*at, "a duration such as 250us or 5ms", error);
    if (term->field != FIELD_DURATION && !read_number(word, term))
        return expected(*at, "a number of 64 bits, in decimal or after 0x", error);
    *at += strlen(word);
    return 0;
}

int condition_parse(const char *text, struct event_pattern *pattern, struct error *error)
{
    const char *at = text;
    for (bool follows_or = false;; at += strlen("&&")) {
        if (pattern->n_terms == CONDITION_TERMS_MAX)
            return error_set(error, ERROR_INVALID_CONFIG,
                             "in the condition, at \"%.60s\": the limit is %d comparisons", at,
                             CONDITION_TERMS_MAX);
        struct condition_term *term = &pattern->terms[pattern->n_terms++];
        *term = (struct condition_term){.follows_or = follows_or};
        if (parse_field(&at, term, error) < 0 || parse_operator(&at, term, error) < 0 ||
            parse_value(&at, term, error) < 0)
            return error_code(error);
        at += strspn(at, BLANKS);
        if (*at == '\0')
            return 0;
        follows_or = text_after(at, "||") != NULL;
        if (!follows_or && !text_after(at, "&&"))
            return expected(at, "&& or ||", error);
    }
}

bool condition_needs_end(const struct event_pattern *pattern)
{
    ARRAY_FOREACH (term, pattern->terms, pattern->n_terms)
        if (term->field >= EVENT_ARGUMENTS)
            return true;
    return false;
}

bool condition_is_met(const struct event_pattern *pattern, const uint64_t fields[FIELD_COUNT],
                      unsigned known)
{
    bool holds = true;
    ARRAY_FOREACH (term, pattern->terms, pattern->n_terms) {
        if (term->follows_or && holds)
            return true;
        if (term->follows_or || holds)
            holds = (known >> term->field & 1) && term_is_met_by(term, fields[term->field]);
    }
    return holds;
}

void condition_append(struct buffer *out, const struct event_pattern *pattern)
{
    ARRAY_FOREACH (term, pattern->terms, pattern->n_terms) {
        if (term != pattern->terms)
            buffer_append_string(out, term->follows_or ? " || " : " && ");
        buffer_append_string(out, condition_field_names[term->field]);
        ARRAY_FOREACH (known, operators, ARRAY_LENGTH(operators))
            if (known->comparisons == term->comparisons)
                buffer_append_string(out, known->text);
        if (term->reading == READ_UNSIGNED)
            buffer_append_uint(out, term->value);
        else
            buffer_printf(out, "%" PRId64, (int64_t)term->value);
        if (term->field == FIELD_DURATION)
            buffer_append_string(out, "ns");
    }
}
