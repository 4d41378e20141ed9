/* How the worker asks for a file that belongs with a mapped one. It never names a path: the
 * capturer builds each from a name that it has checked. */
#pragma once

#include "daemon/link/messages.h"

enum {
    MESSAGE_LOOKUP = MESSAGE_FILES_BASE, /* struct lookup_request */
    MESSAGE_LOOKUP_RESULT,               /* with the file, if there is one */
};

enum lookup_place {
    LOOKUP_BUILD_ID, /* the name is a build id in hex */
    LOOKUP_BESIDE,   /* for these, the name is that of a .gnu_debuglink */
    LOOKUP_DOT_DEBUG,
    LOOKUP_GLOBAL_DEBUG,
    LOOKUP_PLACE_COUNT,
};

struct lookup_request {
    uint32_t file;
    uint32_t place;
    char name[];
};
