#define PLUGIN_ALLOCATE allocate_in_b
#define FRAME_BYTES 512
#include "plugin_a.c" // NOLINT(bugprone-suspicious-include)
