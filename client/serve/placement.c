#include "client/serve/placement.h"

#include "proto/base/text.h"

#define CONTAINER_ID_DIGITS 64

static bool has_ending(const char *name, const char *ending)
{
    return text_equal(strrchr(name, '.'), ending);
}

/* The kinds of unit that hold processes. A slice holds only other units. */
static bool is_unit(const char *name)
{
    static const char *const endings[] = {".service", ".scope", ".socket", ".mount", ".swap"};
    ARRAY_FOREACH (ending, endings, ARRAY_LENGTH(endings))
        if (has_ending(name, *ending))
            return true;
    return false;
}

/* A runtime names the cgroup by the container's id, or has systemd make a scope around that. */
static void find_container(const char *name, struct placement *placement)
{
    static const char *const runtimes[] = {"", "docker-", "cri-containerd-", "crio-", "libpod-"};
    ARRAY_FOREACH (runtime, runtimes, ARRAY_LENGTH(runtimes)) {
        const char *id = text_after(name, *runtime);
        if (!id || strspn(id, "0123456789abcdef") != CONTAINER_ID_DIGITS)
            continue;
        if (id[CONTAINER_ID_DIGITS] == '\0' || text_equal(id + CONTAINER_ID_DIGITS, ".scope"))
            snprintf(placement->container, sizeof(placement->container), "%.*s",
                     CONTAINER_ID_DIGITS, id);
    }
    const char *lxc = text_after(name, "lxc.payload.");
    if (lxc)
        snprintf(placement->container, sizeof(placement->container), "%s", lxc);
}

void placement_from_path(const char *path, struct placement *placement)
{
    *placement = (struct placement){0};
    AUTO_FREE char *copy = xstrdup(path);
    bool is_among_slices = true;
    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        if (name[0] == '\0')
            continue;
        /* systemd puts _ before a name that could be taken for one of the kernel's files. */
        if (is_among_slices && is_unit(name))
            snprintf(placement->unit, sizeof(placement->unit), "%s", name + (name[0] == '_'));
        is_among_slices &= has_ending(name, ".slice");
        find_container(name, placement);
    }
}

void placement_from_unit(const char *name, struct placement *placement)
{
    bool is_whole = is_unit(name) || has_ending(name, ".slice");
    AUTO_FREE char *whole = xasprintf("%s%s", name, is_whole ? "" : ".service");
    placement_from_path(whole, placement);
}
