// Lists at exit what is still alive, by where it was made. It costs nothing until the option is on.
#include <binned/ownership.h>
#include <binned/private.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINE_SIZE 512

// One line of the list.
struct origin {
    const char *text; // a copy, since the plugin that gave it may be unloaded
    size_t alive;
};

struct record {
    const void *key;
    struct origin *origin;
};

// Until the first birth has found the option, every birth comes here.
static const size_t unknown = true;
bnd_private_census_state bnd_private_census = {.wanted = &unknown};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *origins; // trees of <search.h>
static void *records;
static size_t alive;
static size_t unrecorded; // for lack of memory

static void census_lock(void) {
    pthread_mutex_lock(&lock);
}

static void census_unlock(void) {
    pthread_mutex_unlock(&lock);
}

// After the heap's handlers, so that fork takes this lock before the heap's, as a birth does.
__attribute__((constructor(102))) static void census_guard_fork(void) {
    pthread_atfork(census_lock, census_unlock, census_unlock);
}

// So that line 9 comes before line 10.
static int origin_compare(const void *a, const void *b) {
    return strverscmp(((const struct origin *)a)->text, ((const struct origin *)b)->text);
}

static int record_compare(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)((const struct record *)a)->key;
    uintptr_t second = (uintptr_t)((const struct record *)b)->key;
    return (first > second) - (first < second);
}

static struct origin *origin_intern(const char *text) {
    struct origin **found = tfind(&(struct origin){.text = text}, &origins, origin_compare);
    if (found) {
        return *found;
    }
    size_t size = strlen(text) + 1;
    struct origin *origin = malloc(sizeof *origin + size);
    if (origin) {
        *origin = (struct origin){.text = memcpy(origin + 1, text, size)};
    }
    if (!origin || !tsearch(origin, &origins, origin_compare)) {
        free(origin);
        return NULL;
    }
    return origin;
}

static void record_remove(const void *key) {
    struct record **found = tfind(&(struct record){.key = key}, &records, record_compare);
    if (found) {
        struct record *record = *found;
        record->origin->alive--;
        alive--;
        tdelete(record, &records, record_compare);
        free(record);
    }
}

static bool record_add(const void *key, struct origin *origin) {
    struct record *record = origin ? malloc(sizeof *record) : NULL;
    if (record) {
        *record = (struct record){key, origin};
    }
    if (!record || !tsearch(record, &records, record_compare)) {
        free(record);
        return false;
    }
    origin->alive++;
    alive++;
    return true;
}

void bnd_private_census_add(const void *key, const char *origin) {
    const size_t *wanted = __atomic_load_n(&bnd_private_census.wanted, __ATOMIC_RELAXED);
    if (wanted == &unknown) {
        wanted = bnd_private_option_address("list_alive");
        __atomic_store_n(&bnd_private_census.wanted, wanted, __ATOMIC_RELAXED);
    }
    if (__atomic_load_n(wanted, __ATOMIC_RELAXED)) {
        census_lock();
        __atomic_store_n(&bnd_private_census.begun, true, __ATOMIC_RELAXED);
        // A program may have ended a unique pointer's value by itself.
        record_remove(key);
        unrecorded += !record_add(key, origin_intern(origin));
        census_unlock();
    }
}

void bnd_private_census_remove(const void *key) {
    census_lock();
    record_remove(key);
    census_unlock();
}

static void print_count(size_t count, const char *of_what) {
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "%7zu %s", count, of_what);
    bnd_private_warn(line);
}

static void origin_print(const void *node, VISIT visit, int depth) {
    (void)depth;
    const struct origin *origin = *(struct origin *const *)node;
    if ((visit == postorder || visit == leaf) && origin->alive) {
        print_count(origin->alive, origin->text);
    }
}

// Late, so that what the program's own destructors release is not listed.
__attribute__((destructor(102))) static void census_print(void) {
    census_lock();
    if (alive && bnd_private_option("list_alive")) {
        bnd_private_warn("still alive at exit:");
        twalk(origins, origin_print);
    }
    if (unrecorded) {
        print_count(unrecorded, "could not be followed, for lack of memory");
    }
    census_unlock();
}
