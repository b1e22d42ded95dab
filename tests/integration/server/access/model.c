/* Random grants, revocations and moves, against a model of who holds what. */
#include "common/base/arithmetic.h"
#include "tests/support/catalog.h"
#include "tests/support/users.h"

#define USERS 2
#define HOLDERS (USERS + 2) /* the rest are roles */
#define NAMESPACES 2
#define TABLES 3
#define STEPS 60

/* Objects are the tables, then the namespaces, then the workspace. Level 0 is none. */
#define WORKSPACE (TABLES + NAMESPACES)
static const char *const LEVELS[] = {NULL, "read", "write", "admin"};

typedef struct {
    uint64_t random;
    test_user *admin;
    test_user *users[USERS];
    struct pg_conn *logins[USERS];
    bool is_granted[HOLDERS][WORKSPACE + 1][TARN_COUNT(LEVELS)];
    bool acts_as[USERS][HOLDERS];
    size_t homes[TABLES];
} model;

static size_t level_of(const model *self, size_t user, size_t table)
{
    size_t most = 0;

    for (size_t holder = 0; holder < HOLDERS; holder++)
        for (size_t level = most + 1; self->acts_as[user][holder] && level <= 3; level++)
            if (self->is_granted[holder][table][level] ||
                self->is_granted[holder][TABLES + self->homes[table]][level] ||
                self->is_granted[holder][WORKSPACE][level])
                most = level;
    return most;
}

static const char *describe(const model *self, size_t object)
{
    if (object < TABLES)
        return test_printf("'object': 'n%zu.t%zu'", self->homes[object], object);
    return object < WORKSPACE ? test_printf("'object': 'n%zu'", object - TABLES)
                              : "'kind': 'workspace', 'object': 'default'";
}

static void change_something(model *self)
{
    size_t holder = test_below(&self->random, HOLDERS);
    size_t object = test_below(&self->random, WORKSPACE + 1);
    size_t level = 1 + test_below(&self->random, 3);
    size_t user = test_below(&self->random, USERS);
    size_t choice = test_below(&self->random, 6);

    if (choice == 0 && object < TABLES) {
        self->homes[object] = test_below(&self->random, NAMESPACES);
        test_tell(self->admin, "RenameTable {'tableId': %zu, 'name': 'n%zu.t%zu'}", object + 1,
                  self->homes[object], object);
        /* Unlike a rename, this waits until the daemon has heard of every change. */
        test_tell(self->admin, "DropWorkspace {'name': 'none'}");
    } else if (choice == 1 && holder >= USERS) {
        bool is_member = self->acts_as[user][holder] ^= true;
        test_tell(self->admin, "SetRole {'role': 'h%zu', 'user': 'h%zu', 'isMember': %s}", holder,
                  user, is_member ? "true" : "false");
    } else {
        bool grants = choice == 2;
        test_tell(self->admin, "%s {'level': '%s', %s, 'who': 'h%zu'}", grants ? "Grant" : "Revoke",
                  LEVELS[level], describe(self, object), holder);
        for (size_t changed = level; changed <= (grants ? level : 3); changed++)
            self->is_granted[holder][object][changed] = grants;
    }
}

static void check_user(const model *self, size_t user)
{
    static const char *const CALLS[] = {NULL, "ListTags", "DraftSchema", "DropTag"};
    const char *listed = test_tell(self->users[user], "ListTables {}");
    const char *selected = test_sql_on(self->logins[user], "SELECT table_name FROM tables");

    for (size_t table = 0; table < TABLES; table++) {
        size_t held = level_of(self, user, table);
        const char *name = test_printf(".t%zu", table);

        REQUIRE(!strstr(listed, name) == !held && !strstr(selected, name) == !held,
                "level %zu on %s, but the lists are %s and %s", held, name, listed, selected);
        for (size_t level = 1; level <= 3; level++) {
            tarn_error error = {0};
            tarn_status status =
                test_ask(self->users[user],
                         test_printf("%s {'tableId': %zu}", CALLS[level], table + 1), NULL, &error);
            REQUIRE(status == (held >= level ? TARN_OK
                               : held        ? TARN_DENIED
                                             : TARN_NOT_FOUND),
                    "%s with level %zu: %s", CALLS[level], held, error.message);
        }
    }
}

TEST_EACH(calls_lists_and_psql_agree_with_the_model, 2)
{
    test_daemon *daemon = test_daemon_start(NULL);
    model self = {.random = test_seed(_i), .admin = test_user_admin(daemon)};

    for (size_t i = 0; i < USERS; i++) {
        self.users[i] = test_user_add(daemon, test_printf("h%zu", i), "default");
        self.logins[i] = test_sql_open(self.users[i]->postgres_url);
        self.acts_as[i][i] = true;
    }
    for (size_t i = USERS; i < HOLDERS; i++)
        test_tell(self.admin, "CreatePrincipal {'name': 'h%zu', 'isRole': true}", i);
    for (size_t i = 0; i < TABLES; i++) {
        self.homes[i] = i % NAMESPACES;
        test_catalog_create(daemon->rpc, test_printf("n%zu.t%zu", self.homes[i], i), false);
    }
    for (int step = 0; step < STEPS; step++) {
        change_something(&self);
        for (size_t user = 0; user < USERS; user++)
            check_user(&self, user);
    }
    for (size_t i = 0; i < USERS; i++)
        test_sql_close(self.logins[i]);
}
