#include "daemon/archiver/shelf.h"

#include "daemon/ipc/channel.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

#define SEGMENTS_PER_LIMIT 16
#define SEGMENT_LENGTH_MIN SECOND
#define SEGMENT_LENGTH_MAX HOUR
/* A save reads up to two segments more than its window. */
#define SEGMENT_BYTES_MAX (4 * MIB)
/* When there is no room, incidents go first while they take more than 1 / this of it. */
#define INCIDENTS_SHARE_DIVISOR 2
/* A loss of power damages the newest files, so at the start this much is read through. */
#define CHECKED_BYTES (4 * MIB)
/* After a reload, the archiver before this one may still be finishing. It is waited for once. */
#define LOCK_PATIENCE (2 * SECOND)
#define LOCK_RETRY_US 10000

void shelf_init(struct shelf *shelf, const char *path, struct history_config limits, int daemon)
{
    AUTO_BUFFER struct buffer boot = {0};
    *shelf = (struct shelf){xstrdup(path), limits, daemon, .folder = -1};
    snprintf(shelf->boot, sizeof(shelf->boot), "%s",
             file_text_at(AT_FDCWD, "/proc/sys/kernel/random/boot_id", KIB, &boot));
}

static void close_folder(struct shelf *shelf)
{
    close_fd(&shelf->folder);
    shelf->segments.count = shelf->incidents.count = 0;
}

void shelf_done(struct shelf *shelf)
{
    close_folder(shelf);
    free(shelf->segments.items);
    free(shelf->incidents.items);
    free(shelf->path);
}

uint64_t shelf_segment_length_max(const struct shelf *shelf)
{
    return MIN(MAX(shelf->limits.keep / SEGMENTS_PER_LIMIT, SEGMENT_LENGTH_MIN),
               SEGMENT_LENGTH_MAX);
}

uint64_t shelf_segment_bytes_max(const struct shelf *shelf)
{
    return MIN(shelf->limits.max_bytes / SEGMENTS_PER_LIMIT, SEGMENT_BYTES_MAX);
}

static uint64_t place_after(const struct segment *earlier, const struct instant *instant)
{
    const struct instant *start = &earlier->start;
    bool is_same_boot = start->boot[0] != '\0' && text_equal(start->boot, instant->boot);
    int64_t elapsed =
        (int64_t)(is_same_boot ? instant->uptime - start->uptime : instant->wall - start->wall);
    return earlier->place + MAX(elapsed, (int64_t)earlier->length);
}

/* Where INSTANT lies, after the first COUNT segments. */
static uint64_t place_of(const struct segments *segments, size_t count,
                         const struct instant *instant)
{
    while (count > 1 && segments->items[count - 1].start.boot[0] == '\0' &&
           segments->items[count - 1].is_damaged)
        count--;
    return count > 0 ? place_after(&segments->items[count - 1], instant) : 0;
}

static uint64_t place_of_now(const struct shelf *shelf)
{
    struct instant now = {.uptime = clock_read(CLOCK_BOOTTIME), .wall = clock_read(CLOCK_REALTIME)};
    memcpy(now.boot, shelf->boot, sizeof(now.boot));
    return place_of(&shelf->segments, shelf->segments.count, &now);
}

static struct segments *list_of(const struct shelf *shelf, const struct segment *segment)
{
    return (struct segments *)(segment->kind == SEGMENT_ORDINARY ? &shelf->segments
                                                                 : &shelf->incidents);
}

void shelf_add(struct shelf *shelf, const struct segment *segment)
{
    struct segments *list = list_of(shelf, segment);
    struct segment *added = ARRAY_PUSH(list->items, list->count, list->capacity);
    *added = *segment;
    if (segment->kind == SEGMENT_ORDINARY)
        added->place = place_of(list, list->count - 1, &segment->start);
}

static int compare_segments(const void *left_pointer, const void *right_pointer)
{
    const struct segment *left = left_pointer;
    const struct segment *right = right_pointer;
    return compare_numbers(left->number, right->number) ?: strcmp(left->name, right->name);
}

static void examine_all(struct shelf *shelf, struct segments *list)
{
    if (list->count > 0)
        qsort(list->items, list->count, sizeof(*list->items), compare_segments);
    uint64_t newer_bytes = 0;
    for (size_t i = list->count; i > 0; i--) {
        struct segment *segment = &list->items[i - 1];
        struct error damage;
        if (segment_examine(segment, shelf->folder, newer_bytes < CHECKED_BYTES, &damage) < 0)
            shelf_note_damage(shelf, segment, damage.message);
        newer_bytes += segment->bytes;
    }
}

static void list_folder(struct shelf *shelf)
{
    AUTO_FOLDER DIR *folder = folder_open(shelf->folder, ".");
    struct segment segment;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (segment_read_name(&segment, entry->d_name))
            shelf_add(shelf, &segment);
    struct segments *segments = &shelf->segments;
    examine_all(shelf, segments);
    examine_all(shelf, &shelf->incidents);
    for (size_t i = 0; i < segments->count; i++)
        segments->items[i].place = place_of(segments, i, &segments->items[i].start);
}

static int lock(int folder, uint64_t patience, struct error *error)
{
    for (uint64_t end = clock_now() + patience; flock(folder, LOCK_EX | LOCK_NB) < 0;) {
        if (errno != EWOULDBLOCK)
            return error_from_errno(error, errno, "cannot lock the folder");
        if (clock_now() >= end)
            return error_set(error, ERROR_BUSY,
                             "another kperfd is using the folder; give each its own --state");
        usleep(LOCK_RETRY_US);
    }
    return 0;
}

int shelf_open(struct shelf *shelf, struct error *error)
{
    struct stat status;
    if (fstat(shelf->folder, &status) == 0 && status.st_nlink > 0)
        return 0;
    close_folder(shelf);
    AUTO_FREE char *parent = xstrdup(shelf->path);
    if ((mkdir(dirname(parent), 0700) < 0 && errno != EEXIST) ||
        (mkdir(shelf->path, 0700) < 0 && errno != EEXIST))
        return error_from_errno(error, errno, "cannot make the folder as user %u", geteuid());
    AUTO_CLOSE int folder = open(shelf->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_from_errno(error, errno, "cannot open the folder as user %u", geteuid());
    if (lock(folder, shelf->problem.kind == ERROR_BUSY ? 0 : LOCK_PATIENCE, error) < 0)
        return error_code(error);
    shelf->folder = take_fd(&folder);
    list_folder(shelf);
    return 0;
}

struct segment *shelf_last(const struct shelf *shelf)
{
    return shelf->segments.count > 0 ? &shelf->segments.items[shelf->segments.count - 1] : NULL;
}

struct segment *shelf_find(const struct shelf *shelf, const struct segment *like)
{
    const struct segments *list = list_of(shelf, like);
    ARRAY_FOREACH (segment, list->items, list->count)
        if (text_equal(segment->name, like->name))
            return segment;
    return NULL;
}

void shelf_mark_collected(struct shelf *shelf, struct segment *incident)
{
    struct segment before = *incident;
    segment_read_name(incident, before.name);
    incident->kind = SEGMENT_COLLECTED;
    segment_make_name(incident);
    incident->bytes = before.bytes;
    if (renameat(shelf->folder, before.name, shelf->folder, incident->name) < 0)
        memcpy(incident->name, before.name, sizeof(before.name));
}

static uint64_t bytes_of(const struct segments *list)
{
    uint64_t bytes = 0;
    ARRAY_FOREACH (segment, list->items, list->count)
        bytes += segment->bytes;
    return bytes;
}

/* Returns how many bytes that frees. */
static uint64_t drop_oldest(struct shelf *shelf, struct segments *list)
{
    const struct segment *oldest = list->items;
    uint64_t bytes = oldest->bytes;
    shelf->n_skipped += oldest->kind == SEGMENT_INCIDENT && !oldest->is_taken;
    if (unlinkat(shelf->folder, oldest->name, 0) < 0 && errno != ENOENT)
        shelf_log(shelf, LOG_WARNING, "cannot remove %s: %s", oldest->name, strerror(errno));
    memmove(list->items, list->items + 1, --list->count * sizeof(*list->items));
    return bytes;
}

void shelf_prune(struct shelf *shelf)
{
    struct segments *segments = &shelf->segments;
    struct segments *incidents = &shelf->incidents;
    uint64_t segment_bytes = bytes_of(segments) + shelf_segment_bytes_max(shelf);
    uint64_t incident_bytes = bytes_of(incidents);
    for (uint64_t now = place_of_now(shelf);;) {
        const struct segment *oldest =
            segments->count > shelf->last_is_open ? segments->items : NULL;
        bool is_full = segment_bytes + incident_bytes > shelf->limits.max_bytes ||
                       segments->count + incidents->count >= SHELF_FILES_MAX;
        bool is_storm = incident_bytes > shelf->limits.max_bytes / INCIDENTS_SHARE_DIVISOR ||
                        incidents->count > SHELF_FILES_MAX / INCIDENTS_SHARE_DIVISOR;
        bool has_orphan =
            incidents->count > 0 &&
            (segments->count == 0 || incidents->items->number < segments->items->number);
        if (has_orphan || (is_full && (is_storm || !oldest) && incidents->count > 0))
            incident_bytes -= drop_oldest(shelf, incidents);
        else if (oldest && (is_full || segment_end(oldest) + shelf->limits.keep < now))
            segment_bytes -= drop_oldest(shelf, segments);
        else
            return;
    }
}

void shelf_get_chronology(const struct shelf *shelf, struct chronology *chronology)
{
    chronology->origin = chronology->first = shelf->segments.items->place;
    chronology->last = place_of_now(shelf);
    ARRAY_FOREACH (segment, shelf->segments.items, shelf->segments.count)
        if (segment->start.boot[0] != '\0' || chronology->n_anchors == 0)
            chronology_add_anchor(chronology, segment->place, segment->start.wall);
}

void shelf_log(const struct shelf *shelf, int priority, const char *format, ...)
{
    char line[ERROR_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    channel_send_text(shelf->daemon, MESSAGE_ARCHIVE_LOG, &(int32_t){priority}, sizeof(int32_t),
                      line, -1);
}

void shelf_note_damage(struct shelf *shelf, struct segment *segment, const char *damage)
{
    if (!segment->is_damaged)
        shelf_log(shelf, LOG_WARNING, "%s is damaged (%s); what comes before the damage is kept",
                  segment->name, damage);
    segment->is_damaged = true;
}

void shelf_note_problem(struct shelf *shelf, const struct error *problem)
{
    if (problem && shelf->problem.kind != problem->kind)
        shelf_log(shelf, LOG_ERR, "%s; nothing is stored until that is mended", problem->message);
    if (!problem && shelf->problem.kind != ERROR_NONE)
        shelf_log(shelf, LOG_NOTICE, "it is written again; %" PRIu64 " records were not stored",
                  shelf->n_unstored);
    shelf->problem = problem ? *problem : (struct error){0};
}

void shelf_send_status(const struct shelf *shelf)
{
    struct archive_status status = {
        .bytes = bytes_of(&shelf->segments) + bytes_of(&shelf->incidents),
        .n_segments = shelf->segments.count,
        .n_incidents = shelf->incidents.count,
        .n_unstored = shelf->n_unstored,
        .n_skipped = shelf->n_skipped,
    };
    const struct segment *last = shelf_last(shelf);
    if (last) {
        status.from = shelf->segments.items->start.wall;
        status.to = last->start.wall + last->length;
        status.length = segment_end(last) - shelf->segments.items->place;
    }
    ARRAY_FOREACH (segment, shelf->segments.items, shelf->segments.count)
        status.n_damaged += segment->is_damaged;
    ARRAY_FOREACH (incident, shelf->incidents.items, shelf->incidents.count) {
        status.n_damaged += incident->is_damaged;
        status.n_uncollected += incident->kind == SEGMENT_INCIDENT;
    }
    snprintf(status.problem, sizeof(status.problem), "%s", shelf->problem.message);
    channel_send(shelf->daemon, MESSAGE_ARCHIVE_STATUS, &status, sizeof(status), -1);
}
