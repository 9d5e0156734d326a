// The requests and replies of etcd's JSON gateway.
#pragma once

#include "weir/http_head.hh"

namespace weir::proxy::etcd {

/// Weir's keys. A proxy follows all but the buckets, which lie before the others in etcd's order.
constexpr std::string_view buckets_prefix = "/weir/buckets/";
constexpr std::string_view config_prefix = "/weir/config/";
constexpr std::string_view monitors_prefix = "/weir/monitors/";
constexpr std::string_view pools_prefix = "/weir/pools/";
constexpr std::string_view followed_end = "/weir/pools0";

bool is_pool_name(std::string_view name);

/// A lease is named by a decimal number, and an empty name means none.
struct Entry {
    std::string key;
    std::string value;
    std::string lease{};
    bool is_deleted = false; ///< only in a watch
};

/// Reads the keys from `key` up to `end`, or only `key`.
Call range(std::string_view key, std::string_view end = {});
/// Its reply has a line for each change from this revision on.
Call watch(std::string_view key, std::string_view end, int64_t revision);
Call put(const Entry &entry);
/// Puts the entry unless its key exists. Either way the reply has the entry that is in force.
Call create(const Entry &entry);
Call grant(Time time_to_live);
Call keep_alive(std::string_view lease);
Call revoke(std::string_view lease);

/// It has the parts that its kind of request gives.
struct Reply {
    int64_t revision = 0;
    std::vector<Entry> entries;
    /// A lease that is alive.
    std::string lease;
    /// A watch has ended, as it does if its revision has been compacted.
    bool is_cancelled = false;
};

/// Empty if the text is no reply, or reports an error.
std::optional<Reply> parse(std::string_view json);
inline std::optional<Reply> parse(const Answer &answer) {
    return answer.ok() ? parse(answer.body) : std::nullopt;
}

/// The number `load` of the JSON object that a member's key holds, or else 0.
float load_in(std::string_view value);

} // namespace weir::proxy::etcd
