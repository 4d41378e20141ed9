/* Finds the Debian package that installed a file on this machine. */
#pragma once

/* Null if there is none. The caller frees it. */
char *package_of_file(char **cache, const char *path);
