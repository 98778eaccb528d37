// Writes the surveyed sites as a heap_v2 profile: see docs/profile-formats.md.
#pragma once

void heap_file_write(void);
