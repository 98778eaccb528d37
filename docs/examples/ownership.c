// A tour of <binned/ownership.h>: textures that are shared, a file with one owner, and meshes that
// count their own references.
#include <binned/ownership.h>
#include <stdio.h>

typedef struct Texture {
    const char *name;
    BND_SELF;
} Texture;

static void texture_unload(Texture *texture) {
    printf("unloading %s\n", texture->name);
}

BND_SHARED_TYPE(Texture, texture_unload, BND_FROM_THIS);

static Texture_shared bound;

// Takes a plain pointer, and can still keep the texture.
static void texture_bind(Texture *texture) {
    bnd_shared_release(&bound);
    bound = bnd_shared_from_this(Texture, texture);
}

// Needs no test for NULL.
static void draw(Texture_nonnull texture) {
    printf("drawing %s, which has %u owners\n", texture.ptr->name, bnd_shared_count(texture));
    texture_bind(texture.ptr);
}

static void look_up(Texture_weak cached) {
    BND_SCOPED(Texture_shared) texture = bnd_shared_pin(cached);
    printf("the cache has %s\n", texture.ptr ? texture.ptr->name : "nothing");
}

static void shared_and_weak(void) {
    Texture_nonnull grass = bnd_shared_make_nonnull(Texture, .name = "grass");
    Texture_nonnull lawn = bnd_shared_copy(grass);
    BND_SCOPED(Texture_weak) cached = bnd_shared_weak(grass);

    draw(lawn);
    bnd_shared_release(&grass);
    bnd_shared_release(&lawn);
    look_up(cached);

    bnd_shared_release(&bound);
    look_up(cached);
}

BND_UNIQUE_TYPE(File, FILE, fclose);

static File log_open(void) {
    BND_SCOPED(File) log = bnd_unique_adopt(File, tmpfile());
    if (!log.ptr || fputs("started\n", log.ptr) < 0) {
        return (File){0}; // closes it
    }
    return bnd_move(&log);
}

static void unique(void) {
    BND_SCOPED(File) log = log_open();
    if (log.ptr) {
        printf("the log holds %ld bytes\n", ftell(log.ptr));
    }
}

typedef struct Mesh {
    BND_COUNTED;
    int triangles;
} Mesh;

static void mesh_upload(Mesh *mesh) {
    printf("uploading %d triangles\n", mesh->triangles);
}

static void mesh_unload(Mesh *mesh) {
    printf("unloading %d triangles\n", mesh->triangles);
}

BND_COUNTED_TYPE(Mesh, .post_init = mesh_upload, .destroy = mesh_unload);

static void find_mesh(uint64_t id) {
    BND_SCOPED(Mesh) *mesh = bnd_counted_pin(Mesh, id);
    puts(mesh ? "the ID finds its mesh" : "the ID finds nothing");
}

static void counted(void) {
    Mesh *cube = bnd_counted_make(Mesh, .triangles = 12);
    uint64_t id = bnd_counted_id(cube);
    find_mesh(id);
    bnd_counted_release(cube);
    find_mesh(id);
}

int main(void) {
    shared_and_weak();
    unique();
    counted();
}
