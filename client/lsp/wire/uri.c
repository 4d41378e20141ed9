#include "client/lsp/wire/uri.h"

#include "proto/base/text.h"

#include <event2/http.h>

char *uri_to_path(const char *uri)
{
    const char *path = text_after(uri, "file://localhost") ?: text_after(uri, "file://")
                                                           ?: text_after(uri, "file:");
    return path && path[0] == '/' ? evhttp_uridecode(path, false, NULL) : NULL;
}

char *uri_from_path(const char *path)
{
    struct buffer uri = {0};
    AUTO_FREE char *copy = xstrdup(path);
    for (char *rest = copy; rest;) {
        AUTO_FREE char *part = evhttp_uriencode(strsep(&rest, "/"), -1, false);
        buffer_printf(&uri, "%s%s", uri.length > 0 ? "/" : "file://", part);
    }
    return buffer_string(&uri);
}
