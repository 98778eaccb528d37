// Leaks through the standard library if it has an argument, and is clean otherwise.
#include <ios>
#include <vector>

namespace store {
template <typename Item> struct Shelf {
    std::vector<Item> items;

    void fill(unsigned count) {
        items.resize(count); // the vector
    }
};
Shelf<int> *volatile kept;
} // namespace store

int main(int count, char **) {
    std::ios_base::Init streams;
    std::ios_base::sync_with_stdio(false);
    store::kept = new store::Shelf<int>; // the shelf
    store::kept->fill(250);
    try {
        throw count;
    } catch (int words) {
        if (words == 1) {
            delete store::kept;
        }
    }
}
