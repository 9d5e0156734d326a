// libFuzzer's entry points.
#include "support.hh"

#include <csignal>
#include <fstream>

extern "C" int LLVMFuzzerInitialize(int *argc, char ***argv) {
    testing::InitGoogleTest(argc, *argv);
    GTEST_FLAG_SET(throw_on_failure, true);
    // libFuzzer's own limit is on the wall clock. At SIGUSR1 it prints its totals and stops.
    signal(SIGXCPU, [](int) { raise(SIGUSR1); });

    if (const char *corpus = getenv("WEIR_FUZZ_CORPUS")) {
        unsigned number = 0;
        for (const std::string &seed : weir::fuzz::seeds())
            std::ofstream(corpus + ("/seed-" + std::to_string(++number)), std::ios::binary) << seed;
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    weir::fuzz::run({reinterpret_cast<const char *>(data), size});
    return 0;
}
