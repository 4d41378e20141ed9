#include "client/views/latency/screen.h"

#include "client/cli/screen.h"
#include "client/views/latency/table.h"
#include "proto/base/duration.h"

#include <inttypes.h>
#include <sys/param.h>

enum screen_request latency_screen_read_keys(struct latency_screen *screen)
{
    enum screen_request request = REQUEST_NOTHING;
    for (int key; (key = screen_read_key()) != SCREEN_KEY_NONE; request = REQUEST_REDRAW) {
        if (key == 'q')
            return REQUEST_QUIT;
        if (key == 'c')
            screen->per_cpu = !screen->per_cpu;
        if (key == SCREEN_KEY_ENTER)
            screen->first_cpu++;
        if (key == SCREEN_KEY_BACK && screen->first_cpu > 0)
            screen->first_cpu--;
    }
    return request;
}

static int count_lines(const struct buffer *text)
{
    int count = 0;
    ARRAY_FOREACH (character, text->data, text->length)
        count += *character == '\n';
    return count;
}

static void format_to_fit(const struct latency_figures *figures, struct table_layout layout,
                          int height, struct buffer *text)
{
    for (layout.detail = DETAIL_EVERY_BUCKET; layout.detail <= DETAIL_SUMMARY; layout.detail++) {
        if (layout.detail == DETAIL_FOLDED &&
            (layout.n_cpus > 0 || screen_width() < TABLE_FOLDED_WIDTH))
            continue;
        buffer_clear(text);
        latency_table_format(figures, layout, text);
        if (count_lines(text) <= height)
            return;
    }
}

void latency_screen_draw(struct latency_screen *screen, const struct latency_figures *figures,
                         uint64_t elapsed)
{
    int height = screen_begin();
    size_t n_cpus =
        screen->per_cpu ? MIN(figures->n_cpus, latency_table_cpus_in(screen_width())) : 0;
    screen->first_cpu = MIN(screen->first_cpu, figures->n_cpus - n_cpus);
    AUTO_BUFFER struct buffer text = {0};
    format_to_fit(figures, (struct table_layout){.first_cpu = screen->first_cpu, .n_cpus = n_cpus},
                  height - 1, &text);

    uint64_t seconds = elapsed / SECOND;
    AUTO_FREE char *status =
        xasprintf("%" PRIu64 ":%02" PRIu64 ":%02" PRIu64 "   q quit   c per CPU%s", seconds / 3600,
                  seconds / 60 % 60, seconds % 60,
                  n_cpus > 0 && n_cpus < figures->n_cpus ? "   left, right: other CPUs" : "");
    screen_put(0, SCREEN_SELECTED, status);
    char *rest = buffer_string(&text);
    for (int row = 1; row < height && *rest; row++)
        screen_put(row, SCREEN_PLAIN, strsep(&rest, "\n"));
    screen_repaint();
    screen_show();
}
