#include "proto/query/stream/values.h"

#include "proto/base/text.h"
#include "proto/config/config.h"
#include "proto/query/stream/members.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

/* The daemon adds the values in force to what it was given. */
#define SESSION_CONFIG_MAX (2 * CONFIG_TEXT_MAX)
#define QUOTED_MAX 40
#define HEX_DIGITS_MAX 16

/* How a value is checked. With MEMBERS it is an object, and with ELEMENT an array. */
struct shape {
    const char *description;         /* null if it is only ever a number */
    bool (*fits)(struct span value); /* for a value that is no number */
    uint64_t max;                    /* of a whole number; 0 if it cannot be one */
    const struct member *members;
    const struct shape *element;
};

struct member {
    const char *key; /* null ends a list, which has at most 32 */
    size_t key_length;
    const struct shape *shape;
    enum known_member known;
};

static bool is_string(struct span value)
{
    return span_starts_with(value, '"');
}

static bool is_object(struct span value)
{
    return span_starts_with(value, '{');
}

static bool is_array(struct span value)
{
    return span_starts_with(value, '[');
}

static bool is_boolean(struct span value)
{
    return span_starts_with(value, 't') || span_starts_with(value, 'f');
}

static bool is_hex(struct span value)
{
    size_t n_digits = value.length - strlen("\"0x\"");
    if (!is_string(value) || n_digits < 1 || n_digits > HEX_DIGITS_MAX)
        return false;
    for (size_t i = 0; i < n_digits; i++)
        if (!isxdigit((unsigned char)value.text[strlen("\"0x") + i]))
            return false;
    return value.text[1] == '0' && value.text[2] == 'x';
}

static bool is_decimal(struct span value)
{
    if (!is_string(value))
        return false;
    uint64_t number = 0;
    for (size_t i = 1; i < value.length - 1; i++) {
        unsigned digit = (unsigned char)value.text[i] - '0';
        if (digit > 9 || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, digit, &number))
            return false;
    }
    return value.length > strlen("\"\"") && number <= STREAM_AMOUNT_MAX;
}

static bool is_date(struct span value)
{
    uint64_t time = 0;
    return members_read_date(value, &time);
}

static bool is_config(struct span value)
{
    return is_object(value) && value.length <= SESSION_CONFIG_MAX;
}

static const struct shape small = {.max = UINT32_MAX};
static const struct shape amount = {.max = STREAM_AMOUNT_MAX};
static const struct shape any_number = {.max = UINT64_MAX};
static const struct shape string = {"a string", is_string};
static const struct shape boolean = {"true or false", is_boolean};
static const struct shape hex = {"a string of 0x and up to 16 hex digits", is_hex};
static const struct shape decimal = {"a string that holds a whole number below 2^63", is_decimal};
static const struct shape date = {"an RFC 3339 time from 1970 to 2262", is_date};
static const struct shape config = {"an object no larger than a configuration can be", is_config};
/* The decoder has more to say about a stack in the resolved form. */
static const struct shape stack = {"a stack's id", is_object, UINT32_MAX};

#define MEMBER(key, shape, ...)                     \
    {                                               \
        key, sizeof(key) - 1, &(shape), __VA_ARGS__ \
    }
#define MEMBERS(...) ((const struct member[]){__VA_ARGS__, {0}})
#define OBJECT(...)                                             \
    {                                                           \
        "an object", is_object, .members = MEMBERS(__VA_ARGS__) \
    }

static const struct shape ids = {"an array", is_array, .element = &small};
static const struct shape strings = {"an array", is_array, .element = &string};
static const struct shape arguments = {"an array", is_array, .element = &hex};
static const struct shape party =
    OBJECT(MEMBER("who", small), MEMBER("ustack", stack), MEMBER("kstack", stack),
           MEMBER("interrupt", string), MEMBER("comm", string), MEMBER("held", amount),
           MEMBER("bystander", boolean));
static const struct shape dispatch = OBJECT(MEMBER("serial", any_number), MEMBER("label", string));
static const struct shape descriptor =
    OBJECT(MEMBER("fd", small), MEMBER("name", string), MEMBER("role", string));
static const struct shape sched =
    OBJECT(MEMBER("user_time", any_number), MEMBER("system_time", any_number),
           MEMBER("runnable_time", any_number));

#define RECORD(...)                                                                           \
    MEMBERS(MEMBER("type", string), MEMBER("time", amount, KNOWN_TIME), MEMBER("cpu", small), \
            MEMBER("who", small, KNOWN_WHO), __VA_ARGS__,                                     \
            MEMBER("trigger", string, KNOWN_TRIGGER), MEMBER("weight", amount, KNOWN_WEIGHT), \
            MEMBER("ustack", stack, KNOWN_USTACK), MEMBER("kstack", stack, KNOWN_KSTACK))
#define DEFINITION(...) MEMBERS(MEMBER("type", string), MEMBER("id", small, KNOWN_ID), __VA_ARGS__)

/* Mostly in the order that the daemon writes them, which makes the search short. */
static const struct member *const members_of[RECORD_UNKNOWN + 1] = {
    [RECORD_SESSION] = RECORD(MEMBER("format", small), MEMBER("start", decimal),
                              MEMBER("wall_start", date), MEMBER("config", config)),
    [RECORD_SAMPLE] =
        RECORD(MEMBER("action", small), MEMBER("userdata", small), MEMBER("debugid", small),
               MEMBER("event", string), MEMBER("weighs", string, KNOWN_SAMPLE_DETAIL),
               MEMBER("off_cpu", boolean, KNOWN_SAMPLE_DETAIL),
               MEMBER("no_ustack", string, KNOWN_SAMPLE_DETAIL),
               MEMBER("dispatch", dispatch, KNOWN_SAMPLE_DETAIL), MEMBER("sched", sched)),
    [RECORD_EVENT] =
        RECORD(MEMBER("debugid", small), MEMBER("name", string), MEMBER("func", string),
               MEMBER("args", arguments), MEMBER("source", string), MEMBER("duration", amount),
               MEMBER("other", party), MEMBER("reason", string), MEMBER("signpost", string),
               MEMBER("bystander", boolean), MEMBER("context", boolean),
               MEMBER("after_gap", boolean), MEMBER("descriptor", descriptor)),
    [RECORD_STALL] =
        RECORD(MEMBER("process", string), MEMBER("duration", amount), MEMBER("blocked", amount),
               MEMBER("runnable", amount), MEMBER("running", amount), MEMBER("waits", amount),
               MEMBER("syscall", string), MEMBER("idle", boolean), MEMBER("began_earlier", boolean),
               MEMBER("unfinished", boolean), MEMBER("waker", party), MEMBER("hog", party),
               MEMBER("descriptor", descriptor)),
    [RECORD_LOST] =
        RECORD(MEMBER("count", amount), MEMBER("reason", string), MEMBER("trigger_index", small)),
    [RECORD_NOTE] = RECORD(MEMBER("message", string), MEMBER("gap", amount), MEMBER("wall", date)),
    [RECORD_SUMMARY] =
        RECORD(MEMBER("samples", amount), MEMBER("events", amount), MEMBER("stalls", amount),
               MEMBER("lost", amount), MEMBER("complete", amount), MEMBER("inferred", amount),
               MEMBER("captures", amount)),
    [RECORD_MODULE] =
        DEFINITION(MEMBER("name", string), MEMBER("path", string), MEMBER("build_id", string)),
    [RECORD_FRAME] =
        DEFINITION(MEMBER("module", small), MEMBER("function", string), MEMBER("address", hex),
                   MEMBER("suffix", string), MEMBER("defined_in", string), MEMBER("file", string),
                   MEMBER("line", small), MEMBER("inlined", boolean), MEMBER("runtime", string),
                   MEMBER("machinery", boolean)),
    [RECORD_STACK] =
        DEFINITION(MEMBER("flags", strings, KNOWN_FLAGS), MEMBER("end", string, KNOWN_END),
                   MEMBER("async_index", small), MEMBER("async_length", small),
                   MEMBER("base", small, KNOWN_BASE), MEMBER("shared", small, KNOWN_SHARED),
                   MEMBER("frames", ids, KNOWN_FRAMES)),
    [RECORD_THREAD] = DEFINITION(MEMBER("pid", small), MEMBER("tid", small), MEMBER("comm", string),
                                 MEMBER("process", string)),
    [RECORD_RENAME] =
        MEMBERS(MEMBER("type", string), MEMBER("frame", small), MEMBER("function", string),
                MEMBER("suffix", string), MEMBER("defined_in", string), MEMBER("file", string),
                MEMBER("line", small)),
    [RECORD_FORGET] = MEMBERS(MEMBER("type", string)),
    [RECORD_UNKNOWN] = MEMBERS(MEMBER("type", string)),
};

static int refuse(const struct shape *shape, struct span value, struct error *error)
{
    int shown = (int)MIN(value.length, QUOTED_MAX);
    const char *more = value.length > QUOTED_MAX ? "..." : "";
    if (shape->description)
        return error_set(error, ERROR_INVALID_CONFIG, "%.*s%s is not %s", shown, value.text, more,
                         shape->description);
    return error_set(error, ERROR_INVALID_CONFIG, "%.*s%s is not a whole number from 0 to %" PRIu64,
                     shown, value.text, more, shape->max);
}

static int check_members(const struct member *members, struct span object, struct values *values,
                         struct error *error);
static int check_elements(const struct shape *shape, struct span array, struct error *error);

/* Returns 1 and the cursor's next value, with its NUMBER if it is one; 0 if there is none. */
static inline int check_next(const struct shape *shape, struct span_cursor *cursor,
                             struct span *value, uint64_t *number, struct error *error)
{
    if (shape->max > 0 && span_next_uint(cursor, shape->max, value, number))
        return 1;
    *number = 0;
    if (!span_next_element(cursor, value))
        return 0;
    if (!shape->fits || !shape->fits(*value))
        return refuse(shape, *value, error);
    if (shape->element)
        return check_elements(shape->element, *value, error) ?: 1;
    return shape->members ? check_members(shape->members, *value, NULL, error) ?: 1 : 1;
}

static int check_elements(const struct shape *shape, struct span array, struct error *error)
{
    struct span_cursor cursor = span_enter(array);
    struct span element;
    uint64_t number = 0;
    int result;
    while ((result = check_next(shape, &cursor, &element, &number, error)) > 0)
        ;
    return result;
}

/* As check_next(), and notes the value in VALUES, which may be null. */
static int check_member(const struct member *member, struct span_cursor *cursor,
                        struct values *values, struct error *error)
{
    struct span value;
    uint64_t number = 0;
    if (!values)
        return check_next(member->shape, cursor, &value, &number, error);
    struct span *text = &values->texts[member->known];
    values->present |= 1U << member->known;
    if (member->known == KNOWN_FRAMES && span_next_numbers(cursor, text, &values->frames))
        return 1;
    return check_next(member->shape, cursor, text, &values->numbers[member->known], error);
}

/* Searches from FIRST to the end, and then from the start. */
static const struct member *find_member(const struct member *members, const struct member *first,
                                        struct span key)
{
    const struct member *member = first;
    do {
        if (member->key && member->key_length + 2 == key.length &&
            memcmp(member->key, key.text + 1, member->key_length) == 0)
            return member;
        member = member->key ? member + 1 : members;
    } while (member != first);
    return NULL;
}

static int check_members(const struct member *members, struct span object, struct values *values,
                         struct error *error)
{
    const struct member *next = members;
    uint32_t seen = 0;
    struct span key;
    struct span ignored;
    struct span_cursor cursor = span_enter(object);
    while (span_next_key(&cursor, &key)) {
        const struct member *member = find_member(members, next, key);
        if (!member && span_next_element(&cursor, &ignored))
            continue;
        if (!member)
            break;
        uint32_t bit = 1U << (member - members);
        if (seen & bit)
            return error_set(error, ERROR_INVALID_CONFIG, "\"%s\" is given twice", member->key);
        int result = check_member(member, &cursor, values, error);
        if (result < 0)
            return error_prefix(error, "\"%s\"", member->key);
        if (result == 0)
            break;
        seen |= bit;
        next = member + 1;
    }
    if (!is_object(object) || !span_object_was_valid(&cursor))
        return error_set(error, ERROR_INVALID_CONFIG, "this is not a JSON object");
    return 0;
}

int values_check_encoding(struct span line, struct error *error)
{
    static const uint64_t high_bits = 0x8080808080808080;
    for (size_t at = 0, length = 0; at < line.length; at += length) {
        uint64_t word = high_bits;
        if (line.length - at >= sizeof(word))
            memcpy(&word, line.text + at, sizeof(word));
        length = word & high_bits ? text_character_length(line.text + at, line.length - at)
                                  : sizeof(word);
        if (length == 0)
            return error_set(error, ERROR_INVALID_CONFIG, "byte %zu is not UTF-8", at + 1);
    }
    return 0;
}

int values_check(enum record_type type, struct span line, struct values *values,
                 struct error *error)
{
    values->present = 0;
    values->frames.count = 0;
    return check_members(members_of[type], line, values, error);
}
