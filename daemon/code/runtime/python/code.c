#include "daemon/code/runtime/python/code.h"

#include "daemon/code/bytes.h"
#include "daemon/code/runtime/characters.h"

#define TYPE_BASIC_SIZE 32
#define STRING_IS_COMPACT 0x20
#define CODE_UNIT_BYTES 2
#define NO_LINE_DELTA (-128)

/* The kinds of entry in a table of locations. Those below the first say nothing of the line. */
enum {
    LOCATION_SAME_LINE = 10, /* and the next two, for a line that is one or two further */
    LOCATION_NO_COLUMNS = 13,
    LOCATION_LONG = 14,
    LOCATION_NONE = 15,
};
#define LOCATION_STARTS_ENTRY 0x80

static bool append_string(const struct python_layout *layout, struct bytes object,
                          struct buffer *out)
{
    uint64_t state = bytes_number(object, PYTHON_STRING_STATE, sizeof(uint32_t));
    uint64_t length = bytes_number(object, PYTHON_OBJECT_LENGTH, sizeof(uint64_t));
    size_t width = python_string_width(state);
    struct bytes text = bytes_from(object, python_string_data(layout, state));
    return (state & STRING_IS_COMPACT) && width > 0 && text.size / width == length &&
           characters_append(text, width, out);
}

/* Each pair moves to where a line starts. */
static int64_t line_by_start(struct bytes table, int64_t line, int64_t offset)
{
    for (size_t i = 0; i + 1 < table.size && (offset -= table.data[i]) >= 0; i += 2)
        line += (int8_t)table.data[i + 1];
    return line;
}

/* Each pair is the length of a stretch, and its line. */
static int64_t line_by_range(struct bytes table, int64_t line, int64_t offset)
{
    for (size_t i = 0; i + 1 < table.size; i += 2) {
        int8_t delta = (int8_t)table.data[i + 1];
        line += delta == NO_LINE_DELTA ? 0 : delta;
        if ((offset -= table.data[i]) < 0)
            return line;
    }
    return 0;
}

/* Six bits to a byte, least first, with the sign in the lowest. */
static int64_t read_delta(struct bytes text)
{
    uint64_t value = 0;
    for (size_t i = 0; i < text.size && i < sizeof(uint32_t) + 2; i++) {
        value |= (uint64_t)(text.data[i] & 0x3f) << 6 * i;
        if (!(text.data[i] & 0x40))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

static int64_t line_by_location(struct bytes table, int64_t line, int64_t offset)
{
    for (size_t i = 0; i < table.size; i++) {
        if (!(table.data[i] & LOCATION_STARTS_ENTRY))
            continue;
        int kind = table.data[i] >> 3 & 0xf;
        if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG)
            line += read_delta(bytes_from(table, i + 1));
        else if (kind >= LOCATION_SAME_LINE && kind != LOCATION_NONE)
            line += kind - LOCATION_SAME_LINE;
        if ((offset -= (int64_t)CODE_UNIT_BYTES * ((table.data[i] & 7) + 1)) < 0)
            return line;
    }
    return 0;
}

/* An instruction that has no line, such as some loops' jump, counts for the line before it. */
static uint32_t find_line(const struct python_version *version, struct bytes table,
                          int64_t first_line, int32_t position)
{
    int64_t offset = version->lines == LINES_BY_START   ? position
                     : version->lines == LINES_BY_RANGE ? (int64_t)position * CODE_UNIT_BYTES
                                                        : (int64_t)position - version->code_size;
    int64_t line = offset < 0                         ? first_line
                   : version->lines == LINES_BY_START ? line_by_start(table, first_line, offset)
                   : version->lines == LINES_BY_RANGE ? line_by_range(table, first_line, offset)
                                                      : line_by_location(table, first_line, offset);
    return line > 0 && line <= INT32_MAX ? line : 0;
}

const struct language_frame *python_code_describe(const struct python_version *version,
                                                  const struct excerpt *code, uint32_t position,
                                                  struct lexicon *lexicon)
{
    AUTO_BUFFER struct buffer name = {0};
    AUTO_BUFFER struct buffer file = {0};
    if (!code ||
        bytes_number(code->parts[PYTHON_TYPE], TYPE_BASIC_SIZE, sizeof(uint64_t)) !=
            version->code_size ||
        !append_string(&version->kernel, code->parts[PYTHON_NAME], &name))
        return NULL;
    bool has_file = append_string(&version->kernel, code->parts[PYTHON_FILE], &file);
    uint32_t first_line =
        bytes_number(code->parts[PYTHON_CODE], version->first_line, sizeof(uint32_t));
    struct bytes lines = code->parts[PYTHON_LINES];
    struct bytes table = bytes_from(lines, PYTHON_BYTES_DATA);
    bool has_lines = first_line > 0 && lines.size > 0 &&
                     bytes_number(lines, PYTHON_OBJECT_LENGTH, sizeof(uint64_t)) == table.size;
    return lexicon_add(
        lexicon,
        &(struct language_frame){
            .function = buffer_string(&name),
            .file = has_file ? buffer_string(&file) : NULL,
            .first_line = first_line,
            .line = has_lines ? find_line(version, table, first_line, (int32_t)position) : 0,
        });
}
