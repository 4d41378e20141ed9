/* What a worker sends to an archiver: cut into segments, and then saved in the resolved form. */
#include "daemon/archiver/keeper.h"
#include "daemon/archiver/sender.h"
#include "proto/base/file.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <sys/mman.h>

static void ignore_incident(void *user, const struct incident *incident)
{
}

static void keep(struct shelf *shelf, const uint8_t *data, size_t size)
{
    struct keeper keeper = {shelf, ignore_incident, NULL, -1};
    int stream = memfd_create("stream", MFD_CLOEXEC);
    REQUIRE(file_write_all(stream, data, size) == 0 && lseek(stream, 0, SEEK_SET) == 0);
    keeper_follow(&keeper, stream, PAUSE_STOPPED);
    while (keeper_read(&keeper))
        ;
}

static void save(const struct shelf *shelf)
{
    struct error error;
    CLEANUP(sender_done) struct sender sender = {open("/dev/null", O_WRONLY | O_CLOEXEC), true};
    CLEANUP(extract_done)
    struct extract extract = {.folder = dup(shelf->folder),
                              .from = shelf->segments.items->place,
                              .to = segment_end(shelf_last(shelf)) + 1,
                              .gap_after = "",
                              .write = sender_write,
                              .user = &sender};
    ARRAY_FOREACH (segment, shelf->segments.items, shelf->segments.count)
        *ARRAY_PUSH(extract.sources, extract.n_sources, extract.sources_capacity) =
            (struct source){*segment, "", -1};
    extract_run(&extract, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[] = "/tmp/kperf-fuzz-XXXXXX";
    CLEANUP(shelf_done) struct shelf shelf;
    REQUIRE(mkdtemp(path));
    shelf_init(&shelf, path, (struct history_config){.keep = DURATION_MAX, .max_bytes = 16 * KIB},
               -1);
    keep(&shelf, data, size);
    if (shelf_last(&shelf))
        save(&shelf);
    /* A file that an archiver would not know by its name would never be removed. */
    ARRAY_FOREACH (segment, shelf.segments.items, shelf.segments.count)
        REQUIRE(segment_read_name(&(struct segment){0}, segment->name) &&
                unlinkat(shelf.folder, segment->name, 0) == 0);
    REQUIRE(rmdir(path) == 0);
    return 0;
}
