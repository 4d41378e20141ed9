#include "proto/base/path.h"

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

char *path_clean(const char *folder, const char *file, struct buffer *out)
{
    buffer_clear(out);
    buffer_append_string(out, folder[0] == '/' || file[0] == '/' ? "/" : "");
    size_t floor = out->length;
    add_parts(folder, out, &floor);
    add_parts(file, out, &floor);
    out->length -= out->length > 1;
    return buffer_string(out);
}

size_t path_count_shared_parts(const char *left, const char *right)
{
    size_t count = 0;
    size_t i = strlen(left);
    size_t j = strlen(right);
    while (i > 0 && j > 0 && left[i - 1] == right[j - 1]) {
        i--;
        j--;
        count +=
            left[i] != '/' && (i == 0 || left[i - 1] == '/') && (j == 0 || right[j - 1] == '/');
    }
    return count;
}

bool path_ends_with(const char *path, const char *end)
{
    size_t length = strlen(path);
    size_t end_length = strlen(end);
    return length > end_length && path[length - end_length - 1] == '/' &&
           text_equal(path + length - end_length, end);
}

const char *path_inside(const char *path, const char *folder)
{
    const char *rest = text_after(path, text_equal(folder, "/") ? "" : folder);
    return rest && rest[0] == '/' ? rest + 1 : NULL;
}
