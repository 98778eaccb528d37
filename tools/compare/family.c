#include "family.h"

#include "tools/common/support.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SKIPPED_SCANS_LIMIT = 16, // a process can have its id a moment before /proc lists it
    LIST_STEP = 256,
};

static int id_order(const void *a, const void *b) {
    return *(const pid_t *)a - *(const pid_t *)b;
}

static bool family_has_seen(const struct family *family, pid_t process) {
    return family->seen &&
           bsearch(&process, family->seen, family->seen_count, sizeof process, id_order) != NULL;
}

static void family_list_machine(struct family *family) {
    family->newest = process_newest();
    family->skipped_scans = 0;
    family->seen = NULL;
    family->seen_count = 0;
    DIR *folder = opendir("/proc");
    if (!folder) {
        fail("cannot read /proc: %s", strerror(errno));
    }
    // The kernel lists them in order.
    for (struct dirent *entry = NULL; (entry = readdir(folder));) {
        if (family->seen_count % LIST_STEP == 0) {
            family->seen =
                array_resize(family->seen, family->seen_count + LIST_STEP, sizeof(pid_t));
        }
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process) {
            family->seen[family->seen_count++] = process;
        }
    }
    closedir(folder);
}

void family_start(struct family *family) {
    *family = (struct family){0};
    family_list_machine(family);
}

struct member *family_find(const struct family *family, pid_t process) {
    for (size_t i = 0; i < family->member_count; i++) {
        if (family->members[i].process == process) {
            return &family->members[i];
        }
    }
    return NULL;
}

// Gives a process its role, and first its parent, if that is new too.
static enum role family_admit(struct family *family, const struct family *before, pid_t process) {
    const struct member *known = family_find(family, process);
    if (known) {
        return known->role;
    }
    struct member member = {.process = process};
    if (family_has_seen(before, process) || !process_facts_read(process, &member.facts)) {
        return ROLE_STRANGER;
    }
    pid_t parent = member.facts.parent;
    if (parent != getpid()) {
        member.role = family_admit(family, before, parent);
    }
    // If the parent has just ended, the process is now an orphan of ours.
    if (member.role == ROLE_STRANGER && process_facts_read(process, &member.facts) &&
        member.facts.parent == getpid()) {
        bool helps =
            !family->program || process == family->helper || member.facts.session == family->helper;
        member.role = helps ? ROLE_HELPER : ROLE_PROGRAM;
    }
    if (member.role != ROLE_STRANGER) {
        family->members = array_resize(family->members, family->member_count + 1, sizeof member);
        family->members[family->member_count++] = member;
    }
    return member.role;
}

void family_scan(struct family *family) {
    struct family before = *family;
    family_list_machine(family);
    size_t kept = 0;
    for (size_t i = 0; i < family->member_count; i++) {
        if (family_has_seen(family, family->members[i].process)) {
            family->members[kept++] = family->members[i];
        }
    }
    family->member_count = kept;
    for (size_t i = 0; i < family->seen_count; i++) {
        if (!family_has_seen(&before, family->seen[i])) {
            family_admit(family, &before, family->seen[i]);
        }
    }
    free(before.seen);
}

void family_refresh(struct family *family) {
    if (process_newest() != family->newest || ++family->skipped_scans == SKIPPED_SCANS_LIMIT) {
        family_scan(family);
    }
}

void family_free(struct family *family) {
    free(family->seen);
    free(family->members);
}
