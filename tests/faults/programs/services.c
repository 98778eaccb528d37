// The profiler, and the threads that options start.
#include "scenario.h"

#include <binned/objects.h>
#include <binned/profile.h>
#include <fcntl.h>
#include <string.h>

BND_CLASS(Sample, bnd_object, BND_VALUE(long, number));
BND_DEFINE(Sample);

static const char *file_text(const char *path) {
    static char text[256 * KIB];
    int file = open(path, O_RDONLY);
    ssize_t length = read(file, text, sizeof text - 1);
    CHECK(length > 0 && close(file) == 0);
    text[length] = '\0';
    return text;
}

static size_t number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? strtoul(found + strlen(label), NULL, 10) : 0;
}

// Each block is in the profile or is counted as lost, and the snapshot itself needs no memory.
SCENARIO(profiler) {
    static void *blocks[20000];
    INSIST(bnd_profile_start(BND_PROFILE_EXACT));
    for (size_t index = 0; index < COUNT(blocks); index++) {
        INSIST(blocks[index] = malloc(16));
    }
    INSIST(bnd_new(Sample));
    CHECK(bnd_profile_snapshot("heap"));
    const char *profile = file_text("heap");
    CHECK(number_after(profile, "heap profile: ") + number_after(profile, "# lost ") >
          COUNT(blocks));
    CHECK(strstr(file_text("heap.json"), "\"class\": \"Sample\""));
    for (size_t index = 0; index < COUNT(blocks); index++) {
        free(blocks[index]);
    }
    bnd_profile_stop();
    bnd_shutdown(NULL, BND_TEXT);
}

// The error is a line on stderr, and setting the option again is another try.
static bool thread_starts(const char *option) {
    off_t written = lseek(STDERR_FILENO, 0, SEEK_END);
    CHECK(bnd_option_set(option, "on"));
    if (lseek(STDERR_FILENO, 0, SEEK_END) == written) {
        CHECK(thread_count() == 2);
        return true;
    }
    errno = ENOMEM;
    return false;
}

static void thread_use(const char *option) {
    INSIST(thread_starts(option));
    CHECK(bnd_option_set(option, "off"));
    while (thread_count() > 1) {
        usleep(1000);
    }
}

SCENARIO(release_thread) {
    thread_use("release_thread");
}

SCENARIO(control_thread) {
    thread_use("control");
}
