#include "proto/config/perf/attr.h"

#include "proto/base/json/write.h"
#include "proto/config/perf/fields.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/param.h>

#define EXACT_IN_JSON (UINT64_C(1) << 53)

static int view_init(struct attr_view *view, const void *bytes, size_t length, struct error *error)
{
    if (length < PERF_ATTR_SIZE_VER0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "a perf_event_attr has at least %d bytes, and this has %zu",
                         PERF_ATTR_SIZE_VER0, length);
    uint32_t size;
    memcpy(&size, (const char *)bytes + offsetof(struct perf_event_attr, size), sizeof(size));
    *view = (struct attr_view){.size = size ?: PERF_ATTR_SIZE_VER0};
    if (view->size < PERF_ATTR_SIZE_VER0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "the size field (bytes 4 to 7) says %u, but the smallest perf_event_attr "
                         "has %d bytes",
                         size, PERF_ATTR_SIZE_VER0);
    if (length < MIN(view->size, ATTR_SIZE_KNOWN))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "the size field (bytes 4 to 7) says %u, but only %zu bytes were given",
                         size, length);
    memcpy(view->bytes, bytes, MIN(view->size, ATTR_SIZE_KNOWN));
    return 0;
}

static const char *word_of(const struct attr_names *names, uint64_t value)
{
    return value < names->n_words ? names->words[value] : NULL;
}

static void append_choice(struct buffer *out, const struct attr_names *names, uint64_t value)
{
    if (word_of(names, value))
        buffer_printf(out, "%s%s", names->prefix, word_of(names, value));
    else
        buffer_printf(out, "%#" PRIx64 " /* %s??? */", value, names->prefix);
}

static uint64_t unknown_flags(const struct attr_names *names, uint64_t value)
{
    return value >> names->n_words << names->n_words;
}

static void append_flags(struct buffer *out, const struct attr_names *names, uint64_t value)
{
    const char *separator = "";
    for (size_t bit = 0; bit < names->n_words; bit++) {
        if (!(value >> bit & 1))
            continue;
        buffer_printf(out, "%s%s%s", separator, names->prefix, names->words[bit]);
        separator = "|";
    }
    uint64_t unknown = unknown_flags(names, value);
    if (value == 0)
        buffer_append_char(out, '0');
    else if (unknown == value)
        buffer_printf(out, "%#" PRIx64 " /* %s??? */", unknown, names->prefix);
    else if (unknown)
        buffer_printf(out, "|%#" PRIx64, unknown);
}

static void append_cache_config(struct buffer *out, uint32_t config)
{
    if (config >> 24)
        buffer_printf(out, "%#x<<24|", config >> 24);
    append_choice(out, &attr_cache_result_names, config >> 16 & 0xff);
    buffer_append_string(out, "<<16|");
    append_choice(out, &attr_cache_operation_names, config >> 8 & 0xff);
    buffer_append_string(out, "<<8|");
    append_choice(out, &attr_cache_names, config & 0xff);
}

static void append_config(struct buffer *out, uint32_t type, uint64_t config)
{
    /* On a machine with two kinds of core, the upper half says whose counter is meant. */
    if ((type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE) && config >> 32)
        buffer_printf(out, "%#" PRIx64 "<<32|", config >> 32);
    if (type == PERF_TYPE_HARDWARE)
        append_choice(out, &attr_hardware_names, (uint32_t)config);
    else if (type == PERF_TYPE_HW_CACHE)
        append_cache_config(out, (uint32_t)config);
    else if (type == PERF_TYPE_SOFTWARE)
        append_choice(out, &attr_software_names, config);
    else
        buffer_printf(out, type == PERF_TYPE_TRACEPOINT ? "%" PRIu64 : "%#" PRIx64, config);
}

static void append_value(struct buffer *out, const struct attr_field *field,
                         const struct attr_view *view)
{
    uint64_t value = attr_field_value(field, view);
    switch (field->notation) {
    case NOTATION_BIT:
    case NOTATION_DECIMAL:
        buffer_append_uint(out, value);
        break;
    case NOTATION_HEX:
        buffer_printf(out, "%#" PRIx64, value);
        break;
    case NOTATION_CHOICE:
    case NOTATION_SIZE:
        append_choice(out, field->names, value);
        break;
    case NOTATION_FLAGS:
        append_flags(out, field->names, value);
        break;
    case NOTATION_CONFIG:
        append_config(out, attr_view_type(view), value);
        break;
    case NOTATION_PRECISION:
        buffer_printf(out, "%" PRIu64 " /* %s */", value, attr_precision_meanings[value]);
        break;
    }
}

/* What lies inside the size but after every known field, as hex. */
static void append_unknown_bytes(struct buffer *out, const struct attr_view *view,
                                 const uint8_t *bytes, size_t length)
{
    for (size_t at = ATTR_SIZE_KNOWN; at < MIN(view->size, length); at++)
        buffer_printf(out, "%02x", bytes[at]);
    if (length < view->size)
        buffer_append_string(out, "...");
}

int attr_format_refused(struct buffer *out, const void *bytes, size_t length, uint32_t wanted_size,
                        struct error *error)
{
    struct attr_view view;
    if (view_init(&view, bytes, length, error) < 0)
        return error_code(error);
    buffer_append_char(out, '{');
    ARRAY_FOREACH (field, attr_fields, ATTR_SHORT_FIELDS) {
        buffer_printf(out, "%s=", field->name);
        append_value(out, field, &view);
        if (field->notation == NOTATION_SIZE && wanted_size) {
            buffer_append_string(out, " => ");
            append_choice(out, &attr_size_names, wanted_size);
        }
        buffer_append_string(out, ", ");
    }
    buffer_append_string(out, "...}");
    return 0;
}

int attr_format(struct buffer *out, enum attr_form form, const void *bytes, size_t length,
                struct error *error)
{
    if (form == ATTR_SHORT)
        return attr_format_refused(out, bytes, length, 0, error);
    struct attr_view view;
    if (view_init(&view, bytes, length, error) < 0)
        return error_code(error);
    ARRAY_FOREACH (field, attr_fields, n_attr_fields) {
        if (!attr_field_is_in_force(field, &view))
            continue;
        buffer_printf(out, "%s=", field->name);
        append_value(out, field, &view);
        buffer_append_char(out, '\n');
    }
    if (view.size > ATTR_SIZE_KNOWN) {
        buffer_append_string(out, "unknown_bytes=");
        append_unknown_bytes(out, &view, bytes, length);
        buffer_append_char(out, '\n');
    }
    return 0;
}

static void put_choice(struct buffer *out, const char *key, const struct attr_names *names,
                       uint64_t value)
{
    if (!word_of(names, value)) {
        json_put_hex(out, key, value);
        return;
    }
    json_put_key(out, key);
    buffer_printf(out, "\"%s%s\"", names->prefix, word_of(names, value));
}

static void put_flags(struct buffer *out, const struct attr_field *field, uint64_t value)
{
    json_open(out, field->name, '[');
    for (size_t bit = 0; bit < field->names->n_words; bit++)
        if (value >> bit & 1)
            put_choice(out, NULL, field->names, bit);
    if (unknown_flags(field->names, value))
        json_put_hex(out, NULL, unknown_flags(field->names, value));
    json_close(out, ']');
}

static void put_number(struct buffer *out, const char *key, uint64_t value)
{
    if (value <= EXACT_IN_JSON)
        json_put_uint(out, key, value);
    else
        json_put_hex(out, key, value);
}

static void put_config(struct buffer *out, uint32_t type, uint64_t config)
{
    if (type == PERF_TYPE_HARDWARE) {
        put_choice(out, "config", &attr_hardware_names, (uint32_t)config);
    } else if (type == PERF_TYPE_SOFTWARE) {
        put_choice(out, "config", &attr_software_names, config);
    } else if (type == PERF_TYPE_TRACEPOINT) {
        put_number(out, "config", config);
    } else {
        json_put_hex(out, "config", config);
    }
    if (type == PERF_TYPE_HW_CACHE) {
        put_choice(out, "cache", &attr_cache_names, config & 0xff);
        put_choice(out, "cache_operation", &attr_cache_operation_names, config >> 8 & 0xff);
        put_choice(out, "cache_result", &attr_cache_result_names, config >> 16 & 0xff);
    }
    if ((type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE) && config >> 32)
        json_put_uint(out, "pmu_type", config >> 32);
}

static void put_field(struct buffer *out, const struct attr_field *field,
                      const struct attr_view *view)
{
    uint64_t value = attr_field_value(field, view);
    switch (field->notation) {
    case NOTATION_BIT:
        json_put_bool(out, field->name, value);
        break;
    case NOTATION_DECIMAL:
        put_number(out, field->name, value);
        break;
    case NOTATION_HEX:
        json_put_hex(out, field->name, value);
        break;
    case NOTATION_CHOICE:
        put_choice(out, field->name, field->names, value);
        break;
    case NOTATION_FLAGS:
        put_flags(out, field, value);
        break;
    case NOTATION_SIZE:
        json_put_uint(out, field->name, value);
        if (word_of(field->names, view->size))
            put_choice(out, "size_name", field->names, view->size);
        break;
    case NOTATION_CONFIG:
        put_config(out, attr_view_type(view), value);
        break;
    case NOTATION_PRECISION:
        json_put_uint(out, field->name, value);
        json_put_string(out, "precise_ip_meaning", attr_precision_meanings[value]);
        break;
    }
}

int attr_put_json(struct buffer *out, const char *key, const void *bytes, size_t length,
                  struct error *error)
{
    struct attr_view view;
    if (view_init(&view, bytes, length, error) < 0)
        return error_code(error);
    json_open(out, key, '{');
    ARRAY_FOREACH (field, attr_fields, n_attr_fields)
        if (attr_field_is_in_force(field, &view))
            put_field(out, field, &view);
    if (view.size > ATTR_SIZE_KNOWN) {
        json_put_key(out, "unknown_bytes");
        buffer_append_char(out, '"');
        append_unknown_bytes(out, &view, bytes, length);
        buffer_append_char(out, '"');
    }
    json_close(out, '}');
    return 0;
}

int attr_parse_hex(const char *text, struct buffer *bytes, struct error *error)
{
    const char *at = text + strspn(text, " \t\r\n");
    if (at[0] == '0' && tolower((unsigned char)at[1]) == 'x')
        at += 2;
    char digits[3] = "";
    size_t n_digits = 0;
    for (; *at; at++) {
        if (isspace((unsigned char)*at))
            continue;
        if (!isxdigit((unsigned char)*at))
            return error_set(error, ERROR_INVALID_CONFIG,
                             "character %td of the attribute is not a hex digit", at - text + 1);
        if (n_digits == 2 * (size_t)ATTR_BYTES_MAX)
            return error_set(error, ERROR_INVALID_CONFIG,
                             "a perf_event_attr has at most %d bytes, and this has more",
                             ATTR_BYTES_MAX);
        digits[n_digits++ % 2] = *at;
        if (n_digits % 2 == 0)
            buffer_append_char(bytes, (char)strtoul(digits, NULL, 16));
    }
    if (n_digits % 2 != 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "the attribute has %zu hex digits; write two for each byte", n_digits);
    return 0;
}
