#include "daemon/code/runtime/hotspot/age.h"

#include "daemon/code/runtime/generated.h"

#include <sys/param.h>

/* Before this version a sweeper frees code between collections, and leaves no trace of when. It
 * starts whenever 0.5% of the code cache has been discarded: in javac, with the usual cache, about
 * every 2 s. A read that is later than that has probably missed a sweep. */
#define NO_SWEEPER_VERSION 20
#define SWEEPS_NS_PER_CACHE_BYTE 8

/* The stamp is in no table, but comes just before the count of collections. One that is not between
 * two looks at it is by the clock of another time namespace. */
static bool may_have_collected(const struct jvm *jvm, uint64_t until)
{
    struct jvm_collection *latest = jvm->collection;
    uint64_t member =
        jvm_pointer(jvm, 0, JVM_COLLECTOR) + jvm->fields[JVM_COLLECTOR_COUNT] - sizeof(uint64_t);
    if (!remote_refresh(jvm->remote, member, until))
        return true;
    uint64_t stamp = remote_word(jvm->remote, member);
    if (stamp != latest->stamp) {
        uint64_t now = clock_now();
        latest->ended_by = stamp > latest->checked_at && stamp <= now ? stamp : now;
        latest->stamp = stamp;
    }
    latest->checked_at = MAX(latest->checked_at, until);
    return latest->ended_by > jvm->remote->time;
}

/* Of what was not read before the sample, only collections can tell. */
bool jvm_may_be_newer(const struct jvm *jvm, uint64_t address, size_t size)
{
    uint64_t since = remote_watched_since(jvm->remote, address);
    return remote_is_in_flux(jvm->remote, address, size) ||
           (since >= jvm->remote->time && may_have_collected(jvm, since));
}

static bool may_have_swept(const struct jvm *jvm, uint64_t until)
{
    uint64_t size = jvm_pointer(jvm, 0, JVM_CODE_HIGH) - jvm_pointer(jvm, 0, JVM_CODE_LOW);
    return jvm->version < NO_SWEEPER_VERSION &&
           (until - jvm->remote->time) / SWEEPS_NS_PER_CACHE_BYTE > size;
}

/* Code is patched in place, so a difference counts only where there is no earlier read to go by. */
bool jvm_code_may_be_newer(const struct jvm *jvm, const struct blob *blob,
                           const struct raw_capture *raw, uint64_t ip)
{
    uint64_t number = blob->start + jvm->fields[JVM_NMETHOD_ID];
    if (!remote_read(jvm->remote, number, &(uint32_t){0}, sizeof(uint32_t)) ||
        jvm_may_be_newer(jvm, number, sizeof(uint32_t)))
        return true;
    uint64_t since = remote_watched_since(jvm->remote, number);
    return since >= jvm->remote->time &&
           (may_have_swept(jvm, since) || generated_was_replaced(jvm->remote, raw, ip));
}
