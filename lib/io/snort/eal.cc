#include "io/snort/eal.hh"

#include <pthread.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "base/process/threads.hh"

namespace weir::io::snort {

void ensure_eal() {
    if (rte_lcore_count() > 0)
        return;

    // One lcore starts no worker. The memory is address space until it is touched.
    std::vector<std::string> words = {"weir",
                                      "--no-huge",
                                      "--no-pci",
                                      "--no-shconf",
                                      "-m512",
                                      "--no-telemetry",
                                      "--iova-mode=va",
                                      "--log-level=error",
                                      "--lcores=0@" + std::to_string(sched_getcpu())};
    std::vector<char *> arguments;
    arguments.reserve(words.size());
    for (std::string &word : words)
        arguments.push_back(word.data());

    cpu_set_t cores;
    pthread_getaffinity_np(pthread_self(), sizeof cores, &cores);
    const SignalShield shield; // for the EAL's own thread
    const int result = rte_eal_init(static_cast<int>(arguments.size()), arguments.data());
    pthread_setaffinity_np(pthread_self(), sizeof cores, &cores);
    if (result < 0)
        throw std::runtime_error(std::string("cannot start DPDK: ") + rte_strerror(rte_errno));
}

} // namespace weir::io::snort
