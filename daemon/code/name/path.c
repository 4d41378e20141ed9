#include "daemon/code/name/path.h"

#include "daemon/code/name/shorten.h"
#include "proto/base/text.h"

/* OUT has a slash after each part. Those before FLOOR cannot be taken back. */
static void add_parts(const char *path, struct buffer *out, size_t *floor)
{
    for (size_t length; *path != '\0'; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        bool goes_up = length == 2 && text_after(path, "..");
        if (length == 0 || (length == 1 && path[0] == '.'))
            continue;
        if (goes_up && out->length > *floor) {
            const char *slash = memrchr(out->data, '/', out->length - 1);
            out->length = slash ? slash + 1 - out->data : 0;
            continue;
        }
        buffer_append(out, path, length);
        buffer_append_char(out, '/');
        *floor = goes_up ? out->length : *floor;
    }
}

void path_append(const char *folder, const char *file, struct buffer *out)
{
    /* libdw has put a relative folder before the files that are directly in it. */
    const char *rest = folder ? text_after(file, folder) : NULL;
    if (!folder || file[0] == '/' || (rest && rest[0] == '/'))
        folder = "";
    AUTO_BUFFER struct buffer path = {0};
    buffer_append_string(&path, folder[0] == '/' || file[0] == '/' ? "/" : "");
    size_t floor = path.length;
    add_parts(folder, &path, &floor);
    add_parts(file, &path, &floor);
    path.length -= path.length > 1;
    shorten_append(out, buffer_string(&path), path.length, NAME_BYTES_MAX);
}
