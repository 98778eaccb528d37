// An everyday C++ program: containers, threads, and exceptions that pass between them.
#include <cstdio>
#include <exception>
#include <map>
#include <pthread.h>
#include <stdexcept>
#include <string>

using dictionary = std::map<int, std::string>;

// Each frame owns memory that unwinding has to free.
static void descend(dictionary &words, int key, int depth) {
    std::string word(static_cast<std::size_t>(key * depth % 3000), 'w');
    words[key] += std::to_string(depth);
    if (depth == 0) {
        throw std::runtime_error(words[key] + " is the path to the bottom");
    }
    descend(words, key, depth - 1);
    words[key] = word;
}

struct job {
    dictionary words;
    std::exception_ptr last_error;
    pthread_t thread;
};

static void *work(void *argument) {
    auto *own = static_cast<job *>(argument);
    for (int key = 0; key < 2000; key++) {
        try {
            descend(own->words, key, key % 9);
        } catch (const std::runtime_error &error) {
            own->words[key] = std::string(1000, '.') + error.what();
            own->last_error = std::current_exception();
        }
    }
    return nullptr;
}

int main() {
    job jobs[4];
    for (job &each : jobs) {
        pthread_create(&each.thread, nullptr, work, &each);
    }
    for (job &each : jobs) {
        pthread_join(each.thread, nullptr);
        std::size_t hash = 0;
        for (const auto &entry : each.words) {
            hash = hash * 31 + std::hash<std::string>()(entry.second);
        }
        try {
            std::rethrow_exception(each.last_error);
        } catch (const std::exception &error) {
            std::printf("%zu words, hash %zx: %s\n", each.words.size(), hash, error.what());
        }
    }
    return 0;
}
