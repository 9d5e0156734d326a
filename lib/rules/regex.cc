#include "rules/regex.hh"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <cstdlib>

#include "rules/syntax.hh"

namespace weir::rules {
namespace {

constexpr size_t max_stack = 1 << 20;
// In units of work, which are about a nanosecond.
constexpr int64_t least_item_cost = 12;
constexpr int64_t bytes_skipped_per_unit = 8;

uint32_t options_of(std::string_view flags) {
    constexpr std::pair<char, uint32_t> meanings[] = {
        {'i', PCRE2_CASELESS}, {'s', PCRE2_DOTALL},         {'m', PCRE2_MULTILINE},
        {'x', PCRE2_EXTENDED}, {'E', PCRE2_DOLLAR_ENDONLY}, {'G', PCRE2_UNGREEDY},
        {'A', PCRE2_ANCHORED}};
    // PCRE2's own match limit starts afresh at each position, so callouts count the work instead.
    uint32_t options = PCRE2_AUTO_CALLOUT | PCRE2_NEVER_UTF;
    for (const auto &[flag, option] : meanings)
        if (flags.find(flag) != std::string_view::npos)
            options |= option;
    return options;
}

/// Snort's PCRE takes the hyphen of `[\w-.]` as itself, where PCRE2 finds a bad range.
std::string with_plain_hyphens(std::string_view pattern) {
    const auto is_class_escape = [&](size_t at) {
        return at + 1 < pattern.size() && pattern[at] == '\\' &&
               std::string_view("dDsSwW").find(pattern[at + 1]) != std::string_view::npos;
    };
    std::string result;
    bool after_class = false;
    for (size_t at = 0; at < pattern.size(); ++at) {
        if (pattern[at] == '-' && (after_class || is_class_escape(at + 1)))
            result += '\\';
        after_class = is_class_escape(at);
        result += pattern[at];
        if (pattern[at] == '\\' && at + 1 < pattern.size())
            result += pattern[++at];
    }
    return result;
}

} // namespace

Regex::Regex(std::string_view pattern, std::string_view flags) {
    const std::unique_ptr<pcre2_compile_context, void (*)(pcre2_compile_context *)> context(
        pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
    pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_BAD_ESCAPE_IS_LITERAL);
    const std::string text = with_plain_hyphens(pattern);
    int error = 0;
    size_t offset = 0;
    _code.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.c_str()), text.size(),
                              options_of(flags), &error, &offset, context.get()));
    if (!_code) {
        std::array<char, 160> reason{};
        pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR *>(reason.data()),
                                reason.size());
        reject("{}", reason.data());
    }
    uint32_t options = 0;
    pcre2_pattern_info(_code.get(), PCRE2_INFO_ALLOPTIONS, &options);
    // PCRE2 counts a leading `.*` too, but that can match in any window of a stream.
    _anchored = (options & PCRE2_ANCHORED) != 0 && pattern.substr(0, 2) != ".*";
    uint32_t groups = 0;
    pcre2_pattern_info(_code.get(), PCRE2_INFO_CAPTURECOUNT, &groups);
    _item_cost = least_item_cost + groups; // PCRE2 copies each group for each callout
}

void Regex::Free::operator()(pcre2_code *code) const {
    pcre2_code_free(code);
}

const pcre2_code *Regex::machine_code(bool partial) const {
    Code &code = _compiled[partial];
    std::call_once(_once[partial], [&] {
        code.reset(pcre2_code_copy(_code.get()));
        // Where this fails, `pcre2_match` interprets the pattern.
        pcre2_jit_compile(code.get(), partial ? PCRE2_JIT_PARTIAL_HARD : PCRE2_JIT_COMPLETE);
    });
    return code.get();
}

struct RegexRunner::State {
    pcre2_match_data *match = pcre2_match_data_create(1, nullptr);
    pcre2_match_context *context = pcre2_match_context_create(nullptr);
    pcre2_jit_stack *stack = pcre2_jit_stack_create(32 << 10, max_stack, nullptr);
    int64_t work = 0;
    int64_t item_cost = 0;
    int64_t attempt = 0;  ///< where the present attempt started
    int64_t position = 0; ///< at the latest callout

    static int meter(pcre2_callout_block *block, void *self) {
        State &state = *static_cast<State *>(self);
        const auto start = static_cast<int64_t>(block->start_match);
        const auto position = static_cast<int64_t>(block->current_position);
        if (start != state.attempt)
            state.attempt = state.position = start;
        state.work -= state.item_cost + std::max<int64_t>(position - state.position, 0);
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

RegexRunner::Result RegexRunner::run(const Regex &regex, const Subject &subject, bool partial,
                                     int64_t &work) {
    const uint32_t options = (subject.has_start ? 0 : PCRE2_NOTBOL) |
                             (subject.has_end ? 0 : PCRE2_NOTEOL) |
                             (partial ? PCRE2_PARTIAL_HARD : 0);
    if ((work -= call_cost) < 0)
        return {Outcome::over_limit};
    _state->work = work;
    _state->item_cost = regex._item_cost;
    _state->attempt = -1;
    const int found =
        pcre2_match(regex.machine_code(partial), subject.bytes.data, subject.bytes.size,
                    subject.from, options, _state->match, _state->context);
    const size_t end =
        found >= 0 ? pcre2_get_ovector_pointer(_state->match)[1] : subject.bytes.size;
    work = _state->work - static_cast<int64_t>(end - subject.from) / bytes_skipped_per_unit;
    if (found >= 0)
        return {Outcome::match, end};
    if (found == PCRE2_ERROR_NOMATCH || found == PCRE2_ERROR_PARTIAL)
        return {found == PCRE2_ERROR_NOMATCH ? Outcome::no_match : Outcome::needs_more};
    work = std::min<int64_t>(work, -1); // the stack may have run out first
    return {Outcome::over_limit};
}

} // namespace weir::rules
