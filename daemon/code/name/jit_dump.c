#include "daemon/code/name/jit_dump.h"

#include "daemon/code/bytes.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

#define MAGIC 0x4a695444
/* V8 signs its header so, and counts lines from where `perf inject` would put the code. */
#define V8_PADDING 0xdeadbeef
#define V8_LINE_SHIFT 0x40
#define SAME_FILE "\xff"
#define FILE_OVERHEAD 96

enum record_kind {
    CODE_LOAD,
    CODE_MOVE,
    CODE_LINES
};

struct file_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct record_header {
    uint32_t kind, size;
    uint64_t time;
};

/* Its name follows, and then the code. */
struct code_load {
    struct record_header header;
    uint32_t pid, tid;
    uint64_t mapped_at, start, size, index;
};

struct code_move {
    struct record_header header;
    uint32_t pid, tid;
    uint64_t mapped_at, old_start, start, size, index;
};

struct code_lines {
    struct record_header header;
    uint64_t start, count;
};

/* Its file's name follows. */
struct code_line {
    uint64_t address;
    uint32_t line, column;
};

static bool take(struct bytes *rest, void *value, size_t size)
{
    if (rest->size < size)
        return false;
    memcpy(value, rest->data, size);
    *rest = (struct bytes){rest->data + size, rest->size - size};
    return true;
}

/* The file may change meanwhile, so the length is all that says where a string ends. */
static struct bytes take_string(struct bytes *rest)
{
    size_t length = strnlen((const char *)rest->data, rest->size);
    struct bytes text = {rest->data, MIN(length, PERF_MAP_LINE_MAX)};
    length += length < rest->size;
    *rest = (struct bytes){rest->data + length, rest->size - length};
    return text;
}

/* Empty unless all of it has been written. */
static struct bytes record_at(struct bytes file, size_t offset, struct record_header *header)
{
    struct bytes rest = bytes_from(file, offset);
    struct bytes record = rest;
    if (!take(&rest, header, sizeof(*header)) || header->size > record.size)
        return (struct bytes){0};
    return (struct bytes){record.data, header->size};
}

size_t jit_dump_bytes(const struct jit_dump *dump)
{
    return dump->names.bytes + dump->lines.bytes + dump->file_bytes;
}

static size_t index_of_file(struct jit_dump *dump, struct bytes name)
{
    bool created = false;
    size_t *index =
        table_insert(&dump->file_indexes, name.data, name.size, sizeof(*index), &created);
    if (created) {
        *index = dump->n_files;
        *ARRAY_PUSH(dump->files, dump->n_files, dump->files_capacity) = table_key(index);
        dump->file_bytes += FILE_OVERHEAD + name.size;
    }
    return *index;
}

/* The entries must fill the record, but for padding. Node.js 20 often writes freed memory for a
 * file's name, and a zero in that puts every later entry out of step. */
static bool are_lines_whole(struct bytes entries, uint64_t count)
{
    struct code_line entry;
    for (; count > 0 && take(&entries, &entry, sizeof(entry)); count--)
        take_string(&entries);
    while (entries.size > 0 && entries.data[entries.size - 1] == 0)
        entries.size--;
    return count == 0 && entries.size == 0;
}

/* Each line lasts to the end of the code, until a later one takes its place. */
static void add_lines(struct jit_dump *dump, struct bytes record, const struct code_load *code,
                      uint64_t shift, size_t bytes_max)
{
    struct code_lines lines;
    struct code_line entry;
    size_t file = SIZE_MAX;
    char previous[48] = "";
    if (!take(&record, &lines, sizeof(lines)) || lines.start != code->start)
        return;
    if (!are_lines_whole(record, lines.count)) {
        dump->has_damaged_lines = true;
        return;
    }
    for (; lines.count > 0 && jit_dump_bytes(dump) < bytes_max &&
           take(&record, &entry, sizeof(entry));
         lines.count--) {
        struct bytes name = take_string(&record);
        if (name.size != 1 || name.data[0] != (uint8_t)SAME_FILE[0])
            file = name.size > 0 ? index_of_file(dump, name) : SIZE_MAX;
        char text[sizeof(previous)];
        int length = snprintf(text, sizeof(text), "%" PRIu32 " %zu", entry.line, file);
        if (entry.address - shift - code->start < code->size && !text_equal(text, previous))
            perf_map_add(&dump->lines, entry.address - shift, code->start + code->size, text,
                         length, SIZE_MAX);
        memcpy(previous, text, length + 1);
    }
    if (lines.count > 0) {
        perf_map_add(&dump->lines, code->start, code->start + code->size, "", 0, SIZE_MAX);
        dump->lines.n_dropped += jit_dump_bytes(dump) >= bytes_max;
    }
}

static void add_name(struct jit_dump *dump, uint64_t start, uint64_t size, struct bytes name,
                     size_t bytes_max)
{
    size_t others = dump->lines.bytes + dump->file_bytes;
    perf_map_add(&dump->lines, start, start + size, "", 0, SIZE_MAX);
    perf_map_add(&dump->names, start, start + size, (const char *)name.data, name.size,
                 bytes_max - MIN(others, bytes_max));
}

static void read_record(struct jit_dump *dump, struct bytes file, struct bytes record,
                        uint32_t kind, uint64_t shift, size_t bytes_max)
{
    struct code_load load;
    struct code_move move;
    if (kind == CODE_LINES) {
        dump->lines_offset = dump->offset;
    } else if (kind == CODE_LOAD && take(&record, &load, sizeof(load))) {
        add_name(dump, load.start, load.size, take_string(&record), bytes_max);
        if (dump->lines_offset != 0)
            add_lines(dump, record_at(file, dump->lines_offset, &load.header), &load, shift,
                      bytes_max / 2);
        dump->lines_offset = 0;
    } else if (kind == CODE_MOVE && take(&record, &move, sizeof(move))) {
        AUTO_FREE char *name =
            xstrdup(perf_map_find(&dump->names, move.old_start, &(uint64_t){0}) ?: "");
        add_name(dump, move.start, move.size, (struct bytes){(uint8_t *)name, strlen(name)},
                 bytes_max);
    }
}

void jit_dump_read(struct jit_dump *dump, struct bytes file, size_t bytes_max)
{
    struct file_header header;
    if (!take(&(struct bytes){file.data, file.size}, &header, sizeof(header)))
        return;
    dump->is_damaged |= header.magic != MAGIC || header.size < sizeof(header);
    dump->offset = dump->offset ?: header.size;
    struct record_header next;
    for (struct bytes record;
         !dump->is_damaged && (record = record_at(file, dump->offset, &next)).data;
         dump->offset += record.size) {
        dump->is_damaged = record.size < sizeof(next);
        read_record(dump, file, record, next.kind, header.padding == V8_PADDING ? V8_LINE_SHIFT : 0,
                    bytes_max);
    }
}

bool jit_dump_find_line(const struct jit_dump *dump, uint64_t address, struct source_place *place)
{
    const char *text = perf_map_find(&dump->lines, address, &(uint64_t){0});
    char *rest = NULL;
    uint32_t line = text ? strtoul(text, &rest, 10) : 0;
    size_t file = text ? strtoull(rest, NULL, 10) : SIZE_MAX;
    if (file < dump->n_files)
        *place = (struct source_place){.file = dump->files[file], .line = line};
    return file < dump->n_files;
}

void jit_dump_done(struct jit_dump *dump)
{
    perf_map_done(&dump->names);
    perf_map_done(&dump->lines);
    table_done(&dump->file_indexes);
    free(dump->files);
    *dump = (struct jit_dump){0};
}
