/* The query engine, against sums that the test keeps for itself. */
#include "proto/base/json/write.h"
#include "proto/query/changes.h"
#include "proto/query/selection.h"
#include "proto/query/stream/decoder.h"
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

#define N_FUNCTIONS 40
#define N_STACKS 300
#define DEPTH_MAX 2000

/* Function N is frames N + 1 and, on another line, N + 1 + N_FUNCTIONS. */
struct planted {
    struct decoder *decoder;
    struct profile profile;
    uint64_t self[N_FUNCTIONS];
    uint64_t total[N_FUNCTIONS];
    uint64_t calls_of_first[N_FUNCTIONS]; /* by caller */
};

static void feed(struct planted *planted, const char *format, ...) PRINTF_LIKE(2);
static void feed(struct planted *planted, const char *format, ...)
{
    AUTO_FREE char *line = NULL;
    va_list arguments;
    va_start(arguments, format);
    assert_true(vasprintf(&line, format, arguments) > 0);
    va_end(arguments);
    struct stream_record record;
    struct error error;
    int result = decoder_feed(planted->decoder, (struct span){line, strlen(line)}, &record, &error);
    if (result < 0)
        fail_msg("%s", error.message);
    if (result > 0)
        profile_feed(&planted->profile, &record);
}

static void planted_init(struct planted *planted)
{
    *planted = (struct planted){decoder_new(DECODER_KEEP)};
    feed(planted, "{\"type\":\"session\",\"format\":1}");
    feed(planted, "{\"type\":\"module\",\"id\":1,\"name\":\"app\"}");
    for (int i = 0; i < 2 * N_FUNCTIONS; i++)
        feed(planted, "{\"type\":\"frame\",\"id\":%d,\"module\":1,\"function\":\"%d\",\"line\":%d}",
             i + 1, i % N_FUNCTIONS, i + 1);
    for (int tid = 1; tid <= 2; tid++)
        feed(planted, "{\"type\":\"thread\",\"id\":%d,\"pid\":1,\"tid\":%d,\"comm\":\"t\"}", tid,
             tid);
}

static void planted_done(struct planted *planted)
{
    profile_done(&planted->profile);
    decoder_free(planted->decoder);
}

static void add_sums(struct planted *planted, const unsigned *path, size_t depth, uint64_t weight)
{
    bool is_on_path[N_FUNCTIONS] = {0};
    bool calls_first[N_FUNCTIONS] = {0};
    for (size_t i = 0; i < depth; i++) {
        is_on_path[path[i] % N_FUNCTIONS] = true;
        if (i > 0 && path[i] % N_FUNCTIONS == 0)
            calls_first[path[i - 1] % N_FUNCTIONS] = true;
    }
    planted->self[path[depth - 1] % N_FUNCTIONS] += weight;
    for (int i = 0; i < N_FUNCTIONS; i++) {
        planted->total[i] += is_on_path[i] * weight;
        planted->calls_of_first[i] += calls_first[i] * weight;
    }
}

/* Each stack shares some of the one before, and they all share at least FLOOR frames. */
static void plant_stacks(struct planted *planted, size_t floor)
{
    uint64_t seed = 1 + floor;
    unsigned path[DEPTH_MAX];
    for (size_t id = 1, depth = 0; id <= N_STACKS; id++) {
        size_t shared = id == 1 ? 0 : floor + next_random(&seed) % (depth - floor + 1);
        depth = MAX(shared, floor + 1) + next_random(&seed) % 6;
        AUTO_BUFFER struct buffer own = {0};
        for (size_t i = depth; i-- > shared;) {
            path[i] = i < floor ? 1 + i % 3 : next_random(&seed) % (2 * N_FUNCTIONS);
            json_put_uint(&own, NULL, path[i] + 1);
        }
        AUTO_FREE char *base = xasprintf(",\"base\":%zu,\"shared\":%zu", id - 1, shared);
        feed(planted, "{\"type\":\"stack\",\"id\":%zu,\"end\":\"root\"%s,\"frames\":[%s]}", id,
             shared > 0 ? base : "", buffer_string(&own));
        for (int who = 1; who <= 2; who++) {
            uint64_t weight = 1 + next_random(&seed) % 1000;
            feed(planted, "{\"type\":\"sample\",\"who\":%d,\"weight\":%" PRIu64 ",\"ustack\":%zu}",
                 who, weight, id);
            add_sums(planted, path, depth, weight);
        }
    }
}

static void check_rows(const struct planted *planted, struct rows_query query, const uint64_t *self,
                       const uint64_t *total)
{
    AUTO_ROWS struct rows rows = {0};
    uint64_t selves[N_FUNCTIONS] = {0};
    uint64_t totals[N_FUNCTIONS] = {0};
    rows_compute(&planted->profile, &query, &rows);
    ARRAY_FOREACH (row, rows.items, rows.count) {
        assert_true(row == rows.items || row->self.weight <= row[-1].self.weight);
        long function = strtol(row->frame->function, NULL, 10);
        assert_int_equal(totals[function], 0);
        selves[function] = row->self.weight;
        totals[function] = row->total.weight;
    }
    assert_memory_equal(totals, total, sizeof(totals));
    if (self)
        assert_memory_equal(selves, self, sizeof(selves));
}

/* Shallow stacks are walked, and deep ones are put in a tree. */
static void test_a_function_counts_once_in_a_stack_of_any_depth(void **state)
{
    for (size_t floor = 0; floor <= 1500; floor += 1500) {
        CLEANUP(planted_done) struct planted planted;
        planted_init(&planted);
        plant_stacks(&planted, floor);
        check_rows(&planted, (struct rows_query){ROWS_BY_FUNCTION}, planted.self, planted.total);
        /* A call of itself has no row. */
        planted.calls_of_first[0] = 0;
        check_rows(&planted, (struct rows_query){.function = "0"}, NULL, planted.calls_of_first);
    }
}

static void test_a_function_in_both_stacks_counts_once_and_a_cut_is_a_row(void **state)
{
    CLEANUP(planted_done) struct planted planted;
    planted_init(&planted);
    feed(&planted, "{\"type\":\"stack\",\"id\":1,\"end\":\"depth\",\"frames\":[1,2]}");
    feed(&planted, "{\"type\":\"stack\",\"id\":2,\"end\":\"depth\",\"frames\":[3,1]}");
    feed(&planted, "{\"type\":\"sample\",\"who\":1,\"weight\":7,\"ustack\":1,\"kstack\":2}");
    feed(&planted, "{\"type\":\"rename\",\"frame\":3,\"function\":\"late\"}");
    AUTO_ROWS struct rows rows = {0};
    rows_compute(&planted.profile, &(struct rows_query){ROWS_BY_FUNCTION}, &rows);
    static const char *const expected[] = {"late", "0", "1", "[cut: depth]"};
    assert_int_equal(rows.count, ARRAY_LENGTH(expected));
    for (size_t i = 0; i < rows.count; i++) {
        assert_string_equal(rows.items[i].frame->function, expected[i]);
        assert_int_equal(rows.items[i].self.weight, i == 0 ? 7 : 0);
        assert_int_equal(rows.items[i].total.weight, 7);
    }
}

static void test_measures_stay_apart_and_a_filter_chooses(void **state)
{
    CLEANUP(planted_done) struct planted planted;
    planted_init(&planted);
    feed(&planted, "{\"type\":\"sample\",\"who\":1,\"weight\":3,\"trigger\":\"kdebug\"}");
    feed(&planted, "{\"type\":\"sample\",\"who\":1,\"weight\":50,\"trigger\":\"timer\"}");
    feed(&planted, "{\"type\":\"sample\",\"who\":2,\"weight\":900,\"trigger\":\"timer\"}");
    AUTO_ROWS struct rows rows = {0};
    rows_compute(&planted.profile, &(struct rows_query){ROWS_BY_THREAD, .filter.thread = "1"},
                 &rows);
    assert_int_equal(rows.count, 2);
    assert_string_equal(rows.items[0].measure->unit->name, "ns");
    assert_int_equal(rows.items[0].self.weight, 50);
    assert_string_equal(rows.items[1].measure->unit->name, "count");
    assert_int_equal(rows.items[1].self.weight, 3);
}

static void test_a_range_of_time_cuts_a_long_wait(void **state)
{
    struct measure time = {MEASURE_TIME, .is_time = true};
    struct sample wait = {{.measure = &time, .off_cpu = true}, .time = 1000, .weight = 900};
    struct sample outside = wait;
    assert_true(selection_cut_sample(&(struct selection){{.from = 200, .to = 450}}, &wait));
    assert_int_equal(wait.weight, 250);
    assert_false(selection_cut_sample(&(struct selection){{.to = 100}}, &outside));
}

static void test_a_comparison_has_each_side_of_each_function(void **state)
{
    CLEANUP(planted_done) struct planted before;
    CLEANUP(planted_done) struct planted after;
    planted_init(&before);
    planted_init(&after);
    plant_stacks(&before, 0);
    plant_stacks(&after, 5);
    CLEANUP(changes_done) struct changes changes = {0};
    const struct store *stores[] = {&(struct store){.profile = before.profile},
                                    &(struct store){.profile = after.profile}};
    changes_compute((struct runs[]){{stores, 1}, {stores + 1, 1}},
                    &(struct rows_query){ROWS_BY_FUNCTION, .filter.measure = MEASURE_TIME},
                    &changes);
    assert_int_equal(changes.count, N_FUNCTIONS);
    ARRAY_FOREACH (change, changes.items, changes.count) {
        long function = strtol(change->row.frame->function, NULL, 10);
        assert_int_equal(change->self[SIDE_BEFORE], before.self[function]);
        assert_int_equal(change->total[SIDE_AFTER], after.total[function]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_function_counts_once_in_a_stack_of_any_depth),
        cmocka_unit_test(test_a_function_in_both_stacks_counts_once_and_a_cut_is_a_row),
        cmocka_unit_test(test_measures_stay_apart_and_a_filter_chooses),
        cmocka_unit_test(test_a_range_of_time_cuts_a_long_wait),
        cmocka_unit_test(test_a_comparison_has_each_side_of_each_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
