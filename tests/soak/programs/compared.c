#include "compared.h"

// So low a rate that even a short-lived sandbox takes stacks.
void profiles_ask(void) {
    must("mkdir profiles");
    setenv("BINNED_PROFILE", text("%s/profiles/heap", scratch_dir()), 1);
    setenv("BINNED_PROFILE_RATE", "4K", 1);
}

// Those of the five biggest are read, and the first must hold samples.
void profiles_expect_readable(void) {
    must("ls -S profiles/* | grep -vE '[.](json|txt|tmp)$' | head -5 > biggest; "
         "grep -q '^heap profile: [1-9]' $(head -1 biggest) && for file in $(cat biggest); do "
         "" BUILD_DIR "/binned report $file > report && test -s report || exit; done");
}

void expect_seen(int kibibytes) {
    must("jq -es 'any(.totals.peak > %d * 1024)' stats/seen", kibibytes);
}
