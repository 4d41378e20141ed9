#include "daemon/code/unwind/splice.h"

#include "daemon/code/module/remote.h"

void splice_prepare(struct walk *walk)
{
    for (int language = 0; language < LANGUAGE_COUNT; language++) {
        const struct attachment *attachment = walk->space->attached[language];
        if (attachment)
            lexicon_prepare(&walk->lexicons[language]);
        if (attachment && attachment->remote)
            remote_begin(attachment->remote, walk->capture->raw->header.time);
    }
}

void splice_runtimes(struct walk *walk)
{
    for (const struct runtime *const *each = walk->modules->runtimes; *each; each++) {
        const struct attachment *attachment = walk->space->attached[(*each)->language];
        if ((*each)->splice && (attachment || (*each)->language == LANGUAGE_NONE))
            (*each)->splice(attachment ? attachment->state : NULL, walk);
        walk_commit(walk);
        if (attachment && walk->space->writes_map)
            walk_restore_generated(walk);
    }
}

bool splice_confirm(struct walk *walk)
{
    bool was_right = true;
    for (int language = 0; language < LANGUAGE_COUNT; language++) {
        const struct attachment *attachment = walk->space->attached[language];
        if (!attachment || !attachment->remote || remote_confirm(attachment->remote))
            continue;
        lexicon_take_back(&walk->lexicons[language]);
        was_right = false;
    }
    return was_right;
}
