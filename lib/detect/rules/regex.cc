#include "detect/rules/regex.hh"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>

#include "detect/patterns/regex_syntax.hh"
#include "detect/rules/regex_dialect.hh"
#include "detect/rules/syntax.hh"
#include "base/text_file.hh"

namespace weir::detect::rules {
namespace {

constexpr size_t max_stack = 1 << 20;
// In units of work, which are about a nanosecond.
constexpr int64_t call_cost = 200;
constexpr int64_t least_item_cost = 12;
constexpr int64_t bytes_skipped_per_unit = 8;
/// PCRE2's own limit on backtracking. It is used for an expression that is too large to have a
/// callout at each item.
constexpr uint32_t unmetered_match_limit = 10'000;

uint32_t options_of(std::string_view flags) {
    constexpr std::pair<char, uint32_t> meanings[] = {
        {'i', PCRE2_CASELESS}, {'s', PCRE2_DOTALL},         {'m', PCRE2_MULTILINE},
        {'x', PCRE2_EXTENDED}, {'E', PCRE2_DOLLAR_ENDONLY}, {'G', PCRE2_UNGREEDY},
        {'A', PCRE2_ANCHORED}};
    uint32_t options = PCRE2_NEVER_UTF | PCRE2_USE_OFFSET_LIMIT;
    for (const auto &[flag, option] : meanings)
        if (flags.find(flag) != std::string_view::npos)
            options |= option;
    return options;
}

} // namespace

std::string pattern_of(const Content &content) {
    std::string pattern = content.nocase ? "(?i:" : "(?-i:";
    for (const uint8_t byte : content.bytes)
        pattern += fmt::format("\\x{:02x}", byte);
    return pattern + ")";
}

Regex::Regex(std::string_view pattern, std::string_view flags)
    : _pattern(portable_form(pattern)), _flags(flags) {
    compile();
    uint32_t options = 0;
    pcre2_pattern_info(_code.get(), PCRE2_INFO_ALLOPTIONS, &options);
    const bool has_caret = mentions(_pattern, {"^", "\\A", "\\G"});
    // PCRE2 also calls a pattern with a leading `.*` anchored, but such a pattern can match in any
    // window of a stream.
    _anchored = (options & PCRE2_ANCHORED) != 0 && (has_caret || has_flag('A'));
    _depends_on_start = _anchored || has_caret || mentions(_pattern, {"\\b", "\\B", "(?<"});
    _depends_on_end = mentions(_pattern, {"$", "\\z", "\\Z", "\\b", "\\B", "(?!", "(?("});
    _is_regular = !mentions(_pattern, {"\\1", "\\2", "\\3", "\\4", "\\5", "\\6", "\\7", "\\8",
                                       "\\9", "\\g", "\\k", "(?P=", "(?=", "(?!", "(?<=", "(?<!"});
    if (has_flag('x'))
        return;
    _leading_literal = leading_literal_of(_pattern);
    if (is_caseless())
        _leading_literal = lower_case(_leading_literal);
    _can_follow_content = _pattern[0] == '^' && !has_flag('A') && !has_alternatives(_pattern) &&
                          _pattern.compare(1, 2, "\\b") != 0 &&
                          !mentions(_pattern.substr(1), {"^", "\\A", "\\G", "(?<"});
}

void Regex::compile() {
    const std::unique_ptr<pcre2_compile_context, void (*)(pcre2_compile_context *)> context(
        pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
    pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_BAD_ESCAPE_IS_LITERAL);
    int error = 0;
    const auto attempt = [&](const std::string &text, uint32_t options) {
        size_t offset = 0;
        _code.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.c_str()), text.size(),
                                  options_of(_flags) | options, &error, &offset, context.get()));
    };
    // PCRE2's own match limit starts afresh at each position, so callouts count the work instead.
    attempt(_pattern, PCRE2_AUTO_CALLOUT);
    // Callouts make the code four times as large, and PCRE2 has room for 64 KiB.
    _meters_items = _code || error != PCRE2_ERROR_PATTERN_TOO_LARGE;
    if (!_meters_items)
        attempt("(?C)" + _pattern, 0);
    if (!_code) {
        std::array<char, 160> reason{};
        pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR *>(reason.data()),
                                reason.size());
        reject("{}", reason.data());
    }
    pcre2_pattern_info(_code.get(), PCRE2_INFO_CAPTURECOUNT, &_group_count);
    _callout_cost = least_item_cost + _group_count; // PCRE2 copies each group for each callout
    if (!_meters_items)
        _callout_cost += std::count(_pattern.begin(), _pattern.end(), '|');
}

std::vector<std::string> Regex::required_literals() const {
    return has_flag('x') ? std::vector<std::string>() : required_literals_of(_pattern);
}

void Regex::Free::operator()(pcre2_code *code) const {
    pcre2_code_free(code);
}

const pcre2_code *Regex::machine_code(bool partial) const {
    Lazy<Code> &code = _machine_code[partial];
    std::call_once(code.once, [&] {
        code.value.reset(pcre2_code_copy(_code.get()));
        // Where this fails, `pcre2_match` interprets the pattern.
        pcre2_jit_compile(code.value.get(), partial ? PCRE2_JIT_PARTIAL_HARD : PCRE2_JIT_COMPLETE);
    });
    return code.value.get();
}

const Automaton &Regex::automaton(bool from_start) const {
    from_start |= !_depends_on_start;
    Lazy<Automaton> &automaton = _automata[from_start];
    std::call_once(automaton.once, [&] {
        std::string pattern = has_flag('x') ? "(?x)" + _pattern + "\n" : _pattern;
        if (has_flag('A'))
            pattern = "\\A(?:" + pattern + ")";
        if (!from_start)
            pattern = midstream_form(pattern, has_flag('m')).value_or(pattern);
        automaton.value = Automaton::compile(pattern, _flags);
    });
    return automaton.value;
}

const Automaton &Regex::automaton_behind(const Content &content) const {
    std::call_once(_behind_content.once, [&] {
        const char *later_lines = has_flag('m') ? "(?:(?s:.*)\\n)?" : "";
        _behind_content.value =
            Automaton::compile(pattern_of(content) + later_lines + _pattern.substr(1), _flags);
    });
    return _behind_content.value;
}

struct RegexRunner::State {
    pcre2_match_data *match = pcre2_match_data_create(2, nullptr);
    pcre2_match_context *context = pcre2_match_context_create(nullptr);
    pcre2_jit_stack *stack = pcre2_jit_stack_create(32 << 10, max_stack, nullptr);
    int64_t work = 0;
    int64_t callout_cost = 0;
    int64_t attempt = 0;  ///< where the present attempt started
    int64_t position = 0; ///< at the latest callout

    static int meter(pcre2_callout_block *block, void *self) {
        State &state = *static_cast<State *>(self);
        const auto start = static_cast<int64_t>(block->start_match);
        const auto position = static_cast<int64_t>(block->current_position);
        if (start != state.attempt)
            state.attempt = state.position = start;
        state.work -= state.callout_cost + std::max<int64_t>(position - state.position, 0);
        state.position = position;
        return state.work < 0 ? PCRE2_ERROR_CALLOUT : 0;
    }
};

RegexRunner::RegexRunner() : _state(std::make_unique<State>()) {
    if (!_state->match || !_state->context)
        throw std::bad_alloc();
    pcre2_set_callout(_state->context, State::meter, _state.get());
    pcre2_set_heap_limit(_state->context, max_stack >> 10);
    pcre2_jit_stack_assign(_state->context, nullptr, _state->stack);
}

RegexRunner::~RegexRunner() {
    pcre2_jit_stack_free(_state->stack);
    pcre2_match_context_free(_state->context);
    pcre2_match_data_free(_state->match);
}

std::string_view RegexRunner::first_group(std::string_view subject) const {
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(_state->match);
    return ends[2] == PCRE2_UNSET ? "" : subject.substr(ends[2], ends[3] - ends[2]);
}

RegexRunner::Result RegexRunner::run(const Regex &regex, const Subject &subject, int64_t &work) {
    const uint32_t options = (subject.has_start ? 0 : PCRE2_NOTBOL) |
                             (subject.has_end ? 0 : PCRE2_NOTEOL) |
                             (subject.is_partial ? PCRE2_PARTIAL_HARD : 0);
    if ((work -= call_cost) < 0)
        return {Outcome::over_limit};
    _state->work = work;
    _state->callout_cost = regex._callout_cost;
    _state->attempt = -1;
    pcre2_set_offset_limit(_state->context, subject.one_attempt ? subject.from : PCRE2_UNSET);
    pcre2_set_match_limit(_state->context,
                          regex._meters_items ? UINT32_MAX : unmetered_match_limit);
    const int found =
        pcre2_match(regex.machine_code(subject.is_partial), subject.bytes.data, subject.bytes.size,
                    subject.from, options, _state->match, _state->context);
    const size_t end =
        found >= 0 ? pcre2_get_ovector_pointer(_state->match)[1] : subject.bytes.size;
    work = _state->work;
    if (!regex.anchored() && !subject.one_attempt)
        work -= static_cast<int64_t>(end - subject.from) / bytes_skipped_per_unit;
    if (found >= 0)
        return {Outcome::match, end};
    if (found == PCRE2_ERROR_PARTIAL)
        return {Outcome::needs_more, pcre2_get_startchar(_state->match)};
    return {found == PCRE2_ERROR_NOMATCH ? Outcome::no_match : Outcome::over_limit};
}

} // namespace weir::detect::rules
