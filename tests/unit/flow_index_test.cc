#include <gtest/gtest.h>

#include <random>
#include <set>

#include "engine/flow/flow_index.hh"

namespace weir {
namespace {

// Few distinct hashes, close together, so that buckets spill and hashes repeat.
TEST(FlowIndex, AgreesWithASetThroughGrowthAndSpills) {
    std::mt19937 random(1);
    FlowIndex index;
    std::set<Slot> model;
    const auto hash_of = [](Slot slot) {
        return (slot % 3 ? slot * 2654435761U : slot % 601 * 8) | FlowIndex::occupied;
    };
    for (int step = 0; step < 200'000; ++step) {
        const Slot slot = random() % 30'000;
        const Slot found =
            index.find(hash_of(slot), [&](Slot candidate) { return candidate == slot; });
        ASSERT_EQ(found, model.count(slot) ? slot : no_slot);
        if (model.erase(slot)) {
            index.erase(hash_of(slot), slot);
        } else {
            index.insert(hash_of(slot), slot);
            model.insert(slot);
        }
    }
}

} // namespace
} // namespace weir
