#include "remote.h"

#include "allocator/note.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#define SEGMENT_LIMIT 64
#define NOTES_MAX (4 * KIB)

static bool transfer(struct remote *remote, __typeof__(process_vm_readv) *move, const void *here,
                     const void *there, size_t size) {
    ssize_t moved = move(remote->process, &(struct iovec){(void *)here, size}, 1,
                         &(struct iovec){(void *)there, size}, 1, 0);
    if (moved != (ssize_t)size && !remote->error) {
        // Where the directory leads nowhere, the program that it belonged to has gone.
        remote->error = moved >= 0 || errno == EFAULT ? ESRCH : errno;
    }
    return moved == (ssize_t)size;
}

bool remote_read(struct remote *remote, void *to, const void *from, size_t size) {
    return transfer(remote, process_vm_readv, memset(to, 0, size), from, size);
}

bool remote_write(struct remote *remote, void *to, const void *from, size_t size) {
    return transfer(remote, process_vm_writev, from, to, size);
}

size_t remote_word(struct remote *remote, const void *address) {
    size_t word;
    remote_read(remote, &word, address, sizeof word);
    return word;
}

bool remote_flag(struct remote *remote, const _Atomic bool *address) {
    uint8_t flag;
    remote_read(remote, &flag, (const void *)address, sizeof flag);
    return flag;
}

// The directory's address in the module whose first page is at `start`, or 0.
static uintptr_t directory_in_module(struct remote *remote, uintptr_t start) {
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[SEGMENT_LIMIT];
    if (!remote_read(remote, &header, (void *)start, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > SEGMENT_LIMIT ||
        !remote_read(remote, segments, (void *)(start + header.e_phoff),
                     header.e_phnum * sizeof *segments)) {
        return 0;
    }
    uintptr_t bias = start;
    for (size_t index = 0; index < header.e_phnum; index++) {
        bias -= segments[index].p_type == PT_LOAD && !segments[index].p_offset
                    ? segments[index].p_vaddr
                    : 0;
    }
    for (const ElfW(Phdr) *segment = segments; segment < segments + header.e_phnum; segment++) {
        uint32_t notes[NOTES_MAX / sizeof(uint32_t)];
        struct range copy = {(uintptr_t)notes,
                             (uintptr_t)notes + min_size(segment->p_memsz, sizeof notes)};
        uintptr_t found =
            note_segment_suits(segment) &&
                    remote_read(remote, notes, (void *)(bias + segment->p_vaddr), range_size(copy))
                ? note_find_variable(copy, DIRECTORY_NOTE)
                : 0;
        if (found) {
            return found - copy.start + bias + segment->p_vaddr;
        }
    }
    return 0;
}

// Returns 0 if the module owns the heap, EPROTO if that cannot be told, and otherwise ENOENT.
static int module_examine(struct remote *remote, uintptr_t start) {
    static const uint32_t layout[DIRECTORY_LAYOUT_LENGTH] = DIRECTORY_LAYOUT;
    uintptr_t address = directory_in_module(remote, start);
    struct directory *directory = &remote->directory;
    if (!address || !remote_read(remote, directory, (void *)address, sizeof *directory)) {
        return remote->error == EPERM ? EPERM : ENOENT;
    }
    if (memcmp(directory->layout, layout, sizeof layout) != 0) {
        return EPROTO;
    }
    return remote_flag(remote, directory->is_owner) ? 0 : ENOENT;
}

int remote_open_maps(pid_t process) {
    char path[sizeof "/proc/-2147483648/maps"];
    snprintf(path, sizeof path, "/proc/%d/maps", (int)process);
    return open(path, O_RDONLY | O_CLOEXEC);
}

// For a line of the maps: the start of a private mapping of a file's first page, or 0.
static uintptr_t module_start(const char *line) {
    const char *access = strchr(line, ' ');
    bool suits =
        access && access[1] == 'r' && !strncmp(access + 4, "p 00000000 ", 11) && strchr(line, '/');
    return suits ? strtoul(line, NULL, 16) : 0;
}

int remote_open(struct remote *remote, pid_t process) {
    int descriptor = remote_open_maps(process);
    if (descriptor < 0) {
        return errno == ENOENT ? ESRCH : errno == EACCES ? EPERM : errno;
    }
    FILE *maps = fdopen(descriptor, "r");
    if (!maps) {
        close(descriptor);
        return ENOMEM;
    }
    int result = ESRCH; // one that has ended has no maps
    char *line = NULL;
    for (size_t size = 0; result && getline(&line, &size, maps) > 0;) {
        *remote = (struct remote){.process = process};
        int found = module_start(line) ? module_examine(remote, module_start(line)) : ENOENT;
        result = found != ENOENT || result == ESRCH ? found : result;
    }
    free(line);
    fclose(maps);
    remote->error = 0;
    return result;
}
