#include "apps/function/errand.hh"

#include <gtest/gtest.h>

#include <future>
#include <thread>
#include <vector>

namespace weir {
namespace {

using namespace apps;

thread_local bool paused = false;

void in_pause(const std::function<void()> &job) {
    paused = true;
    job();
    paused = false;
}

/// Runs three steps from the calling thread, and returns the threads that took them.
std::vector<std::thread::id> takers_of(Errand &errand) {
    std::vector<std::thread::id> takers;
    errand.run([&] {
        EXPECT_TRUE(paused);
        takers.push_back(std::this_thread::get_id());
        return takers.size() == 3;
    });
    return takers;
}

TEST(Errand, ThePollingThreadTakesTheSteps) {
    Errand errand(in_pause);
    auto takers = std::async(std::launch::async, [&] { return takers_of(errand); });
    while (takers.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready)
        errand.poll();
    EXPECT_EQ(takers.get(), std::vector(3, std::this_thread::get_id()));
    EXPECT_EQ(errand.poll(), Errand::idle_msec);
}

TEST(Errand, ItEndsThoughNobodyPolls) {
    Errand errand(in_pause);
    EXPECT_EQ(takers_of(errand), std::vector(3, std::this_thread::get_id()));
}

} // namespace
} // namespace weir
