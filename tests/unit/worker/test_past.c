/* The flight recorder's store, against the plain list of what was put in it. */
#include "daemon/worker/publish/flight/past.h"
#include "tests/unit/unit.h"

#define ROOM (4 * PAST_CHUNK_BYTES)
#define TEXT_MAX (PAST_CHUNK_BYTES + 100)

/* Everything about an entry follows from its time. A few are larger than a chunk. */
static struct entry entry_at(uint64_t time, struct dictionary *dictionary)
{
    static char text[TEXT_MAX];
    struct entry entry = {.facts.time = time,
                          .dictionary = dictionary,
                          .text = text,
                          .text_length = time % 997 == 0 ? TEXT_MAX : time % 301,
                          .n_holes = time % (RECORD_HOLES_MAX + 1)};
    memset(text, (char)time, entry.text_length);
    for (size_t i = 0; i < entry.n_holes; i++)
        entry.holes[i].id = time + i;
    return entry;
}

static void add_range(struct past *past, uint64_t from, uint64_t to, struct dictionary *dictionary)
{
    for (uint64_t time = from; time < to; time++) {
        struct entry entry = entry_at(time, dictionary);
        past_add(past, &entry);
        assert_in_range(past->bytes, 1, past->bytes_max);
    }
}

static void assert_holds(struct slice *slice, uint64_t from, uint64_t to)
{
    struct entry entry;
    for (uint64_t time = from; time < to; time++) {
        struct entry expected = entry_at(time, NULL);
        assert_true(slice_next(slice, &entry));
        assert_int_equal(entry.facts.time, time);
        assert_int_equal(entry.text_length, expected.text_length);
        assert_memory_equal(entry.text, expected.text, entry.text_length);
        assert_int_equal(entry.n_holes, expected.n_holes);
        for (size_t i = 0; i < entry.n_holes; i++)
            assert_int_equal(entry.holes[i].id, time + i);
    }
    assert_false(slice_next(slice, &entry));
    slice_done(slice);
}

static void test_a_slice_stays_as_it_was_while_the_past_moves_on(void **state)
{
    struct past past = {.bytes_max = ROOM};
    struct dictionary *dictionary = dictionary_new(NULL);
    struct slice early;
    struct slice late;
    add_range(&past, 1, 100, dictionary);
    slice_init(&early, &past, 40, UINT64_MAX);
    add_range(&past, 100, 5000, dictionary);
    slice_init(&late, &past, 40, UINT64_MAX);
    past_forget_before(&past, UINT64_MAX);

    assert_false(early.is_cut);
    assert_holds(&early, 40, 100);
    assert_true(late.is_cut);
    assert_in_range(late.from, 4500, 4990);
    assert_holds(&late, late.from, 5000);
    assert_int_equal(dictionary->n_references, 1);
    dictionary_unref(dictionary);
}

static void test_a_third_dictionary_lets_the_first_go(void **state)
{
    struct past past = {.bytes_max = ROOM};
    struct dictionary *dictionaries[] = {dictionary_new(NULL), dictionary_new(NULL),
                                         dictionary_new(NULL)};
    for (size_t i = 0; i < ARRAY_LENGTH(dictionaries); i++)
        add_range(&past, 10 * i + 1, 10 * i + 11, dictionaries[i]);
    assert_int_equal(dictionaries[0]->n_references, 1);

    struct slice slice;
    slice_init(&slice, &past, 0, UINT64_MAX);
    assert_true(slice.is_cut);
    assert_holds(&slice, 11, 31);
    past_forget_before(&past, UINT64_MAX);
    for (size_t i = 0; i < ARRAY_LENGTH(dictionaries); i++)
        dictionary_unref(dictionaries[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_slice_stays_as_it_was_while_the_past_moves_on),
        cmocka_unit_test(test_a_third_dictionary_lets_the_first_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
