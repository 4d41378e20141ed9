#include "client/lsp/source/homes.h"

#include "client/lsp/source/mention.h"
#include "client/lsp/wire/uri.h"
#include "client/views/source_files.h"
#include "proto/base/path.h"
#include "proto/base/text.h"

#include <sys/stat.h>

/* A file is told from a namesake by this many of its functions at most. */
#define WITNESSES_MAX 16
#define CERTAIN SIZE_MAX

/* Its key is a recorded path. */
struct claim {
    const char *functions[WITNESSES_MAX];
    size_t n_functions;
    const char *home;
    size_t strength; /* the parts at the end that the two paths share; or CERTAIN */
};

static void add_witness(struct claim *claim, const char *function)
{
    if (claim->n_functions < WITNESSES_MAX && mention_of(function).length > 0 &&
        text_find(function, claim->functions, claim->n_functions) < 0)
        claim->functions[claim->n_functions++] = function;
}

static bool has_functions(const char *path, const struct claim *claim)
{
    AUTO_LINES struct lines lines = {0};
    lines_read(&lines, path);
    size_t n_found = 0;
    ARRAY_FOREACH (function, claim->functions, claim->n_functions)
        n_found += !!mention_find((struct span){lines.text.data, lines.text.length},
                                  mention_of(*function));
    return 3 * n_found >= 2 * claim->n_functions;
}

/* Its real path, or null unless it is a regular file. */
static const char *keep_file(struct homes *homes, const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    AUTO_FREE char *real = workspace_real_path(path);
    return table_intern(&homes->paths, real, strlen(real));
}

static void doubt(struct homes *homes, const struct claim *claim, char *message)
{
    const char *recorded = table_key(claim);
    size_t size = strlen(message) + 1;
    memcpy(table_insert(&homes->doubts, recorded, strlen(recorded), size, NULL), message, size);
    free(message);
}

/* By the longest prefix that the user has explained. Null if there is none. */
static char *translate(const struct workspace *workspace, const char *path)
{
    const char *best = NULL;
    const char *best_rest = NULL;
    TABLE_FOREACH (const char, folder, &workspace->prefixes) {
        const char *prefix = table_key(folder);
        const char *rest = prefix[0] == '\0' && path[0] != '/' ? path : path_inside(path, prefix);
        if (rest && (!best || rest > best_rest)) {
            best = folder;
            best_rest = rest;
        }
    }
    return best ? xasprintf("%s/%s", best, best_rest) : NULL;
}

struct search {
    const char *path;   /* as it was recorded, but clean */
    const char *itself; /* the file that is at that path here, or null */
    const char *found[2];
    size_t n_shared;
};

static void offer(struct search *search, const char *candidate)
{
    size_t n_shared = path_count_shared_parts(search->path, candidate);
    if (n_shared > search->n_shared) {
        search->found[0] = candidate;
        search->found[1] = NULL;
        search->n_shared = n_shared;
    } else if (n_shared == search->n_shared && search->found[0] != candidate) {
        search->found[1] = candidate;
    }
}

/* Whether CANDIDATE could be meant, although the path leads to another file. */
static bool rivals(const struct search *search, const struct claim *claim, const char *candidate)
{
    return search->path[0] == '/'
               ? source_files_are_equal(search->itself, candidate)
               : path_ends_with(candidate, search->path) && has_functions(candidate, claim);
}

/* Whether the recorded path ends with all of CANDIDATE's place in the workspace. */
static bool is_in_same_place(const struct workspace *workspace, const struct search *search,
                             const char *candidate)
{
    const char *place = workspace_relative_path(workspace, candidate);
    return place && path_ends_with(search->path, place);
}

/* Of a file that is not here. Its name alone is too little to go by, and an installed package's
 * file is the workspace's only if it is in that package. */
static bool is_credible(const struct workspace *workspace, const struct search *search,
                        const struct claim *claim)
{
    const char *found = search->found[0];
    const char *packaged = workspace_packaged_path(search->path);
    bool has_same_folder = search->n_shared > 1 || path_ends_with(found, search->path) ||
                           is_in_same_place(workspace, search, found);
    return (packaged ? path_ends_with(found, packaged)
                     : has_same_folder || claim->n_functions > 0) &&
           has_functions(found, claim);
}

static void search_by_name(struct homes *homes, struct workspace *workspace, struct search *search,
                           struct claim *claim)
{
    const struct paths *namesakes = workspace_namesakes(workspace, basename(search->path));
    const char *other_copy = NULL;
    ARRAY_FOREACH (path, namesakes ? namesakes->items : NULL, namesakes->count) {
        const char *candidate = keep_file(homes, *path);
        if (candidate &&
            (!search->itself || candidate == search->itself || rivals(search, claim, candidate)))
            offer(search, candidate);
        else if (candidate && search->path[0] == '/' &&
                 is_in_same_place(workspace, search, candidate) && has_functions(candidate, claim))
            other_copy = candidate;
    }
    if (other_copy && !search->found[0])
        doubt(homes, claim,
              xasprintf("the recording is of %s, and %s differs from that", search->path,
                        other_copy));
    const char *found = search->found[0];
    if (search->found[1])
        doubt(homes, claim,
              xasprintf("%s could be %s or %s, so neither is shown", search->path, found,
                        search->found[1]));
    else if (search->itself)
        *claim = (struct claim){.home = found ?: search->itself, .strength = CERTAIN};
    else if (found && is_credible(workspace, search, claim))
        *claim = (struct claim){.home = found,
                                .strength = path_ends_with(found, search->path) ? CERTAIN
                                                                                : search->n_shared};
}

static void settle(struct homes *homes, struct workspace *workspace, struct claim *claim)
{
    AUTO_BUFFER struct buffer storage = {0};
    AUTO_FREE char *decoded = uri_to_path(table_key(claim));
    struct search search = {path_clean("", decoded ?: table_key(claim), &storage)};
    AUTO_FREE char *translated = translate(workspace, search.path);
    AUTO_FREE char *absolute = workspace_absolute_path(workspace, search.path);
    search.itself = keep_file(homes, translated ?: absolute);
    if (translated || (search.itself && search.path[0] == '/' &&
                       workspace_relative_path(workspace, search.itself)))
        *claim = (struct claim){.home = search.itself, .strength = CERTAIN};
    else
        search_by_name(homes, workspace, &search, claim);
}

/* The best claims to one home. */
struct contest {
    const struct claim *first;
    const struct claim *equal;
};

static void enter(struct table *contests, const struct claim *claim)
{
    struct contest *contest = TABLE_INSERT(contests, claim->home, struct contest, NULL);
    if (!contest->first || claim->strength > contest->first->strength)
        *contest = (struct contest){claim};
    else if (claim->strength == contest->first->strength)
        contest->equal = claim;
}

/* One file can be recorded under two paths, but only a relative one is the end of the other. */
static bool could_be_one(const struct claim *left, const struct claim *right)
{
    return left == right || path_ends_with(table_key(left), table_key(right)) ||
           path_ends_with(table_key(right), table_key(left));
}

static void judge(struct homes *homes, const struct contest *contest, const struct claim *claim)
{
    const struct claim *first = contest->first;
    bool is_tied =
        first->strength != CERTAIN && contest->equal && !could_be_one(first, contest->equal);
    if (claim->strength == CERTAIN || (!is_tied && could_be_one(first, claim)))
        homes_add(&homes->by_recorded, table_key(claim), claim->home);
    else if (is_tied && claim->strength == first->strength)
        doubt(homes, claim,
              xasprintf("%s could be the recording's %s or %s, so neither is shown", claim->home,
                        (const char *)table_key(first), (const char *)table_key(contest->equal)));
}

void homes_seek(struct homes *homes, struct workspace *workspace, const struct frame_list *frames)
{
    CLEANUP(table_done) struct table claims = {0};
    CLEANUP(table_done) struct table contests = {0};
    ARRAY_FOREACH (frame, frames->items, frames->count) {
        const char *file = (*frame)->file;
        if (file)
            add_witness(table_insert(&claims, file, strlen(file), sizeof(struct claim), NULL),
                        (*frame)->function);
    }
    TABLE_FOREACH (struct claim, claim, &claims) {
        settle(homes, workspace, claim);
        if (claim->home)
            enter(&contests, claim);
    }
    TABLE_FOREACH (struct claim, claim, &claims)
        if (claim->home)
            judge(homes, TABLE_FIND(&contests, claim->home), claim);
}

void homes_done(struct homes *homes)
{
    table_done(&homes->by_recorded);
    table_done(&homes->doubts);
    table_done(&homes->paths);
}
