#include "daemon/code/name/jit_names.h"

#include "daemon/code/notes.h"
#include "daemon/host/jit_advice.h"
#include "proto/base/duration.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#define CHUNK_BYTES (2 * PERF_MAP_LINE_MAX)
#define FRESH_FOR (5 * MILLISECOND)
/* A map is looked at less often the longer it has not changed. */
#define POLL_INTERVAL_MIN (100 * MILLISECOND)
#define POLL_INTERVAL_MAX (2 * SECOND)
#define HINT_DELAY (2 * SECOND)

struct jit_names *jit_names_new(struct naming *naming, const struct module *module)
{
    uint64_t now = clock_now();
    return XNEW(struct jit_names, naming, module, .status = LOOKUP_UNKNOWN, .created_at = now,
                .changed_at = now);
}

static void forget_all(struct jit_names *names)
{
    names->naming->jit_bytes -= names->map.bytes + jit_dump_bytes(&names->dump);
    perf_map_done(&names->map);
    jit_dump_done(&names->dump);
    names->offset = 0;
}

void jit_names_free(struct jit_names *names)
{
    if (names)
        forget_all(names);
    free(names);
}

static bool has_read_any(const struct jit_names *names)
{
    return names->offset > 0 || names->dump.offset > 0;
}

void jit_names_sleep(struct jit_names *names)
{
    if (!has_read_any(names))
        return;
    forget_all(names);
    names->is_asleep = true;
    names->is_final = false;
}

bool jit_names_are_crowded(struct naming *naming)
{
    return naming->jit_bytes > JIT_NAMES_BYTES_MAX / 2;
}

static void read_tail(int fd, size_t offset, char tail[JIT_TAIL_SIZE])
{
    size_t size = MIN(offset, JIT_TAIL_SIZE);
    memset(tail, 0, JIT_TAIL_SIZE);
    if (pread(fd, tail, size, (off_t)(offset - size)) < 0)
        tail[0] = '\0';
}

static size_t parse(struct jit_names *names, const char *text, size_t size)
{
    size_t others = names->naming->jit_bytes - names->map.bytes;
    size_t used = perf_map_parse(&names->map, text, size,
                                 JIT_NAMES_BYTES_MAX - MIN(others, JIT_NAMES_BYTES_MAX));
    names->naming->jit_bytes = others + names->map.bytes;
    return used;
}

/* A line without its newline may still be growing, unless the process has ended. */
static void read_lines(struct jit_names *names, int fd, size_t file_size)
{
    AUTO_FREE char *chunk = xmalloc(CHUNK_BYTES + 1);
    while (names->offset < file_size) {
        ssize_t size = pread(fd, chunk, CHUNK_BYTES, (off_t)names->offset);
        if (size > 0 && names->is_final && names->offset + size >= file_size)
            chunk[size++] = '\n';
        size_t used = size > 0 ? parse(names, chunk, size) : 0;
        if (used == 0)
            return;
        names->offset = MIN(names->offset + used, file_size);
        names->changed_at = clock_now();
        names->has_news = true;
    }
}

static void read_map(struct jit_names *names, int fd, const char *path)
{
    char tail[JIT_TAIL_SIZE];
    struct stat status;
    read_tail(fd, names->offset, tail);
    if (memcmp(tail, names->tail, sizeof(tail)) != 0)
        forget_all(names);
    if (fstat(fd, &status) < 0)
        return;
    if ((size_t)status.st_size > names->offset + JIT_UNREAD_BYTES_MAX) {
        notes_add(&names->naming->notes,
                  "the perf map %s is too large, at over %zu MiB, and was ignored", path,
                  JIT_UNREAD_BYTES_MAX / MIB);
        return;
    }
    read_lines(names, fd, status.st_size);
    read_tail(fd, names->offset, names->tail);
    if (names->map.n_bad_lines > 0)
        notes_add(&names->naming->notes,
                  "the perf map %s is damaged: lines that are not \"START SIZE NAME\" were ignored",
                  path);
    if (names->map.n_dropped > 0)
        notes_add(&names->naming->notes,
                  "the perf map %s is too large for the %zu MiB that such names may take, so some "
                  "were ignored",
                  path, JIT_NAMES_BYTES_MAX / MIB);
}

static void read_dump(struct jit_names *names)
{
    struct naming *naming = names->naming;
    struct jit_dump *dump = &names->dump;
    AUTO_CLOSE int fd = -1;
    naming_ask(naming, LOOKUP_JIT_DUMP, names->module->pid, NULL, false, &fd);
    CLEANUP(image_unmap) struct image file = image_map(fd);
    size_t others = naming->jit_bytes - jit_dump_bytes(dump);
    size_t before = dump->offset;
    jit_dump_read(dump,
                  (struct bytes){file.bytes, MIN(file.size, before + JIT_DUMP_UNREAD_BYTES_MAX)},
                  JIT_NAMES_BYTES_MAX - MIN(others, JIT_NAMES_BYTES_MAX));
    naming->jit_bytes = others + jit_dump_bytes(dump);
    if (dump->offset != before) {
        names->changed_at = clock_now();
        names->has_news = true;
    }
    if (dump->is_damaged)
        notes_add(&naming->notes, "the jitdump of %s is damaged, so later code has no names",
                  names->process.program);
    if (dump->has_damaged_lines)
        notes_add(&naming->notes,
                  "%s wrote damaged line tables in its jitdump, so some functions have no lines",
                  names->process.program);
    if (dump->names.n_dropped + dump->lines.n_dropped > 0 ||
        file.size > before + JIT_DUMP_UNREAD_BYTES_MAX)
        notes_add(&naming->notes,
                  "the jitdump of %s is too large, so some of its lines or names were ignored",
                  names->process.program);
}

static void refresh(struct jit_names *names)
{
    if (names->is_final)
        return;
    names->is_final = names->module->ended;
    names->is_asleep = false;
    AUTO_CLOSE int fd = -1;
    const struct lookup_result *result =
        naming_ask(names->naming, LOOKUP_PERF_MAP, names->module->pid, NULL, false, &fd);
    uint64_t started = names->process.start_ticks;
    if (result->status != LOOKUP_UNKNOWN && (!started || started == result->process.start_ticks)) {
        names->process = result->process;
        names->status = result->status;
        if (fd >= 0)
            read_map(names, fd, result->text);
        if (names->process.has_dump)
            read_dump(names);
    }
    names->read_at = clock_now();
}

const char *jit_names_find(struct jit_names *names, uint64_t address, uint64_t *start)
{
    if (names->is_asleep || clock_now() - names->read_at > FRESH_FOR)
        refresh(names);
    const char *name = perf_map_find(&names->dump.names, address, start)
                           ?: perf_map_find(&names->map, address, start);
    names->has_missed |= !name;
    return name;
}

static const char *why_no_map(enum lookup_status status)
{
    switch (status) {
    case LOOKUP_ABSENT:
        return "it has no perf map";
    case LOOKUP_STALE:
        return "its perf map is an earlier process's";
    case LOOKUP_WRONG_KIND:
        return "its perf map is a link, or another user's";
    case LOOKUP_FORBIDDEN:
        return "its perf map may not be read by this user";
    default:
        return NULL;
    }
}

static void give_hints(const struct jit_names *names, bool last)
{
    const char *program = names->process.program;
    const struct jit_advice *advice = jit_advice_for(&names->process);
    if (names->process.lacks_stack_flag)
        notes_add(&names->naming->notes, "stacks may break in the JIT code of %s; start it with %s",
                  program, advice->stack_flag);
    bool is_due =
        last || names->is_final ||
        (!names->process.writes_map_at_exit && clock_now() - names->created_at > HINT_DELAY);
    if (is_due && names->has_missed && !has_read_any(names) && why_no_map(names->status))
        notes_add(&names->naming->notes, "the JIT frames of %s have no names, because %s; %s",
                  program, why_no_map(names->status), advice->map_advice);
}

bool jit_names_update(struct jit_names *names, bool last)
{
    uint64_t now = clock_now();
    uint64_t interval =
        MIN(MAX((now - names->changed_at) / 4, POLL_INTERVAL_MIN), POLL_INTERVAL_MAX);
    bool is_due = names->module->ended || now - names->read_at >= interval;
    if (names->is_asleep ? last && names->has_missed : last || is_due)
        refresh(names);
    if (!names->is_asleep && names->wants_hints)
        give_hints(names, last);
    bool has_news = names->has_news;
    names->has_news = false;
    return has_news;
}
