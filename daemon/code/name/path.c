#include "daemon/code/name/path.h"

#include "daemon/code/name/shorten.h"
#include "proto/base/path.h"
#include "proto/base/text.h"

void path_append(const char *folder, const char *file, struct buffer *out)
{
    /* libdw has put a relative folder before the files that are directly in it. */
    const char *rest = folder ? text_after(file, folder) : NULL;
    if (!folder || file[0] == '/' || (rest && rest[0] == '/'))
        folder = "";
    AUTO_BUFFER struct buffer path = {0};
    path_clean(folder, file, &path);
    shorten_append(out, buffer_string(&path), path.length, NAME_BYTES_MAX);
}
