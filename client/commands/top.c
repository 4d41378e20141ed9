/* `kperfctl top`: the hot functions of a running target. */
#include "client/cli/screen.h"
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/live/live.h"
#include "client/live/recipe.h"
#include "client/views/browser.h"
#include "client/views/filters.h"

#define REDRAW_INTERVAL (500 * MILLISECOND)
/* Each redraw takes this share off the weights so far, which halves them in about five seconds. */
#define FADE_DIVISOR 16
#define BUCKETS_MAX 200000
#define PRINTED_ROWS 30

struct top {
    struct decoder *decoder;
    struct selection selection;
    struct profile profile;
    struct browser browser;
    bool on_screen;
    uint64_t next_redraw;
};

static int on_line(struct live *live, struct span line, struct error *error)
{
    struct top *top = live->user;
    /* The profile points into the definitions, so it goes before they do. */
    if (record_type_of(line) == RECORD_FORGET || top->profile.buckets.count > BUCKETS_MAX)
        profile_done(&top->profile);
    struct stream_record record;
    int result = decoder_feed(top->decoder, line, &record, error);
    if (result > 0 && selection_accepts_record(&top->selection, &record))
        profile_feed(&top->profile, &record);
    return selection_check(&top->selection, error) ?: result;
}

static void fade(struct profile *profile)
{
    FOREACH_BUCKET (bucket, &profile->buckets) {
        uint64_t part = bucket->weight / FADE_DIVISOR;
        bucket->weight -= part;
        bucket->key.measure->weight -= part;
    }
}

static int on_started(struct live *live, struct error *error)
{
    const struct top *top = live->user;
    return top->on_screen ? screen_open(error) : 0;
}

static int on_tick(struct live *live, struct error *error)
{
    struct top *top = live->user;
    if (!top->on_screen)
        return 0;
    bool changed = live->resized;
    for (int key; (key = screen_read_key()) != SCREEN_KEY_NONE; changed = true) {
        live->stop |= key == 'q';
        browser_press(&top->browser, &top->profile, key);
    }
    if (clock_now() >= top->next_redraw) {
        top->next_redraw = clock_now() + REDRAW_INTERVAL;
        fade(&top->profile);
        if (live->arguments->command)
            screen_repaint();
        changed = true;
    }
    if (changed) {
        AUTO_BUFFER struct buffer status = {0};
        buffer_append_string(&status, "kperfctl top: ");
        quality_describe(&live->quality, &status);
        browser_draw(&top->browser, &top->profile, buffer_string(&status));
    }
    return 0;
}

static int on_stopped(struct live *live, struct error *error)
{
    struct top *top = live->user;
    screen_close();
    browser_print(&top->browser, &top->profile, PRINTED_ROWS);
    fflush(stdout);
    filters_explain(&top->selection);
    terminal_quality(&live->quality);
    return 0;
}

/* Queues are sampled wherever the daemon can, so that the view can be switched to them. */
static int on_connected(struct live *live, struct error *error)
{
    const struct top *top = live->user;
    AUTO_TREE json_object *info = NULL;
    if (arguments_has(live->arguments, "take"))
        return 0;
    if (daemon_call(live->client, "daemon.info", NULL, &info, error) < 0)
        return error_code(error);
    json_object *action = json_object_array_get_idx(tree_array(live->config, "actions"), 0);
    if (top->browser.levels[0].by == ROWS_BY_QUEUE ||
        strstr(tree_text(json_object_object_get(info, "features")), "\"dispatch\""))
        json_object_array_add(tree_array(action, "samplers"), json_object_new_string("dispatch"));
    return 0;
}

static int run(const struct arguments *arguments, struct error *error)
{
    static const struct live_hooks hooks = {.on_connected = on_connected,
                                            .on_started = on_started,
                                            .on_line = on_line,
                                            .on_tick = on_tick,
                                            .on_stopped = on_stopped};
    int by = ROWS_BY_FUNCTION;
    struct filter filter;
    AUTO_TREE json_object *config = NULL;
    if (filter_from_arguments(arguments, false, false, &filter, error) < 0 ||
        arguments_choice(arguments, "by", rows_by_names, ROWS_BY_COUNT, &by, error) < 0 ||
        recipe_build(arguments, &config, error) < 0)
        return USAGE_ERROR;

    struct top top = {
        .decoder = decoder_new(DECODER_FORGET),
        .browser = {.levels = {{.by = by}}, .credits_program = filter_credits_program(&filter)},
        .on_screen = screen_is_possible()};
    decoder_show_frames(top.decoder, filter.frames);
    struct live live = {.arguments = arguments,
                        .config = config,
                        .hooks = &hooks,
                        .user = &top,
                        .watches_input = top.on_screen && isatty(STDIN_FILENO),
                        .quiet = top.on_screen};
    int status = selection_init(&top.selection, &filter, error) ?: live_run(&live, error);
    selection_done(&top.selection);
    browser_done(&top.browser);
    profile_done(&top.profile);
    decoder_free(top.decoder);
    return status;
}

const struct command top_command = {
    .name = "top",
    .synopsis = "[OPTION...] TARGET",
    .summary = "Watch the hot functions of a running target",
    .details =
        "Old samples fade, by half in about five seconds. Enter shows a function's callers,\n"
        "or a thread's or queue's functions. When piped, it prints one table at the end.\n",
    .examples = "kperfctl top -p 4312\n"
                "kperfctl top --by queue --wall -F 100 -p 4312\n",
    .options = {(const struct option_spec[]){
                    {"by", 0, "KEY",
                     "function (the default), line, module, thread, process or queue"},
                    {"frequency", 'F', "HZ", "samples per second (default 1000)"},
                    {"wall", 0, NULL, "sample every thread, running or not"},
                    {"take", 0, "SAMPLER,...", "default ustack,kstack,dispatch"},
                    {0}},
                stack_options, target_options},
    .runs_command = true,
    .run = run,
};
