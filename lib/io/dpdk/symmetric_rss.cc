#include "io/dpdk/symmetric_rss.hh"

#include <rte_ethdev.h>
#include <rte_flow.h>

#include <cstring>
#include <string_view>
#include <vector>

// DPDK's functions are weak symbols, so that the runner, which has no ports, does not load DPDK's
// drivers.
#pragma weak rte_eth_dev_info_get
#pragma weak rte_eth_dev_rss_hash_conf_get
#pragma weak rte_eth_dev_rss_hash_update
#pragma weak rte_eth_dev_rss_reta_query
#pragma weak rte_eth_dev_rss_reta_update
#pragma weak rte_flow_create
#pragma weak rte_flow_validate

namespace weir::io {
namespace {

constexpr uint64_t transport_types = RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_SCTP;

/// A Toeplitz key that repeats every 16 bits treats all 16-bit words alike.
std::vector<uint8_t> symmetric_key(const rte_eth_dev_info &device) {
    constexpr size_t usual_size = 40;
    std::vector<uint8_t> key(device.hash_key_size != 0 ? device.hash_key_size : usual_size);
    for (size_t i = 0; i < key.size(); ++i)
        key[i] = i % 2 == 0 ? 0x6d : 0x5a;
    return key;
}

/// Sets the key and the types of packet to hash, and reads them back.
std::string set_hash(uint16_t port, std::vector<uint8_t> key, uint64_t types) {
    rte_eth_rss_conf settings{};
    settings.rss_key = key.data();
    settings.rss_key_len = key.size();
    settings.rss_hf = types;
    if (const int status = rte_eth_dev_rss_hash_update(port, &settings); status != 0)
        return std::strerror(-status);

    std::vector<uint8_t> in_force(key.size());
    settings.rss_key = in_force.data();
    if (const int status = rte_eth_dev_rss_hash_conf_get(port, &settings); status != 0)
        return std::strerror(-status);
    if (in_force != key || ((settings.rss_hf ^ types) & transport_types) != 0)
        return "its driver kept another key, or hashes other fields";
    return {};
}

/// mlx5 only stores a new key, and reports it as if it were in force. It programs the card when it
/// restarts its traffic, which it does whenever the redirection table is written.
std::string rewrite_redirection_table(uint16_t port, uint16_t size) {
    const size_t groups = (size + RTE_ETH_RETA_GROUP_SIZE - 1) / RTE_ETH_RETA_GROUP_SIZE;
    std::vector<rte_eth_rss_reta_entry64> table(groups, {UINT64_MAX, {}});
    int status = rte_eth_dev_rss_reta_query(port, table.data(), size);
    if (status == 0)
        status = rte_eth_dev_rss_reta_update(port, table.data(), size);
    return status == 0 ? "" : std::strerror(-status);
}

/// Checks or adds a flow rule by which one transport's packets are hashed by their addresses. With
/// `RTE_FLOW_ITEM_TYPE_END` as the transport, the rule is for fragments and all other protocols.
bool address_rule(uint16_t port, bool add, bool is_ipv6, rte_flow_item_type transport) {
    rte_flow_attr attributes{};
    attributes.ingress = 1;
    rte_flow_item pattern[4]{};
    pattern[0].type = RTE_FLOW_ITEM_TYPE_ETH;
    pattern[1].type = is_ipv6 ? RTE_FLOW_ITEM_TYPE_IPV6 : RTE_FLOW_ITEM_TYPE_IPV4;
    pattern[2].type = transport;
    pattern[3].type = RTE_FLOW_ITEM_TYPE_END;
    rte_flow_action_rss hash{};
    hash.types = is_ipv6 ? RTE_ETH_RSS_IPV6 : RTE_ETH_RSS_IPV4;
    const rte_flow_action actions[] = {{RTE_FLOW_ACTION_TYPE_RSS, &hash},
                                       {RTE_FLOW_ACTION_TYPE_END, nullptr}};
    rte_flow_error error{};
    return add ? rte_flow_create(port, &attributes, pattern, actions, &error) != nullptr
               : rte_flow_validate(port, &attributes, pattern, actions, &error) == 0;
}

/// Adds flow rules that hash by addresses only. On i40e, the first such rule turns off hashing for
/// every other type of packet, so all rules are validated before any is added.
std::string leave_ports_out(uint16_t port) {
    for (const bool add : {false, true})
        for (const bool is_ipv6 : {false, true})
            for (const rte_flow_item_type transport :
                 {RTE_FLOW_ITEM_TYPE_TCP, RTE_FLOW_ITEM_TYPE_UDP, RTE_FLOW_ITEM_TYPE_SCTP,
                  RTE_FLOW_ITEM_TYPE_END})
                if (!address_rule(port, add, is_ipv6, transport))
                    return "its driver hashes ports too, which fragments do not have";
    return {};
}

} // namespace

std::string make_rss_symmetric(uint16_t port) {
    rte_eth_dev_info device{};
    if (const int status = rte_eth_dev_info_get(port, &device); status != 0)
        return std::strerror(-status);
    const uint64_t offered = device.flow_type_rss_offloads;
    if ((offered & RTE_ETH_RSS_IP) == 0)
        return "its driver cannot hash IP addresses";

    // A card with no type for all of IPv4, such as i40e, does not hash TCP unless TCP is named.
    const bool needs_transports = (offered & RTE_ETH_RSS_IPV4) == 0;
    const uint64_t types = offered & (RTE_ETH_RSS_IP | (needs_transports ? transport_types : 0));
    if (std::string reason = set_hash(port, symmetric_key(device), types); !reason.empty())
        return reason;
    if (needs_transports)
        return leave_ports_out(port);
    const std::string_view driver = device.driver_name ? device.driver_name : "";
    return driver.find("mlx5") != std::string_view::npos
               ? rewrite_redirection_table(port, device.reta_size)
               : "";
}

} // namespace weir::io
