#include "output.h"

#include "allocator/os_syscall.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_SIZE (64 * KIB)
#define PIECE_MAX 512
#define HERE ((unsigned long)AT_FDCWD)
#define DELETE_CHARACTER 0x7f

static struct {
    int descriptor;
    int error;      // the first
    size_t length;  // in the buffer
    size_t allowed; // how much more may be written
} output;
LARGE char output_buffer[BUFFER_SIZE];
LARGE char output_final[PATH_MAX];
LARGE char output_temporary[PATH_MAX];

static void output_flush(void) {
    // Past the limit on a file's size, the kernel would kill the program.
    if (output.length > output.allowed && !output.error) {
        output.error = EFBIG;
    }
    output.allowed = sub_or_zero(output.allowed, output.length);
    for (size_t done = 0; done < output.length && !output.error;) {
        long result = os_syscall(SYS_write, (unsigned)output.descriptor,
                                 (uintptr_t)output_buffer + done, output.length - done, 0, 0, 0);
        done += result > 0 ? (size_t)result : 0;
        output.error = result < 0 && result != -EINTR ? (int)-result : 0;
    }
    output.length = 0;
}

static char *output_room(void) {
    if (output.length + PIECE_MAX > BUFFER_SIZE) {
        output_flush();
    }
    return output_buffer + output.length;
}

static int output_run(int descriptor, size_t allowed, void (*write)(void)) {
    output.descriptor = descriptor;
    output.error = 0;
    output.length = 0;
    output.allowed = allowed;
    write();
    output_flush();
    return output.error;
}

int output_to_descriptor(int descriptor, void (*write)(void)) {
    return output_run(descriptor, SIZE_MAX, write);
}

// 0 if there is no such file.
static mode_t mode_of(const char *path) {
    struct stat status = {0};
    os_syscall(SYS_newfstatat, HERE, (uintptr_t)path, (uintptr_t)&status, AT_SYMLINK_NOFOLLOW, 0,
               0);
    return status.st_mode;
}

bool output_file_exists(const char *path) {
    return mode_of(path);
}

static int error_of(long result) {
    return result < 0 ? (int)-result : 0;
}

int output_check_path(const char *path) {
    mode_t mode = mode_of(path);
    return !mode || S_ISREG(mode) ? 0 : S_ISDIR(mode) ? EISDIR : EEXIST;
}

// Returns false if they are too long.
static bool names_choose(const char *path, const struct output_file *file) {
    return snprintf(output_final, PATH_MAX, "%s%s", path, file->suffix) < PATH_MAX &&
           snprintf(output_temporary, PATH_MAX, "%s.%d.tmp", output_final, (int)getpid()) <
               PATH_MAX;
}

static void temporary_remove(void) {
    os_syscall(SYS_unlinkat, HERE, (uintptr_t)output_temporary, 0, 0, 0, 0);
}

// Opening comes first: a sandbox such as sshd's refuses that, but kills for an unlink.
static long temporary_create(void) {
    long file = -EEXIST;
    for (int attempt = 0; attempt < 2 && file == -EEXIST; attempt++) {
        if (attempt) {
            temporary_remove();
        }
        file = os_syscall(SYS_openat, HERE, (uintptr_t)output_temporary,
                          O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE, 0, 0);
    }
    return file;
}

// Leaves no file if it fails.
static int temporary_write(void (*write)(void)) {
    int refusal = output_check_path(output_final);
    long file = refusal ? -refusal : temporary_create();
    if (file < 0) {
        return error_of(file);
    }
    struct rlimit size = {.rlim_cur = RLIM_INFINITY};
    os_syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, (uintptr_t)&size, 0, 0);
    int error = output_run((int)file, size.rlim_cur, write);
    long closed = os_syscall(SYS_close, (unsigned long)file, 0, 0, 0, 0, 0);
    error = error ? error : error_of(closed);
    if (error) {
        temporary_remove();
    }
    return error;
}

int output_to_files(const char *path, const struct output_file *files, size_t count) {
    int error = 0;
    size_t written = 0;
    while (written < count && !error) {
        const struct output_file *file = &files[written];
        error = names_choose(path, file) ? temporary_write(file->write) : ENAMETOOLONG;
        written += !error;
    }
    for (size_t index = 0; index < written; index++) {
        names_choose(path, &files[index]);
        if (!error) {
            error = error_of(os_syscall(SYS_renameat, HERE, (uintptr_t)output_temporary, HERE,
                                        (uintptr_t)output_final, 0, 0));
        }
        if (error) {
            temporary_remove();
        }
    }
    return error;
}

void output_print(const char *format, ...) {
    char *room = output_room();
    va_list arguments;
    va_start(arguments, format);
    output.length += min_size((size_t)vsnprintf(room, PIECE_MAX, format, arguments), PIECE_MAX - 1);
    va_end(arguments);
}

static void output_byte(char byte) {
    *output_room() = byte;
    output.length++;
}

void output_text(const char *text) {
    for (; *text; text++) {
        output_byte(*text);
    }
}

void output_address(uintptr_t address) {
    output_text(" 0x");
    char *room = output_room();
    size_t digits = highest_bit(address | 1) / 4 + 1;
    output.length += digits;
    for (; digits; address /= 16) {
        room[--digits] = "0123456789abcdef"[address % 16];
    }
}

static bool is_control(char byte) {
    return (unsigned char)byte < ' ' || byte == DELETE_CHARACTER;
}

void output_name(const char *text) {
    for (; *text; text++) {
        output_byte((char)(is_control(*text) ? '?' : *text));
    }
}

void output_json_name(const char *text) {
    while (*text) {
        size_t length = bnd_private_character_length(text);
        if (!length || is_control(*text)) {
            output_byte('?');
        } else {
            output_print("%s%.*s", strchr("\"\\", *text) ? "\\" : "", (int)length, text);
        }
        text += max_size(length, 1);
    }
}
