/* The `file:` URIs by which an editor names files. */
#pragma once

/* The caller frees each result. This one is null for any other kind of URI. */
char *uri_to_path(const char *uri);
char *uri_from_path(const char *path);
