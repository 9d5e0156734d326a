#include "dpdk/symmetric_rss.hh"

#include <rte_ethdev.h>

#include <cstring>
#include <vector>

// So that the runner, which has no ports, does not load DPDK's drivers.
#pragma weak rte_eth_dev_info_get
#pragma weak rte_eth_dev_rss_hash_conf_get
#pragma weak rte_eth_dev_rss_hash_update

namespace weir {

std::string make_rss_symmetric(uint16_t port) {
    rte_eth_dev_info device{};
    if (const int status = rte_eth_dev_info_get(port, &device); status != 0)
        return std::strerror(-status);
    const uint64_t fields = RTE_ETH_RSS_IP & device.flow_type_rss_offloads;
    if (fields == 0)
        return "its driver cannot hash IP addresses";

    // A Toeplitz key that repeats every 16 bits treats all 16-bit words alike.
    constexpr size_t usual_size = 40;
    std::vector<uint8_t> key(device.hash_key_size != 0 ? device.hash_key_size : usual_size);
    for (size_t i = 0; i < key.size(); ++i)
        key[i] = i % 2 == 0 ? 0x6d : 0x5a;
    rte_eth_rss_conf settings{};
    settings.rss_key = key.data();
    settings.rss_key_len = key.size();
    settings.rss_hf = fields;
    if (const int status = rte_eth_dev_rss_hash_update(port, &settings); status != 0)
        return std::strerror(-status);

    std::vector<uint8_t> in_force(key.size());
    settings.rss_key = in_force.data();
    if (const int status = rte_eth_dev_rss_hash_conf_get(port, &settings); status != 0)
        return std::strerror(-status);
    if (in_force != key || (settings.rss_hf & (RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)) != 0)
        return "its driver kept another key, or still hashes ports";
    return {};
}

} // namespace weir
