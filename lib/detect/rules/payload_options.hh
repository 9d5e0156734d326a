// Reads the options of one rule that look at the payload.
#pragma once

#include <string_view>

#include "detect/rules/rule.hh"

namespace weir::detect::rules {

/// The largest offset or length that an option may name, in bytes.
constexpr int64_t max_offset = 65535;

/// The modifier of `content` that selects this buffer, such as `http_uri`; empty if there is none.
std::string_view keyword_of(Buffer buffer);

/// Faults throw `std::invalid_argument`.
class PayloadOptions {
  public:
    explicit PayloadOptions(Rule &rule) : _rule(rule) {}

    /// Returns false if the option is not one of these.
    bool read(std::string_view name, std::string_view value);
    /// Links the steps and chooses the fast pattern, after the last option.
    void finish();

  private:
    using Words = std::vector<std::string_view>;

    Step &add(decltype(Step::test) test, bool relative = false);
    Step &last_content();
    Operand operand(std::string_view text, int64_t low, int64_t high, bool like_c = false) const;
    uint8_t declare(std::string_view name);

    void content(std::string_view value);
    void uricontent(std::string_view value);
    void nocase(std::string_view value);
    void fast_pattern(std::string_view value);
    void position(std::string_view name, std::string_view value);
    void pcre(std::string_view value);
    void isdataat(std::string_view value);
    void dsize(std::string_view value);
    void urilen(std::string_view value);
    void base64_decode(std::string_view value);

    // byte_options.cc
    struct Number;
    Number number(std::string_view size, std::string_view offset, const Words &flags) const;
    void byte_test(std::string_view value);
    void byte_jump(std::string_view value);
    void byte_extract(std::string_view value);
    void byte_math(std::string_view value);
    void rpc(std::string_view value);

    Rule &_rule;
    Buffer _buffer = Buffer::raw; ///< as selected by `file_data`, `pkt_data` or `base64_data`
    std::vector<std::string> _variables;
    bool _anchored = false; ///< the latest content has `offset` or `depth`
};

} // namespace weir::detect::rules
