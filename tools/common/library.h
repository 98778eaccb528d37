// Finds libraries to preload. The caller frees every result.
#pragma once

// One of Binned's own, in the build folder or the prefix that this program stands in; or NULL.
char *library_find_own(const char *file_name);
// Where the dynamic loader finds this name; or NULL.
char *library_find_installed(const char *file_name);

// A path to the same library that LD_PRELOAD can hold: it has no way to quote a space or a colon.
// Such a library gets a link in the user's cache folder.
char *library_preload_path(const char *path);

// Joins two values of LD_PRELOAD, of which either may be NULL or empty.
char *preload_join(const char *first, const char *second);
