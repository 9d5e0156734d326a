// A rule while its options are being read. Faults throw `std::invalid_argument`.
#pragma once

#include <filesystem>
#include <map>

#include "detect/rules/definitions.hh"
#include "detect/rules/keywords/protocol_keywords.hh"

namespace weir::detect::rules {

/// What the rules of one set share while they are read.
struct ReadingContext {
    RuleSet &set;
    Definitions &definitions;
    const RuleSet *earlier = nullptr; ///< the set that this one replaces
    /// Where the files that a rule names lie. Without it, rules may name none.
    std::optional<std::filesystem::path> folder{};
    /// The files that the first rule to name each dataset gives it, even if that rule is refused.
    std::map<std::string, std::string> dataset_files{};
};

/// A buffer as an option names it.
struct BufferChoice {
    Buffer stream = Buffer::raw;        ///< unless it is a field
    std::optional<NamedBuffer> named{}; ///< a field, or a body with its transforms
};

/// What a rule needs of the application layer, from which its routes follow.
struct ParserNeeds {
    /// By protocol: the events at which every keyword so far can be read.
    std::array<EventNumbers, max_protocols> events{};
    std::string_view first_keyword; ///< empty if no keyword reads a protocol
    bool request_body = false;
    bool file = false;
    bool file_facts = false; ///< a file's name, size or hash, and not only its bytes
};

class RuleDraft {
  public:
    RuleDraft(Rule &made, ReadingContext &shared)
        : rule(made), context(shared), dialect(shared.set.dialect) {}

    bool is_suricata() const { return dialect == Dialect::suricata; }
    /// The largest offset or length that a content may name, in bytes.
    int64_t max_offset() const { return is_suricata() ? 1 << 20 : UINT16_MAX; }

    // Buffers

    /// A protocol's buffer. The rule then needs that protocol.
    BufferChoice field_named(std::string_view keyword);
    void require(const ProtocolUses &uses);
    /// The options that follow read this buffer.
    void select(BufferChoice choice);
    /// The same, and in Snort the cursor goes to its start. Suricata keeps one for each buffer.
    void select_and_rewind(BufferChoice choice);
    void transform(Transform transform);
    /// Makes an option read another buffer than the selected one.
    void name_buffer(Step &step, const BufferChoice &choice);

    // Steps

    using Test = decltype(Step::test);
    Step &add(Test test, bool relative = false);
    /// Adds a step that reads another buffer than the selected one.
    Step &add_in(const BufferChoice &choice, Test test);
    Step &last_content();
    size_t place_of(const Step &step) const { return &step - rule.steps.data(); }
    Operand operand(std::string_view text, int64_t low, int64_t high, bool like_c = false) const;
    uint8_t declare(std::string_view name);

    /// Call it after the last option.
    void finish();

    Rule &rule;
    ReadingContext &context;
    const Dialect dialect;
    ParserNeeds needs;
    std::optional<uint32_t> priority;
    std::string unmet_requirement; ///< why `requires` leaves the rule out
    std::vector<size_t> endings;   ///< the contents that have `endswith`
    bool is_anchored = false;      ///< the latest content has `offset` or `depth`
    bool only_stream = false;
    bool reads_raw_data = false;    ///< it has Snort 3's `raw_data`
    bool reads_raw_body = false;    ///< it has Snort 3's `http_raw_body`
    bool tests_application = false; ///< it has `app-layer-protocol`
    bool negates_hosts = false;     ///< its header has a `!` before an address

  private:
    void place(Step &step, const BufferChoice &choice);
    void check_selection_is_used() const;

    BufferChoice _selected;
    bool _is_selection_used = true;
    uint16_t _selections = 1;
    std::vector<std::string> _variables;
};

} // namespace weir::detect::rules
