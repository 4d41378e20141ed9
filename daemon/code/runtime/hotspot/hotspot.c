/* HotSpot. Java's frames are on the native stack, so its copy has them all. What they mean is read
 * from the process a moment later: the size of each, its method, and what was inlined there. */
#include "daemon/code/elf/sections.h"
#include "daemon/code/runtime/hotspot/age.h"
#include "daemon/code/runtime/hotspot/caller.h"
#include "daemon/code/runtime/hotspot/scopes.h"
#include "daemon/code/unwind/walk.h"

#include <errno.h>
#include <sys/random.h>

#define BANNER " VM ("
#define BANNER_END ") for linux-"
#define RELEASE_BYTES_MAX 128

static const int known_versions[] = {17, 21, 25};

struct hotspot {
    struct runtime_facts facts;
    struct jvm_tables tables;
    struct jvm jvm;
    struct jvm_collection collection;
    int status; /* of reading the fields; -EIO to try again */
    uint64_t tried_at;
};

/* From "OpenJDK 64-Bit Server VM (17.0.15+6) for linux-..."; 0 if there is no such text. */
static int find_version(Elf *elf)
{
    struct section constants = section_named(elf, ".rodata");
    struct bytes text = section_bytes(elf, &constants);
    const char *end =
        text.size ? memmem(text.data, text.size, BANNER_END, strlen(BANNER_END)) : NULL;
    if (!end || end - (const char *)text.data < RELEASE_BYTES_MAX)
        return 0;
    const char *start = memmem(end - RELEASE_BYTES_MAX, RELEASE_BYTES_MAX, BANNER, strlen(BANNER));
    return start ? (uint8_t)strtoul(start + strlen(BANNER), NULL, 10) : 0;
}

static void *detect(Elf *elf, const char *path, struct notes *notes)
{
    GElf_Sym members;
    GElf_Sym types;
    if (!section_find_export(elf, "gHotSpotVMStructs", &members) ||
        !section_find_export(elf, "gHotSpotVMTypes", &types))
        return NULL;
    struct hotspot *hotspot = XNEW(struct hotspot, .tables = {members.st_value, types.st_value},
                                   .jvm.version = find_version(elf), .status = -EIO);
    struct runtime_facts *facts = &hotspot->facts;
    /* Java 8 has a banner too, with the number that HotSpot then had for itself. */
    if (hotspot->jvm.version == 0 || !section_find_export(elf, "JVM_DefineModule", &types))
        hotspot->jvm.version = 8;
    snprintf(facts->title, sizeof(facts->title), "HotSpot %d", hotspot->jvm.version);
    ARRAY_FOREACH (version, known_versions, ARRAY_LENGTH(known_versions))
        facts->is_known |= *version == hotspot->jvm.version && gelf_getclass(elf) == ELFCLASS64;
    facts->needs_reader = true;
    return hotspot;
}

static void *attach(void *file_state, uint64_t bias, struct remote *remote)
{
    struct hotspot *hotspot = xcopy(file_state, sizeof(*hotspot));
    hotspot->tables.members += bias;
    hotspot->tables.types += bias;
    hotspot->jvm.remote = remote;
    hotspot->jvm.collection = &hotspot->collection;
    getrandom(&hotspot->jvm.serial, sizeof(hotspot->jvm.serial), 0);
    return hotspot;
}

static bool has_fields(struct hotspot *hotspot, struct notes *notes)
{
    if (hotspot->status != -EIO || hotspot->jvm.remote->time < hotspot->tried_at)
        return hotspot->status == 0;
    hotspot->status = jvm_read_fields(&hotspot->jvm, hotspot->tables);
    hotspot->tried_at = clock_now();
    if (hotspot->status == -ENOENT)
        notes_add(notes,
                  "this build of %s has a layout that kperfd does not know, so its stacks have "
                  "only native frames; upgrade kperfd",
                  hotspot->facts.title);
    return hotspot->status == 0;
}

/* A leaf has its place in a register, and any other frame has put it away for its call. */
static const struct language_frame *
describe_interpreted(const struct jvm *jvm, struct cursor *cursor, struct lexicon *lexicon)
{
    uint64_t fp = cursor->registers[REGISTER_FP];
    uint64_t sp = cursor->registers[REGISTER_SP];
    uint64_t address = cursor->registers[REGISTER_JAVA_METHOD];
    uint64_t bytecode = cursor->registers[REGISTER_JAVA_BYTECODE];
    struct java_method method;
    if ((sp <= fp + INTERPRETED_METHOD &&
         !cursor_read(cursor, fp + INTERPRETED_METHOD, &address)) ||
        !java_method_read(jvm, address, &method))
        return NULL;
    if (sp > fp + INTERPRETED_BYTECODE || method.code_size == 0)
        bytecode = method.code;
    else if (!cursor->interrupted || bytecode - method.code >= method.code_size)
        cursor_read(cursor, fp + INTERPRETED_BYTECODE, &bytecode);
    uint64_t index = bytecode - method.code;
    struct lexicon_key key = {method.identity, index};
    if (index > method.code_size)
        return NULL;
    if (method.is_doubtful)
        return lexicon_add_name(lexicon, UNKNOWN_FUNCTION, ROLE_LANGUAGE);
    return lexicon_recall(lexicon, key)
               ?: lexicon_remember(
                      lexicon, key,
                      java_method_describe(jvm, &method, (int32_t)index, NULL, lexicon));
}

static const struct language_frame *describe(const struct jvm *jvm, const struct blob *blob,
                                             struct cursor *cursor, struct lexicon *lexicon)
{
    uint64_t address = cursor->registers[REGISTER_IP];
    uint64_t offset = 0;
    if (blob->kind == BLOB_INTERPRETER)
        return describe_interpreted(jvm, cursor, lexicon);
    if (blob->kind != BLOB_METHOD)
        return lexicon_add_name(lexicon, blob->name, ROLE_MACHINERY);
    if (!cursor->interrupted && blob_is_deoptimised(jvm, blob, address, &offset))
        cursor_read(cursor, cursor->registers[REGISTER_SP] + offset, &address);
    if (address < blob->code || address >= blob->end ||
        jvm_code_may_be_newer(jvm, blob, cursor->capture->raw, address))
        return NULL;
    return scopes_describe(jvm, blob, address, cursor->interrupted, lexicon);
}

static enum step step_blob(const struct jvm *jvm, const struct blob *blob, struct walk *walk,
                           struct cursor *cursor)
{
    struct lexicon *lexicon = &walk->lexicons[LANGUAGE_JAVA];
    struct location *location = walk_latest(walk);
    if (cursor->interrupted && (blob->kind == BLOB_INTERPRETER || blob->kind == BLOB_ADAPTER) &&
        java_step_in_transit(jvm, cursor)) {
        *location = lexicon_locate(lexicon, lexicon_add_name(lexicon, blob->name, ROLE_MACHINERY));
        return STEP_DONE;
    }
    const struct language_frame *frame = describe(jvm, blob, cursor, lexicon);
    *location = lexicon_locate(lexicon, frame);
    /* Only its method shows that a leaf in the interpreter has a frame. */
    if ((frame || blob->kind != BLOB_INTERPRETER || !cursor->interrupted) &&
        java_step(jvm, blob, cursor))
        return STEP_DONE;
    if (blob->kind == BLOB_STUB && java_step_by_search(jvm, cursor)) {
        *location = (struct location){&walk->modules->gap};
        cursor->flags |= STACK_INFERRED;
        return STEP_DONE;
    }
    return cursor->capture->raw->flags & CAPTURE_LIMITED ? STEP_NO_MEMORY : STEP_NO_INFO;
}

static enum step step_generated(void *state, struct walk *walk, struct cursor *cursor)
{
    struct hotspot *hotspot = state;
    const struct jvm *jvm = &hotspot->jvm;
    uint64_t address = cursor->registers[REGISTER_IP];
    struct blob blob;
    if (!has_fields(hotspot, walk->notes) || !jvm_holds_code(jvm, address))
        return STEP_NO_INFO;
    if (!blob_find(jvm, address, &blob)) {
        /* Whoever asks for a map has been told to keep frame pointers too. */
        if (walk->space->writes_map)
            return STEP_NO_INFO;
        *walk_latest(walk) = lexicon_locate(&walk->lexicons[LANGUAGE_JAVA], NULL);
        return STEP_NO_MEMORY;
    }
    return step_blob(jvm, &blob, walk, cursor);
}

const struct runtime hotspot_runtime = {
    .language = LANGUAGE_JAVA,
    .known_versions = "64-bit HotSpot 17, 21 and 25",
    .detect = detect,
    .release = free,
    .attach = attach,
    .detach = free,
    .step_generated = step_generated,
};
