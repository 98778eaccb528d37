// Speed: records go into the standard containers, which are copied, thinned out and destroyed.
extern "C" {
#include "speed.h"
#include "worker.h"
}

#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace {

struct record {
    std::string text;
    std::vector<uint32_t> links; // grown one at a time
};

struct store {
    std::unordered_map<uint64_t, std::shared_ptr<record>> by_id;
    std::map<uint64_t, std::string> ordered; // a copy of each record's text
    std::list<uint64_t> by_age;              // ids, oldest first
};

constexpr uint64_t most_links = 8;

void store_add(store &records, worker &self) {
    uint64_t id = random_next(&self.random);
    auto added = std::make_shared<record>();
    added->text.assign(sizes_pick(self.sizes, id), 'x');
    for (uint64_t left = random_scale(id, most_links); left > 0; left--) {
        added->links.push_back(static_cast<uint32_t>(left));
    }
    self.balance += added->text.size();
    records.ordered.emplace(id, added->text);
    records.by_id.emplace(id, std::move(added));
    records.by_age.push_back(id);
}

void store_evict(store &records, worker &self) {
    uint64_t id = records.by_age.front();
    records.by_age.pop_front();
    self.balance -= records.by_id.at(id)->text.size();
    records.by_id.erase(id);
    records.ordered.erase(id);
}

// Fills a store, turns half of it over, and takes a deep copy of what is left.
size_t store_cycle(worker &self) {
    size_t count = self.params->blocks;
    size_t additions = count + count / 2;
    store records;
    for (size_t i = 0; i < additions; i++) {
        if (i >= count) {
            store_evict(records, self);
        }
        store_add(records, self);
    }
    std::vector<record> snapshot;
    for (const auto &entry : records.by_id) {
        snapshot.push_back(*entry.second); // NOLINT(performance-inefficient-vector-operation)
    }
    for (const record &copy : snapshot) {
        self.balance -= copy.text.size();
    }
    return additions;
}

uint64_t containers_work(worker self) {
    for (size_t done = 0; done < self.ops;) {
        done += store_cycle(self);
    }
    return self.balance;
}

} // namespace

void containers_run(const params *params) {
    workers_run(params, containers_work, nullptr);
}
