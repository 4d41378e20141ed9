/* Works out the rule for an address from its module's runtime, its unwind tables or the code
 * itself, and remembers it, so that a hot frame costs one lookup. */
#pragma once

#include "daemon/code/module/callchain.h"
#include "daemon/code/unwind/code.h"
#include "daemon/code/unwind/rule.h"

/* Direct-mapped: its size is fixed, and a miss costs only a few microseconds. */
#define RULES_CACHE_BITS 15

enum question {
    QUESTION_INTERRUPTED = 1,
    QUESTION_BY_CODE = 2,
    QUESTION_HANDOVER = 4,
    QUESTION_BITS = 3,
};

struct remembered_rule {
    uint64_t key; /* the address, then the question */
    uint32_t serial;
    struct rule rule;
};

/* It starts zeroed. */
struct rules {
    struct notes *notes;
    struct remembered_rule cache[1 << RULES_CACHE_BITS];
    struct rule none;
};

static inline struct remembered_rule *rules_slot(struct rules *rules, uint64_t key, uint32_t serial)
{
    uint64_t hash = (key ^ (uint64_t)serial << 36) * 0x9e3779b97f4a7c15U;
    return &rules->cache[hash >> (64 - RULES_CACHE_BITS)];
}

/* What rule_at() has said of a caller's LOCATION, if that is still remembered; or null. */
static inline const struct rule *rule_recall(struct rules *rules, struct location location)
{
    uint64_t key = location.address << QUESTION_BITS;
    const struct remembered_rule *slot = rules_slot(rules, key, location.module->serial);
    return slot->serial == location.module->serial && slot->key == key ? &slot->rule : NULL;
}

/* Unless INTERRUPTED, LOCATION is one less than a return address. The result lasts until the next
 * call of either function. */
const struct rule *rule_at(struct rules *rules, struct location location, bool interrupted);
/* What following the code says, whatever the tables do: RULE_INFERRED or RULE_NONE. What the
 * caller learns about the address may be stored in it. */
struct rule *rule_by_code(struct rules *rules, struct location location, bool interrupted);
/* As code_find_handover(). */
enum handover rules_handover(struct rules *rules, struct location location);
