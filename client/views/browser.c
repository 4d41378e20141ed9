#include "client/views/browser.h"

#include "client/cli/screen.h"
#include "client/views/fit.h"

#include <inttypes.h>
#include <sys/param.h>

#define FIRST_ROW 3

static const char key_help[] = "Enter open  Esc back  f function  l line  m module  t thread  "
                               "p process  u queue  q quit";
static const char view_keys[ROWS_BY_COUNT] = {
    [ROWS_BY_FUNCTION] = 'f', [ROWS_BY_LINE] = 'l',    [ROWS_BY_MODULE] = 'm',
    [ROWS_BY_THREAD] = 't',   [ROWS_BY_PROCESS] = 'p', [ROWS_BY_QUEUE] = 'u',
};

static void compute(const struct browser *browser, const struct profile *profile, struct rows *rows)
{
    const struct browser_level *level = &browser->levels[browser->depth];
    const struct measure *measure = profile_main_measure(profile);
    struct rows_query query = {
        .by = level->by,
        .filter = {.pid = level->process,
                   .thread = level->thread,
                   .queue = level->queue,
                   .measure = measure ? measure->name : NULL},
        .credits_program = browser->credits_program,
        .function = level->callee,
        .function_module = level->callee_module,
    };
    rows_compute(profile, &query, rows);
}

static const char *format_heading(const struct browser_level *level, struct buffer *line)
{
    buffer_clear(line);
    buffer_printf(line, "%6s %6s  %s", "self", "total",
                  level->callee ? "caller" : rows_by_names[level->by]);
    return buffer_string(line);
}

static const char *format_row(enum rows_by by, const struct row *row, struct buffer *line)
{
    double percent = 100.0 / (double)MAX(row->measure->weight, 1);
    buffer_clear(line);
    buffer_printf(line, "%5.1f%% %5.1f%%  ", (double)row->self.weight * percent,
                  (double)row->total.weight * percent);
    AUTO_BUFFER struct buffer label = {0};
    rows_append_label(by, row, &label);
    fit_append(line, buffer_string(&label), fit_find_room());
    return buffer_string(line);
}

void browser_draw(struct browser *browser, const struct profile *profile, const char *status)
{
    struct browser_level *level = &browser->levels[browser->depth];
    AUTO_ROWS struct rows rows = {0};
    compute(browser, profile, &rows);
    level->selected = MIN(level->selected, MAX(rows.count, 1) - 1);

    int height = screen_begin();
    AUTO_BUFFER struct buffer line = {0};
    screen_put(0, SCREEN_PLAIN, status);
    screen_put(1, SCREEN_PLAIN, level->title ?: "");
    screen_put(2, SCREEN_BOLD, format_heading(level, &line));
    size_t n_visible = MAX(height - FIRST_ROW - 1, 1);
    size_t first = level->selected / n_visible * n_visible;
    for (size_t i = first; i < MIN(rows.count, first + n_visible); i++)
        screen_put(FIRST_ROW + (int)(i - first),
                   i == level->selected ? SCREEN_SELECTED : SCREEN_PLAIN,
                   format_row(level->by, &rows.items[i], &line));
    if (height > FIRST_ROW + 1)
        screen_put(height - 1, SCREEN_BOLD, key_help);
    screen_show();
}

void browser_print(const struct browser *browser, const struct profile *profile, size_t limit)
{
    const struct browser_level *level = &browser->levels[browser->depth];
    AUTO_ROWS struct rows rows = {0};
    compute(browser, profile, &rows);
    AUTO_BUFFER struct buffer line = {0};
    puts(format_heading(level, &line));
    ARRAY_FOREACH (row, rows.items, MIN(rows.count, limit))
        puts(format_row(level->by, row, &line));
}

static char *copy_or_null(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

/* A function opens to its callers; a thread, process or queue to its functions. */
static void open_selected(struct browser *browser, const struct profile *profile)
{
    const struct browser_level *outer = &browser->levels[browser->depth];
    AUTO_ROWS struct rows rows = {0};
    compute(browser, profile, &rows);
    const struct row *row = outer->selected < rows.count ? &rows.items[outer->selected] : NULL;
    if (!row || (!row->frame && !row->thread && !row->queue) || outer->by == ROWS_BY_MODULE ||
        browser->depth + 1 == BROWSER_LEVELS_MAX)
        return;

    struct buffer title = {0};
    buffer_append_string(&title, row->frame ? "Callers of " : "Functions of ");
    rows_append_label(row->frame ? ROWS_BY_FUNCTION : outer->by, row, &title);
    browser->levels[++browser->depth] = (struct browser_level){
        .by = row->frame ? outer->by : ROWS_BY_FUNCTION,
        .title = buffer_string(&title),
        .process = row->thread ? xasprintf("%u", row->thread->pid) : copy_or_null(outer->process),
        .thread = row->thread && outer->by == ROWS_BY_THREAD ? xasprintf("%u", row->thread->tid)
                                                             : copy_or_null(outer->thread),
        .queue =
            row->queue ? xasprintf("%" PRIu64, row->queue->serial) : copy_or_null(outer->queue),
        .callee = row->frame ? xstrdup(frame_label(row->frame)) : NULL,
        .callee_module = row->frame ? xstrdup(row->frame->module->name) : NULL,
    };
}

static void go_back(struct browser *browser)
{
    if (browser->depth == 0)
        return;
    struct browser_level *level = &browser->levels[browser->depth--];
    free(level->title);
    free(level->process);
    free(level->thread);
    free(level->queue);
    free(level->callee);
    free(level->callee_module);
}

void browser_press(struct browser *browser, const struct profile *profile, int key)
{
    struct browser_level *level = &browser->levels[browser->depth];
    if (key == SCREEN_KEY_UP)
        level->selected -= level->selected > 0;
    else if (key == SCREEN_KEY_DOWN)
        level->selected++;
    else if (key == SCREEN_KEY_ENTER)
        open_selected(browser, profile);
    else if (key == SCREEN_KEY_BACK)
        go_back(browser);
    for (int by = 0; by < ROWS_BY_COUNT; by++) {
        if (key == view_keys[by]) {
            browser_done(browser);
            browser->levels[0] = (struct browser_level){.by = by};
        }
    }
}

void browser_done(struct browser *browser)
{
    while (browser->depth > 0)
        go_back(browser);
}
