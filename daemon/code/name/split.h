/* Split DWARF. The program has only a skeleton of each unit, with its lines. The rest is in a .dwo
 * file for the unit, or in one .dwp package for all. libdw would open those files itself, which the
 * worker may not do. */
#pragma once

#include "daemon/code/elf/inflate.h"
#include "daemon/code/module/module.h"
#include "daemon/code/name/naming.h"

#include <elfutils/libdw.h>

/* That are open at once, for one module. */
#define SPLIT_UNITS_MAX 4096

struct split_file {
    struct image image;
    Elf *elf;
    struct inflated inflated;
};

/* It starts zeroed, but for the first three members. */
struct splits {
    struct naming *naming;
    const struct module *module;
    const struct bytes *parts; /* of the file that has the skeletons */
    struct split_file package;
    bool has_sought_package;
    bool has_missed;
    struct split_unit *units;
    size_t n_units;
    size_t units_capacity;
};

bool splits_has_other_half(Dwarf_Die *unit);
/* The unit that SKELETON stands for, which lasts until splits_close(). False if SKELETON is an
 * ordinary unit, or, with a note, if the other cannot be had. */
bool splits_find(struct splits *splits, Dwarf_Die *skeleton, Dwarf_Die *contents);
void splits_close(struct splits *splits);
