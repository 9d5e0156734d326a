// How a protocol offers its transactions to rules: as buffers to search, and as tests to pass.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "weir/namespaces.hh"

namespace weir::engine {

struct Transaction;

/// A rule language. The same text may mean different things in each.
enum class Dialect : uint8_t { snort2, snort3, suricata };
constexpr Dialect all_dialects[] = {Dialect::snort2, Dialect::snort3, Dialect::suricata};
/// As in a sentence, such as `Snort 2`.
std::string_view title_of(Dialect dialect);

/// A set of the values of an enumeration that has at most 32.
template <typename Member>
class SmallSet {
  public:
    constexpr SmallSet() = default;
    constexpr SmallSet(std::initializer_list<Member> members) {
        for (const Member member : members)
            add(member);
    }
    static constexpr SmallSet all() { return of_bits(UINT32_MAX); }

    constexpr bool empty() const { return _bits == 0; }
    constexpr bool has(Member member) const { return (_bits & bit_of(member)) != 0; }
    constexpr void add(Member member) { _bits |= bit_of(member); }
    constexpr SmallSet operator&(SmallSet other) const { return of_bits(_bits & other._bits); }
    constexpr SmallSet operator|(SmallSet other) const { return of_bits(_bits | other._bits); }

  private:
    static constexpr uint32_t bit_of(Member member) { return 1U << static_cast<unsigned>(member); }
    static constexpr SmallSet of_bits(uint32_t bits) {
        SmallSet set;
        set._bits = bits;
        return set;
    }

    uint32_t _bits = 0;
};

using Dialects = SmallSet<Dialect>;
/// Events of one protocol, by their places in `Schema::events`.
using EventNumbers = SmallSet<uint32_t>;

/// An option of rules that reads a protocol. Several protocols may have the same keyword, as TLS
/// and QUIC have `ja3.hash`.
struct RuleKeyword {
    /// The first is its name, and the others are older spellings.
    std::vector<std::string_view> names;
    /// The events whose transactions have its final value. For each sender, a rule is evaluated at
    /// the first event that all of its keywords share. See `EventSpec::sender`.
    EventNumbers events = EventNumbers::all();
    Dialects dialects = {Dialect::suricata};

    bool is(std::string_view name, Dialect dialect) const;
};

using TransactionTest = std::function<bool(const Transaction &)>;

/// A keyword with an argument, such as `dns.opcode:4`, that a transaction passes or fails.
struct TestSpec {
    RuleKeyword keyword;
    std::string_view meaning; ///< a sentence for the reference
    std::string_view example; ///< an argument for the reference
    /// Throws `std::invalid_argument`, with the reason, if it cannot honour the argument.
    std::function<TransactionTest(std::string_view argument, Dialect)> parse;
};

/// A comparison in Suricata's syntax: `5`, `!5`, `!=5`, `<5`, `<=5`, `>5`, `>=5`, or `5-9` and
/// `5<>9`, which leave out both ends. Numbers are decimal, or hexadecimal after `0x`.
struct Comparison {
    uint64_t low = 0;
    uint64_t high = UINT64_MAX;
    bool is_negated = false;

    /// Throws `std::invalid_argument`.
    static Comparison parse(std::string_view text, uint64_t highest = UINT64_MAX);
    bool accepts(uint64_t value) const { return (low <= value && value <= high) != is_negated; }
};

/// A keyword that compares a number. `get` is a function of a `const T &`, or a pointer to a member.
/// It gives an integer, or a `std::optional` of one, without which the test fails.
template <typename T, typename Get>
TestSpec number_test(RuleKeyword keyword, std::string_view meaning, std::string_view example,
                     Get get) {
    return {std::move(keyword), meaning, example, [get](std::string_view argument, Dialect) {
                return [get, wanted = Comparison::parse(argument)](const Transaction &transaction) {
                    const std::optional<uint64_t> value =
                        std::invoke(get, static_cast<const T &>(transaction));
                    return value && wanted.accepts(*value);
                };
            }};
}

} // namespace weir::engine
