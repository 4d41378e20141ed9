/* The stages from tracking to naming, put together by the test, with a made-up runtime that works
 * as a JIT compiler with an interpreter does. */
#include "daemon/code/name/namer.h"
#include "daemon/code/unwind/cursor.h"
#include "daemon/ipc/tracking.h"
#include "daemon/worker/join/join.h"
#include "tests/unit/unit.h"

#include <fcntl.h>

#define PID 7
#define PROGRAM 0x400000
#define GENERATED 0x900000
#define STACK 0x7ffd0000
/* Where the interpreter keeps a marker of its frames on the stack. */
#define MARKER (STACK + 40)

static void *detect(Elf *elf, const char *path, struct notes *notes)
{
    return XNEW(struct runtime_facts, "method of 7", .is_known = true);
}

static void *attach(void *facts, uint64_t bias, struct remote *remote)
{
    return xstrdup(((const struct runtime_facts *)facts)->title);
}

static struct location locate(struct walk *walk, const char *name, uint32_t line)
{
    struct lexicon *lexicon = &walk->lexicons[LANGUAGE_JAVA];
    return lexicon_locate(lexicon,
                          lexicon_add(lexicon, &(struct language_frame){name, .line = line}));
}

/* Each frame is three words: a method's number, the return address, and a spare. */
static enum step step_generated(void *name, struct walk *walk, struct cursor *cursor)
{
    uint64_t *registers = cursor->registers;
    uint64_t number = 0;
    cursor_read(cursor, registers[REGISTER_SP], &number);
    *walk_latest(walk) = locate(walk, name, number);
    cursor_read(cursor, registers[REGISTER_SP] + 8, &registers[REGISTER_IP]);
    registers[REGISTER_SP] += 24;
    return registers[REGISTER_IP] != 0 ? STEP_DONE : STEP_ROOT;
}

static void splice_at_marker(void *name, struct walk *walk)
{
    walk_insert(walk, walk_find_owner(walk, 0, MARKER), locate(walk, name, 99));
}

static const struct runtime made_up = {LANGUAGE_JAVA,
                                       .detect = detect,
                                       .release = free,
                                       .attach = attach,
                                       .detach = free,
                                       .step_generated = step_generated,
                                       .splice = splice_at_marker};
static const struct runtime *const runtimes[] = {&made_up, NULL};

struct stages {
    struct handoff handoff;
    struct modules modules;
    struct outbox outbox;
    struct tracker tracker;
    struct join join;
    struct namer *namer;
};

/* They last as long as the process, as in the worker. */
static struct stages all[3];

static void map(struct stages *stages, uint64_t start, uint32_t file)
{
    AUTO_FREE struct raw_mapping *raw = xcalloc(1, sizeof(*raw) + 1);
    *raw = (struct raw_mapping){
        {.kind = RAW_MAPPING, .thread.pid = PID}, start, start + 4096, .file = file};
    track_record(&stages->tracker, &raw->header);
}

static struct stages *stages_init(struct stages *stages)
{
    assert_int_equal(handoff_init(&stages->handoff, &(struct error){0}), 0);
    modules_init(&stages->modules, runtimes);
    outbox_init(&stages->outbox, &stages->handoff, &stages->modules, 0);
    stages->tracker.modules = &stages->modules;
    join_init(&stages->join, &stages->outbox, &stages->tracker);
    stages->namer = namer_new(runtimes, -1, false);
    AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY);
    module_add_file(&stages->modules, 1, "/runtime", fd);
    map(stages, GENERATED, 0);
    map(stages, PROGRAM, 1);
    return stages;
}

static void capture(struct stages *stages, uint32_t pend)
{
    const uint64_t words[] = {11, GENERATED + 8, 0, 22, GENERATED + 8, 0, 33, 0, 0};
    AUTO_FREE struct raw_segment *segment = xmalloc(sizeof(*segment) + sizeof(words));
    *segment = (struct raw_segment){.address = STACK, .length = sizeof(words)};
    memcpy(segment->bytes, words, sizeof(words));
    struct raw_capture raw = {
        {.thread = {PID, PID}}, {[REGISTER_SP] = STACK, [REGISTER_IP] = GENERATED}, .pend = pend};
    AUTO_FREE struct capture *whole = xmalloc(sizeof(*whole) + sizeof(struct raw_segment *));
    *whole = (struct capture){&raw, 1};
    whole->segments[0] = segment;
    join_capture(&stages->join, whole);
}

static void emit(void *user, const struct raw_header *header, const struct user_side *side)
{
    struct outbox *outbox = user;
    struct record *record = outbox_begin(outbox, RECORD_SAMPLE);
    record_put_stack(record, "ustack", HOLE_USER_STACK, side->stack, USER_DEPTH_MAX, 0);
    outbox_emit(outbox, record);
}

static void sample(struct stages *stages, uint32_t pend)
{
    struct raw_header header = {.thread = {PID, PID}};
    struct raw_user user = {RAW_USER_PENDED, .pend = pend, .ip = GENERATED, .sp = STACK};
    join_user(&stages->join, &header, sizeof(header), &user,
              (struct joiner){emit, &stages->outbox});
}

static void append_frame(const struct stream_frame *frame, void *text)
{
    buffer_printf(text, "%s at %u; ", frame->function, frame->line);
}

/* Checks what has been handed over since the last call. */
static void assert_published(struct stages *stages, const char *expected)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer batch = {0};
    outbox_flush(&stages->outbox);
    handoff_take(&stages->handoff, &batch);
    for (size_t at = 0; at < batch.length;) {
        const struct packed_record *record = (const void *)(batch.data + at);
        at += record->size;
        if (record->facts.type == RECORD_RETIREMENT) {
            struct module *module = ((const struct packed_retirement *)record)->module;
            buffer_append_string(&text, module->kind == MODULE_LANGUAGE ? "runtime retired; "
                                                                        : "retired; ");
            module_release(module);
            continue;
        }
        const struct callchain *chain =
            (const void *)((const struct packed_hole *)(record + 1))->contents;
        ARRAY_FOREACH (location, chain->locations, chain->n_locations)
            namer_name(stages->namer, *location, append_frame, &text);
        buffer_append_string(&text, chain->end == STACK_END_ROOT ? "root; " : "cut; ");
    }
    assert_string_equal(buffer_string(&text), expected);
}

#define WHOLE "method of 7 at 11; method of 7 at 99; method of 7 at 22; method of 7 at 33; root; "

static void test_a_runtime_steps_splices_and_names_and_two_sets_of_stages_stay_apart(void **state)
{
    struct stages *one = stages_init(&all[0]);
    struct stages *other = stages_init(&all[1]);
    sample(one, 1);
    sample(other, 1);
    capture(one, 1);
    assert_published(one, WHOLE);
    assert_published(other, "");
    join_expire(&other->join, UINT64_MAX);
    assert_published(other, "cut; ");
}

static void test_a_module_is_retired_after_its_last_chain_and_its_last_record(void **state)
{
    struct stages *stages = stages_init(&all[2]);
    capture(stages, 1);
    track_record(&stages->tracker,
                 &(struct raw_header){.kind = RAW_PROCESS_EXIT, .thread.pid = PID});
    struct lexicon *full = &stages->join.unwinder->walk.lexicons[LANGUAGE_JAVA];
    full->bytes = LEXICON_BYTES_MAX;
    lexicon_prepare(full);
    assert_published(stages, "retired; ");
    /* The process has gone, and its kept stack serves one more sample, behind one that waits. */
    sample(stages, 2);
    sample(stages, 1);
    join_forget_thread(&stages->join, PID);
    assert_published(stages, "");
    join_expire(&stages->join, UINT64_MAX);
    assert_published(stages, "cut; " WHOLE "runtime retired; ");
}

int main(void)
{
    elf_version(EV_CURRENT);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_runtime_steps_splices_and_names_and_two_sets_of_stages_stay_apart),
        cmocka_unit_test(test_a_module_is_retired_after_its_last_chain_and_its_last_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
