/* Says which function a DWARF entry stands for, in the same words for all its copies. */
#pragma once

#include "daemon/code/module/runtime.h"

#include <elfutils/libdw.h>

/* It starts zeroed, but for the first two members. */
struct declarations {
    /* The symbol of some copy of DECLARATION that is not inlined, or null. */
    const char *(*find_symbol)(void *user, Dwarf_Die *declaration);
    void *user;
    Dwarf_Die skeleton; /* which has the files of a split unit; zero for another */
    struct table known;
    struct table strings;
};

/* The strings last until declarations_clear(), which must come before their file is closed. */
struct declared declarations_find(struct declarations *declarations, Dwarf_Die *function);
void declarations_clear(struct declarations *declarations);
