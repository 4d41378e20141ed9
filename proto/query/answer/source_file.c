#include "proto/query/answer/source_file.h"

#include "proto/base/nearest.h"
#include "proto/base/path.h"
#include "proto/base/text.h"

static void explain_absence(const char *wanted, const struct table *files, struct buffer *warning)
{
    struct nearest nearest = {.wanted = wanted};
    TABLE_FOREACH (void, file, files)
        nearest_offer(&nearest, table_key(file));
    buffer_printf(warning, "no sample has a file \"%.300s\"; %s", wanted,
                  table_count(files) > 0 ? nearest_describe(&nearest) : "build with -g");
    buffer_append_char(warning, '\0');
}

int source_file_look_up(const struct profile *profile, const char *wanted, struct table *homes,
                        struct buffer *warning, struct error *error)
{
    AUTO_BUFFER struct buffer storage = {0};
    CLEANUP(table_done) struct table files = {0};
    const char *path = path_clean("", wanted, &storage);
    const struct frame_list *frames = profile_frames(profile);
    const char *found[2] = {0};
    ARRAY_FOREACH (frame, frames->items, frames->count) {
        bool is_new = false;
        const char *file = *frame ? (*frame)->file : NULL;
        if (file)
            table_insert(&files, file, strlen(file), 0, &is_new);
        if (text_equal(file, wanted) || text_equal(file, path)) {
            homes_add(homes, file, file);
            return 0;
        }
        if (is_new && (path_ends_with(file, path) || path_ends_with(path, file)))
            found[found[0] != NULL] = file;
    }
    if (found[1])
        return error_set(error, ERROR_INVALID_CONFIG,
                         "\"%.300s\" could be \"%.300s\" or \"%.300s\"; give one of those", wanted,
                         found[0], found[1]);
    if (found[0])
        homes_add(homes, found[0], found[0]);
    else
        explain_absence(wanted, &files, warning);
    return 0;
}
