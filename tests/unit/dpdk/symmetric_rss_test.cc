// Symmetric RSS, on a mock card that has the habits of DPDK's drivers.
#include "io/dpdk/symmetric_rss.hh"

#include <gtest/gtest.h>
#include <rte_ethdev.h>
#include <rte_flow.h>

#include <algorithm>
#include <map>
#include <vector>

namespace {

using Key = std::vector<uint8_t>;

constexpr uint64_t ports4 = RTE_ETH_RSS_NONFRAG_IPV4_TCP | RTE_ETH_RSS_NONFRAG_IPV4_UDP;
constexpr uint64_t types_of_most = RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP;
constexpr uint64_t types_of_i40e = types_of_most & ~(RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_IPV6);

struct Hash {
    Key key;
    uint64_t types;
};

struct Card {
    const char *driver;
    uint64_t offered;
    bool applies_at_restart = false;
    bool takes_rules = false;

    Hash stored{};
    Hash in_force{};
    std::vector<uint16_t> queues{0, 1, 2, 3};
    std::map<rte_flow_item_type, uint64_t> rules{}; ///< for IPv4, by transport

    /// The Toeplitz hash of an IPv4 packet, which has no ports if it is a fragment. It is 0 if the
    /// card does not hash the packet's type.
    uint32_t hash(uint32_t from, uint32_t to, std::vector<uint16_t> ports = {}) const {
        const bool is_tcp = !ports.empty();
        const uint64_t own = is_tcp ? RTE_ETH_RSS_NONFRAG_IPV4_TCP : RTE_ETH_RSS_FRAG_IPV4;
        uint64_t types = in_force.types;
        if (!rules.empty()) {
            const auto rule = rules.find(is_tcp ? RTE_FLOW_ITEM_TYPE_TCP : RTE_FLOW_ITEM_TYPE_END);
            types = rule == rules.end() ? 0 : rule->second;
        }
        if ((types & (own | RTE_ETH_RSS_IPV4)) == 0)
            return 0;
        std::vector<uint16_t> words{uint16_t(from >> 16), uint16_t(from), uint16_t(to >> 16),
                                    uint16_t(to)};
        if (types & ports4)
            words.insert(words.end(), ports.begin(), ports.end());
        uint32_t sum = 0;
        for (size_t bit = 0; bit < 16 * words.size(); ++bit) {
            uint64_t window = 0;
            for (size_t byte = 0; byte < 5; ++byte)
                window = window << 8 | in_force.key[bit / 8 + byte];
            if (words[bit / 16] >> (15 - bit % 16) & 1)
                sum ^= window >> (8 - bit % 8);
        }
        return sum;
    }
};

Card *card;

std::string start_and_make_symmetric(Card &chosen) {
    card = &chosen;
    Key key(40);
    std::generate(key.begin(), key.end(), [n = 1]() mutable { return n = n * 37 % 251; });
    card->in_force = card->stored = {key, card->offered};
    return weir::io::make_rss_symmetric(0);
}

constexpr uint32_t client = 0x0a000001, server = 0xc0000207;

void expect_symmetric() {
    EXPECT_EQ(card->hash(client, server, {40000, 80}), card->hash(server, client, {80, 40000}));
    EXPECT_NE(card->hash(client, server, {40000, 80}), card->hash(client + 1, server, {40000, 80}));
}

TEST(SymmetricRss, KeepsBothDirectionsAndFragmentsTogether) {
    for (Card each : {Card{"net_ixgbe", types_of_most}, Card{"mlx5_pci", types_of_most, true},
                      Card{"net_i40e", types_of_i40e, false, true}}) {
        SCOPED_TRACE(each.driver);
        EXPECT_EQ(start_and_make_symmetric(each), "");
        expect_symmetric();
        EXPECT_EQ(each.hash(client, server, {40000, 80}), each.hash(server, client));
        EXPECT_EQ(each.queues, (std::vector<uint16_t>{0, 1, 2, 3}));
    }
}

TEST(SymmetricRss, ACardThatMustHashPortsIsSymmetricAndReported) {
    Card plain{"net_other", types_of_i40e};
    EXPECT_EQ(start_and_make_symmetric(plain),
              "its driver hashes ports too, which fragments do not have");
    expect_symmetric();
}

TEST(SymmetricRss, ACardWithoutRssIsReported) {
    Card none{"net_pcap", 0};
    EXPECT_EQ(start_and_make_symmetric(none), "its driver cannot hash IP addresses");
}

} // namespace

// These stand in for DPDK's own functions.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

int rte_eth_dev_info_get(uint16_t, rte_eth_dev_info *info) {
    info->driver_name = card->driver;
    info->flow_type_rss_offloads = card->offered;
    info->reta_size = card->queues.size();
    return 0;
}

int rte_eth_dev_rss_hash_update(uint16_t, rte_eth_rss_conf *settings) {
    if (settings->rss_hf & ~card->offered)
        return -EINVAL;
    card->stored = {{settings->rss_key, settings->rss_key + settings->rss_key_len},
                    settings->rss_hf};
    if (!card->applies_at_restart)
        card->in_force = card->stored;
    return 0;
}

int rte_eth_dev_rss_hash_conf_get(uint16_t, rte_eth_rss_conf *settings) {
    std::copy(card->stored.key.begin(), card->stored.key.end(), settings->rss_key);
    settings->rss_hf = card->stored.types;
    return 0;
}

int rte_eth_dev_rss_reta_query(uint16_t, rte_eth_rss_reta_entry64 *table, uint16_t size) {
    std::copy_n(card->queues.begin(), size, table->reta);
    return 0;
}

int rte_eth_dev_rss_reta_update(uint16_t, rte_eth_rss_reta_entry64 *table, uint16_t size) {
    card->queues.assign(table->reta, table->reta + size);
    card->in_force = card->stored;
    return 0;
}

int rte_flow_validate(uint16_t, const rte_flow_attr *, const rte_flow_item[],
                      const rte_flow_action[], rte_flow_error *) {
    return card->takes_rules ? 0 : -ENOTSUP;
}

rte_flow *rte_flow_create(uint16_t, const rte_flow_attr *, const rte_flow_item pattern[],
                          const rte_flow_action actions[], rte_flow_error *) {
    if (pattern[1].type == RTE_FLOW_ITEM_TYPE_IPV4)
        card->rules[pattern[2].type] =
            static_cast<const rte_flow_action_rss *>(actions->conf)->types;
    return reinterpret_cast<rte_flow *>(card);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
