/* The rules of docs/security.md and the limits of docs/service.md, for made-up users. */
#include <string.h>

#include "daemon/server/access/access.h"
#include "daemon/server/access/quota.h"
#include "tests/unit/unit.h"

#define GROUP 4000

static const struct policy policy = {
    .has_group = true,
    .group = GROUP,
    .limits = {.connections = 2,
               .sessions = 2,
               .timer_hz = 1000,
               .buffer_bytes = 64 * MIB,
               .memory_bytes = 100 * MIB},
};
static const struct peer root = {{0, 0}};
static const struct peer owner = {{70001, 70001}};
static const struct peer stranger = {{70002, 70002}};
static const struct peer member = {{70003, 70003, 2, {50, GROUP}}};

static void assert_refused(int result, const struct error *error, enum error_kind kind,
                           const char *words)
{
    assert_true(result < 0);
    assert_int_equal(error->kind, kind);
    assert_non_null(strstr(error->message, words));
}

static struct config *config_of(const char *text)
{
    struct config *config = NULL;
    assert_int_equal(config_new_from_text(text, strlen(text), &config, &(struct error){0}), 0);
    return config;
}

static void test_who_is_privileged(void **state)
{
    assert_true(access_is_privileged(&policy, &root));
    assert_true(access_is_privileged(&policy, &(struct peer){{geteuid(), 70001}}));
    assert_true(access_is_privileged(&policy, &member));
    assert_true(access_is_privileged(&policy, &(struct peer){{70001, GROUP}}));
    assert_false(access_is_privileged(&policy, &owner));
    /* Where there is no such group, its number means nothing, and least of all root's group. */
    assert_false(access_is_privileged(&(struct policy){0}, &(struct peer){{70001, 0}}));
}

static void test_a_session_is_for_its_creator_and_the_privileged(void **state)
{
    struct error error;
    assert_int_equal(access_check_session(&policy, &owner, &owner.user, true, "7", &error), 0);
    assert_int_equal(access_check_session(&policy, &member, &owner.user, true, "7", &error), 0);
    assert_refused(access_check_session(&policy, &stranger, &owner.user, true, "7", &error), &error,
                   ERROR_PERMISSION_DENIED, "session 7 belongs to another user");
    /* As through a setgid program, and after leaving the group. */
    assert_true(access_check_session(&policy, &(struct peer){{70001, 5}}, &owner.user, true, "7",
                                     &error) < 0);
    assert_true(access_check_session(&policy, &owner, &owner.user, false, "7", &error) < 0);
}

static void test_without_bpf_only_the_privileged_are_served(void **state)
{
    struct error error;
    assert_int_equal(access_check_peer(&policy, &member, BACKEND_PERF, &error), 0);
    assert_refused(access_check_peer(&policy, &owner, BACKEND_PERF, &error), &error,
                   ERROR_PERMISSION_DENIED, "--embedded");
}

static void test_the_whole_machine_and_the_daemon_itself_are_refused(void **state)
{
    struct error error;
    AUTO_CONFIG struct config *all = config_of("{\"target\": {\"all\": true}}");
    AUTO_CONFIG struct config *unit = config_of("{\"target\": {\"unit\": \"web\"}}");
    assert_refused(access_check_config(all, &error), &error, ERROR_PERMISSION_DENIED,
                   "whole machine");
    assert_int_equal(access_check_config(unit, &error), 0);
    assert_refused(access_check_process(&owner, getpid(), -1, 12, &error), &error,
                   ERROR_PERMISSION_DENIED, "process 12");
}

static void test_a_share_is_kept_for_the_privileged(void **state)
{
    struct error error;
    assert_int_equal(quota_check_session(&policy, true, (struct quota_count){1, 55}, &error), 0);
    assert_refused(quota_check_session(&policy, true, (struct quota_count){2, 2}, &error), &error,
                   ERROR_LIMIT_EXCEEDED, "limits.sessions");
    assert_true(quota_check_session(&policy, true, (struct quota_count){0, 56}, &error) < 0);
    assert_int_equal(quota_check_session(&policy, false, (struct quota_count){63, 63}, &error), 0);
    assert_true(quota_check_session(&policy, false, (struct quota_count){0, 64}, &error) < 0);
    assert_true(quota_check_connection(&policy, true, (struct quota_count){0, 224}, &error) < 0);
    assert_int_equal(quota_check_connection(&policy, false, (struct quota_count){255, 255}, &error),
                     0);
}

static void test_what_a_run_costs(void **state)
{
    struct error error;
    AUTO_CONFIG struct config *ring = config_of("{\"ring\": {}}");
    AUTO_CONFIG struct config *timer =
        config_of("{\"actions\": [{\"id\": 1, \"samplers\": [\"ustack\"]}],"
                  " \"timers\": [{\"period\": \"1ms\", \"action\": 1}]}");
    struct run_cost cost = run_cost_of(timer);
    assert_int_equal(cost.timer_hz, 1000);
    assert_int_equal(quota_check_run(&policy, cost, 3, 68 * MIB, &error), 0);
    assert_refused(quota_check_run(&policy, cost, 3, 69 * MIB, &error), &error,
                   ERROR_LIMIT_EXCEEDED, "limits.memory_bytes");
    assert_refused(quota_check_run(&policy, cost, 4, 0, &error), &error, ERROR_LIMIT_EXCEEDED,
                   "unread");
    assert_refused(quota_check_cost(&policy, run_cost_of(ring), &error), &error,
                   ERROR_LIMIT_EXCEEDED, "limits.buffer_bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_who_is_privileged),
        cmocka_unit_test(test_a_session_is_for_its_creator_and_the_privileged),
        cmocka_unit_test(test_without_bpf_only_the_privileged_are_served),
        cmocka_unit_test(test_the_whole_machine_and_the_daemon_itself_are_refused),
        cmocka_unit_test(test_a_share_is_kept_for_the_privileged),
        cmocka_unit_test(test_what_a_run_costs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
