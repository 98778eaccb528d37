// Loads documents, keeps their titles, and drops the rest. With an argument, it makes room for
// the titles first, so that they do not end up among the nodes.
#include <stdio.h>
#include <stdlib.h>

enum { DOCUMENTS = 20000, NODES_EACH = 64, TITLE_SIZE = 48, INDEX_SIZE = 4 << 20 };

struct node {
    struct node *next;
    char text[40];
};

// Not static, so that the compiler keeps what is stored in them.
struct node *nodes;
char *titles[DOCUMENTS];
char *search_index;

static void nodes_load(void) {
    for (int i = 0; i < NODES_EACH; i++) {
        struct node *node = malloc(sizeof *node);
        if (!node) {
            abort();
        }
        node->next = nodes;
        nodes = node;
    }
}

static void title_keep(int document) {
    titles[document] = malloc(TITLE_SIZE);
    snprintf(titles[document], TITLE_SIZE, "Document %d", document);
}

int main(int count, char **words) {
    (void)words;
    search_index = calloc(1, INDEX_SIZE);
    for (int document = 0; count > 1 && document < DOCUMENTS; document++) {
        title_keep(document);
    }
    for (int document = 0; document < DOCUMENTS; document++) {
        nodes_load();
        if (!titles[document]) {
            title_keep(document);
        }
    }
    for (struct node *next = NULL; nodes; nodes = next) {
        next = nodes->next;
        free(nodes);
    }
    return 0;
}
