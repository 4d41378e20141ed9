/* Gives the kernel side the session's actions. */
#include "daemon/capturer/bpf/feature.h"

static int select_programs(void *user, struct error *error)
{
    struct capturer *capturer = user;
    ARRAY_FOREACH (action, capturer->config->sampling.actions, ACTIONS_MAX + 1)
        if (action->defer == DEFER_ALWAYS && (action->samplers & SAMPLERS_USER))
            programs_want_pending(capturer->programs);
    return 0;
}

static int arm(void *user, struct error *error)
{
    struct capturer *capturer = user;
    struct kernel_settings *settings = &capturer->kernel_side->bss->settings;
    settings->samplers = capturer->config->sampling.samplers;
    for (int id = 1; id <= ACTIONS_MAX; id++) {
        const struct action_config *action = &capturer->config->sampling.actions[id];
        settings->actions[id] = (struct kernel_action){
            .exists = action->id != 0,
            .samplers = action->samplers,
            .userdata = action->userdata,
            .visible_pid = action->pid,
            .user_depth = action->user_depth,
            .kernel_depth = action->kernel_depth,
            .defer = action->defer,
        };
    }
    return 0;
}

const struct feature actions_feature = {.select = select_programs, .arm = arm};
