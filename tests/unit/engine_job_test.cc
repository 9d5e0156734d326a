#include "apps/function/engine_job.hh"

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
std::vector<std::thread::id> takers_of(EngineJob &engine_job) {
    std::vector<std::thread::id> takers;
    engine_job.run([&] {
        EXPECT_TRUE(paused);
        takers.push_back(std::this_thread::get_id());
        return takers.size() == 3;
    });
    return takers;
}

TEST(EngineJob, ThePollingThreadTakesTheSteps) {
    EngineJob engine_job(in_pause);
    auto takers = std::async(std::launch::async, [&] { return takers_of(engine_job); });
    while (takers.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready)
        engine_job.poll();
    EXPECT_EQ(takers.get(), std::vector(3, std::this_thread::get_id()));
    EXPECT_EQ(engine_job.poll(), EngineJob::idle_msec);
}

TEST(EngineJob, ItEndsThoughNobodyPolls) {
    EngineJob engine_job(in_pause);
    EXPECT_EQ(takers_of(engine_job), std::vector(3, std::this_thread::get_id()));
}

} // namespace
} // namespace weir
