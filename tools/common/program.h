// Finds a program, and tells whether a library can be preloaded into it.
#pragma once

// Searches PATH as execvp does. The caller frees the result; NULL with errno set if there is none.
char *program_find(const char *name);

// Why the loader would not preload into this program or its #! interpreter, as a sentence that the
// caller frees; NULL if nothing stands in the way.
char *program_preload_obstacle(const char *path);
