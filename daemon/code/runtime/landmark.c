#include "daemon/code/runtime/landmark.h"

#include "daemon/arch/effect.h"

#include <sys/param.h>

/* In instructions: a search, and how much of it goes to looking for a loop once it has an answer.
 */
#define FOLLOWED_MAX 1024
#define LOOP_INSTRUCTIONS_MAX 96

/* An instruction that can run after the first, and the first landmark on the way there, or 0. */
struct reached {
    uint32_t offset;
    uint32_t landmark;
};

struct search {
    const struct landmarks *landmarks;
    struct reached items[FOLLOWED_MAX];
    size_t count;
    uint32_t nearest;
    /* The landmark on the shortest way back to the first instruction that has one. */
    uint32_t around;
    /* An inner loop may have none. It belongs with the loop around it, however long that is. */
    bool is_in_bare_loop;
};

static void reach(struct search *search, uint64_t address, uint32_t landmark)
{
    uint64_t offset = address - search->landmarks->start;
    if (offset == search->items[0].offset) {
        search->is_in_bare_loop |= landmark == 0;
        search->around = search->around ?: landmark;
        return;
    }
    ARRAY_FOREACH (known, search->items, search->count)
        if (known->offset == offset && !known->landmark == !landmark)
            return;
    if (search->count < FOLLOWED_MAX && offset < search->landmarks->end - search->landmarks->start)
        search->items[search->count++] = (struct reached){offset, landmark};
}

static bool follow(struct search *search, struct reached item)
{
    const struct landmarks *landmarks = search->landmarks;
    uint8_t bytes[ARCH_INSTRUCTION_SIZE_MAX];
    uint64_t at = landmarks->start + item.offset;
    size_t size = MIN(sizeof(bytes), landmarks->end - at);
    if (!remote_read(landmarks->remote, at, bytes, size))
        return false;
    struct effect effect = effect_of(bytes, size, false);
    uint64_t next = at + effect.length;
    bool jumps = effect.kind == EFFECT_JUMP || effect.kind == EFFECT_BRANCH;
    bool goes_on = effect.kind != EFFECT_JUMP && effect.kind != EFFECT_RETURN &&
                   effect.kind != EFFECT_TAIL_CALL && effect.kind != EFFECT_STOP;
    uint32_t landmark = item.landmark ?: landmarks->at(landmarks->user, next);
    if (landmark == 0 && jumps && landmarks->are_exits)
        landmark = landmarks->at(landmarks->user, next + effect.amount);
    search->nearest = search->nearest ?: landmark;
    if (jumps)
        reach(search, next + effect.amount, landmark);
    if (goes_on)
        reach(search, next, landmark);
    return true;
}

uint32_t landmark_find(const struct landmarks *landmarks, uint64_t address)
{
    struct search search = {landmarks, {{address - landmarks->start}}, 1};
    for (size_t i = 0; i < search.count && search.around == 0; i++)
        if ((search.nearest != 0 && i >= LOOP_INSTRUCTIONS_MAX && !search.is_in_bare_loop) ||
            !follow(&search, search.items[i]))
            break;
    return search.around ?: search.nearest;
}
