#include "detect/rules/chains.hh"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/ascii.hh"
#include "detect/rules/fast_pattern.hh"
#include "detect/rules/regex.hh"
#include "detect/rules/syntax.hh"
#include "detect/rules/window.hh"

namespace weir::detect::rules {
namespace {

using Tracking = Chain::Tracking;

/// Steps that span at most this many bytes always fit in one window together, wherever it slides.
constexpr int64_t near_span = Window::overlap / 2;
/// The shortest literal at the start of a `pcre` that is used as a trigger. A shorter one would
/// occur in nearly every window.
constexpr size_t least_regex_trigger = 3;

template <typename Test>
const Test *test_of(const Step &step) {
    return std::get_if<Test>(&step.test);
}

/// A step's operands: `places` decide where it starts to read, and `values` are all the others.
struct Operands {
    std::vector<Operand> places, values;
};

Operands operands_of(const Step &step) {
    if (const Content *content = step.content())
        return {{content->start}, {content->span.value_or(Operand{})}};
    if (const auto *test = test_of<ByteTest>(step))
        return {{test->field.offset}, {test->value, test->field.size}};
    if (const auto *jump = test_of<ByteJump>(step))
        return {{jump->field.offset, jump->post_offset}, {jump->field.size}};
    if (const auto *extract = test_of<ByteExtract>(step))
        return {{extract->field.offset}, {extract->operand, extract->field.size}};
    if (const auto *test = test_of<IsDataAt>(step))
        return {{test->offset}, {}};
    return {};
}

std::vector<uint8_t> variables_of(const Step &step) {
    std::vector<uint8_t> variables;
    const Operands operands = operands_of(step);
    for (const std::vector<Operand> *list : {&operands.places, &operands.values})
        for (const Operand &operand : *list)
            if (operand.variable)
                variables.push_back(*operand.variable);
    return variables;
}

/// Whether the step is a content with neither `depth` nor `within`.
bool is_unbounded(const Step &step) {
    return step.content() && !step.content()->span;
}

/// `file_data` and its like send the cursor to the start. In Snort 2, so does a negated content with
/// no `distance`.
bool rewinds(const Step &step, Dialect dialect) {
    return test_of<Rewind>(step) ||
           (dialect == Dialect::snort2 && step.content() && step.negated && !step.relative);
}

bool sets_cursor(const std::vector<Step> &steps, size_t at, Dialect dialect) {
    const Step &step = steps[at];
    if (const Content *content = step.content())
        return !content->only && !step.negated;
    if (const auto *extract = test_of<ByteExtract>(step))
        return extract->moves_cursor;
    if (!step.regex() || step.negated)
        return test_of<ByteJump>(step);
    // After a `pcre` in an HTTP buffer, Snort 2 does not move the cursor. The exceptions are a
    // relative step, and one that is followed by a `pcre` with the flag `R` in the same buffer.
    const Step *next = at + 1 < steps.size() ? &steps[at + 1] : nullptr;
    return dialect != Dialect::snort2 || step.relative || !step.names_buffer ||
           (next && next->regex() && next->relative && next->buffer == step.buffer);
}

/// Whether the step must try its next occurrence when a later step fails. In Snort 2, only a
/// relative step that comes directly after it causes a retry. A content without `within` never
/// does, even if it is negated.
bool needs_retries(const std::vector<Step> &steps, size_t at) {
    const auto next = std::find_if(steps.begin() + at + 1, steps.end(), [](const Step &step) {
        return !step.content() || !step.content()->only;
    });
    return next != steps.end() && next->relative && !is_unbounded(*next);
}

/// Works out which steps set and read the cursor. Returns, for each step, the index of the first
/// step of its chain.
std::vector<size_t> find_dependencies(std::vector<Step> &steps, Dialect dialect) {
    std::vector<size_t> firsts(steps.size());
    std::iota(firsts.begin(), firsts.end(), 0);
    const auto join = [&](size_t a, size_t b) {
        const size_t kept = std::min(firsts[a], firsts[b]);
        const size_t replaced = std::max(firsts[a], firsts[b]);
        std::replace(firsts.begin(), firsts.end(), replaced, kept);
    };

    const Step *with_cursor = nullptr; // the step in whose buffer the cursor is
    std::optional<size_t> setter;
    size_t decoder = 0;
    std::array<std::optional<size_t>, max_variables> writers{};
    for (size_t at = 0; at < steps.size(); ++at) {
        Step &step = steps[at];
        // In Snort 2, a relative option that cannot name an HTTP buffer itself reads the buffer
        // that the cursor is in.
        if (dialect == Dialect::snort2 && step.relative && !step.content() && !step.names_buffer &&
            with_cursor && with_cursor->names_buffer) {
            step.buffer = with_cursor->buffer;
            step.is_in_request_line = with_cursor->is_in_request_line;
            step.names_buffer = true;
        }
        if (at != 0 && step.value_group != 0 && steps[at - 1].value_group == step.value_group)
            join(at - 1, at);
        if (setter && step.relative && step.buffer == steps[*setter].buffer &&
            step.value_group == steps[*setter].value_group) {
            step.follows_cursor = true;
            join(*setter, at);
            for (size_t between = *setter; between < at; ++between)
                steps[between].cursor_is_read |=
                    between == *setter || steps[between].follows_cursor;
        }
        for (const uint8_t variable : variables_of(step)) {
            const std::optional<size_t> writer = writers[variable];
            if (!writer)
                reject("a variable is used in a buffer that comes before the one that it is read "
                       "from");
            join(*writer, at);
        }
        if (step.buffer == Buffer::base64)
            join(decoder, at);

        if (const auto *extract = test_of<ByteExtract>(step))
            writers[extract->variable] = at;
        if (test_of<Base64Decode>(step))
            decoder = at;
        step.sets_cursor = sets_cursor(steps, at, dialect);
        if (step.sets_cursor || rewinds(step, dialect)) {
            with_cursor = &step;
            setter = step.sets_cursor ? std::optional(at) : std::nullopt;
        }
    }
    return firsts;
}

std::vector<Chain> make_chains(std::vector<Step> &steps, Dialect dialect) {
    const std::vector<size_t> firsts = find_dependencies(steps, dialect);
    std::vector<Chain> chains;
    std::vector<size_t> chain_of(steps.size());
    for (size_t at = 0; at < steps.size(); ++at) {
        // A `file_data` only requires that its buffer exists. If the next step reads the same
        // buffer, it checks that too, so no chain is needed here.
        if (test_of<Rewind>(steps[at]) && firsts[at] == at && at + 1 < steps.size() &&
            steps[at + 1].buffer == steps[at].buffer && steps[at].value_group == 0)
            continue;
        if (firsts[at] == at) {
            chain_of[at] = chains.size();
            chains.emplace_back();
        }
        chains[chain_of[firsts[at]]].steps.push_back(at);
    }
    return chains;
}

uint16_t retry_distance(const Rule &rule, const Chain &chain, size_t index, Dialect dialect) {
    const size_t at = chain.steps[index];
    const Step &step = rule.steps[at];
    // If the rule's flowbit tests fail at one occurrence of the fast pattern, they may hold at a
    // later one.
    if (chain.fast == index && rule.tests_bits())
        return 1;
    if (!step.cursor_is_read || !step.sets_cursor || (!step.content() && !step.regex()))
        return 0;
    if (needs_retries(rule.steps, at))
        return 1;
    const Step &next = rule.steps[chain.steps[index + 1]];
    if (is_unbounded(next) && !next.negated)
        return 0;
    // Snort 2 tries only the first occurrence in each packet. Retry at intervals, so that one early
    // decoy does not hide every later occurrence in the stream.
    return dialect == Dialect::snort2 ? Window::overlap : 1;
}

Assumption decided_by(const Step &step) {
    if (test_of<IsDataAt>(step) && step.follows_cursor)
        return Assumption::end_anchor;
    if (!step.regex() || step.negated)
        return Assumption::complete;
    return step.regex()->depends_on_end() || step.cursor_is_read ? Assumption::end_anchor
                                                                 : Assumption::greedy;
}

/// How many steps from `index` on lie so close together that a window shows them all at once.
size_t near_steps(const Rule &rule, const Chain &chain, size_t index) {
    int64_t span = 0;
    size_t end = index;
    for (; end < chain.steps.size(); ++end) {
        const Step &step = rule.steps[chain.steps[end]];
        const Content *content = step.content();
        if (!content || step.negated || !variables_of(step).empty())
            break;
        if (end != index && (!content->span || !step.follows_cursor ||
                             rule.steps[chain.steps[end - 1]].retry_distance != 1))
            break;
        span += content->span ? std::abs(content->start.constant) + content->span->constant
                              : static_cast<int64_t>(content->bytes.size());
        if (span > near_span)
            break;
    }
    return end - index;
}

Trigger trigger_of(const Rule &rule, const Chain &chain, size_t index) {
    const Step &step = rule.steps[chain.steps[index]];
    if (is_field(step.buffer) || step.buffer == Buffer::base64)
        return {};
    if (const Regex *regex = step.regex()) {
        const std::string &literal = regex->leading_literal();
        if (regex->anchored() || literal.size() < least_regex_trigger)
            return {};
        return {literal.substr(0, max_literal_size), regex->is_caseless()};
    }
    if (!is_unbounded(step))
        return {};
    const Content *longest = step.content();
    for (size_t next = 1, count = near_steps(rule, chain, index); next < count; ++next)
        if (const Content *other = rule.steps[chain.steps[index + next]].content();
            other->bytes.size() > longest->bytes.size())
            longest = other;
    // Use the last bytes of the content, so that the trigger is reported only once the whole
    // content has arrived.
    const size_t size = std::min(longest->bytes.size(), max_literal_size);
    return {longest->bytes.substr(longest->bytes.size() - size), longest->nocase};
}

Tracking tracking_of(const Rule &rule, const Chain &chain) {
    const Step &first = rule.steps[chain.steps.front()];
    const auto outlasts_window = [&](size_t at) {
        const Step &step = rule.steps[at];
        return is_field(step.buffer) || test_of<Length>(step) || test_of<IsDataAt>(step) ||
               test_of<Rewind>(step);
    };
    // A rule with no fast pattern, or with one in the HTTP head, is a candidate from the start of
    // the message and needs no tracking.
    if (!rule.fast || is_field(rule.steps[rule.fast->step].buffer) ||
        std::all_of(chain.steps.begin(), chain.steps.end(), outlasts_window))
        return Tracking::none;
    if (chain.fast && (chain.fast == 0U || *chain.fast < near_steps(rule, chain, 0)))
        return Tracking::none;
    if (!first.trigger.bytes.empty())
        return Tracking::triggered;
    return first.regex() && !first.regex()->anchored() ? Tracking::costly : Tracking::from_start;
}

/// Gives `base64_decode` the longest literal that its output must hold.
void note_decoded_literal(Rule &rule, const Chain &chain) {
    // Seven bytes and the six bits of one more base64 character fit in a 64-bit word.
    constexpr size_t most_bytes = 7;
    Trigger longest;
    const auto consider = [&](const std::string &bytes, bool nocase) {
        if (bytes.size() > longest.bytes.size())
            longest = {bytes, nocase};
    };
    for (size_t index = chain.base64_begin; index < chain.base64_end; ++index) {
        const Step &step = rule.steps[chain.steps[index]];
        if (step.buffer != Buffer::base64 || step.negated)
            continue;
        if (const Content *content = step.content())
            consider(content->bytes, content->nocase);
        else if (const Regex *regex = step.regex())
            for (const std::string &literal : regex->required_literals())
                consider(literal, true);
    }
    auto &decode = std::get<Base64Decode>(rule.steps[chain.steps[chain.base64_begin - 1]].test);
    longest.bytes.erase(0, longest.bytes.size() - std::min(longest.bytes.size(), most_bytes));
    for (const char byte : longest.bytes) {
        const uint8_t mask = longest.nocase && ascii::is_lower(ascii::to_lower(byte)) ? 0xDF : 0xFF;
        decode.literal = decode.literal << 8 | (static_cast<uint8_t>(byte) & mask);
        decode.literal_mask = decode.literal_mask << 8 | mask;
    }
}

/// A chain that is tried on each value of a buffer starts afresh for each, so it cannot also wait for
/// a stream.
std::optional<Buffer> list_of(const Rule &rule, const Chain &chain) {
    const Step *listed = nullptr;
    bool reads_stream = false;
    for (const size_t at : chain.steps) {
        const Step &step = rule.steps[at];
        reads_stream |= !is_field(step.buffer) && step.buffer != Buffer::base64;
        if (listed && step.value_group != 0 && step.value_group != listed->value_group)
            reject("a variable joins two buffers that may each have several values");
        listed = step.value_group != 0 ? &step : listed;
    }
    if (listed && reads_stream)
        reject("a variable joins a stream and a buffer that may have several values");
    return listed ? std::optional(listed->buffer) : std::nullopt;
}

void describe(Rule &rule, Chain &chain, Dialect dialect) {
    chain.list = list_of(rule, chain);
    for (size_t index = 0; index < chain.steps.size(); ++index)
        if (rule.fast && rule.fast->step == chain.steps[index])
            chain.fast = index;

    bool repeats = false;
    for (size_t index = 0; index < chain.steps.size(); ++index) {
        Step &step = rule.steps[chain.steps[index]];
        step.repeats = repeats;
        step.retry_distance = retry_distance(rule, chain, index, dialect);
        step.decided_by = decided_by(step);
        repeats |= step.retry_distance == 1;
        chain.reads_body |= is_body(step.buffer);
        if (test_of<Base64Decode>(step))
            chain.base64_begin = index + 1;
        if (step.buffer == Buffer::base64)
            chain.base64_end = index + 1;
    }
    if (chain.base64_begin != 0)
        note_decoded_literal(rule, chain);
    bool variables_are_read = false;
    for (size_t index = chain.steps.size(); index-- != 0;) {
        Step &step = rule.steps[chain.steps[index]];
        variables_are_read |= !variables_of(step).empty();
        step.variables_are_read = variables_are_read;
        step.trigger = trigger_of(rule, chain, index);
    }
    chain.tracking = tracking_of(rule, chain);
}

bool has_content_with(const Rule &rule, Buffer buffer, std::string_view literal) {
    return std::any_of(rule.steps.begin(), rule.steps.end(), [&](const Step &step) {
        return step.content() && !step.negated && step.buffer == buffer &&
               ascii::contains(step.content()->bytes, literal);
    });
}

/// A costly `pcre` can run out of budget and leave its chain undecided. Each literal that it
/// requires becomes a chain of its own, so the rule still fails for certain on a message that lacks
/// the literal.
void add_required_literals(Rule &rule) {
    for (size_t at = 0, count = rule.steps.size(); at < count; ++at) {
        const Regex *regex = rule.steps[at].regex();
        const Buffer buffer = rule.steps[at].buffer;
        const bool is_in_request_line = rule.steps[at].is_in_request_line;
        if (!regex || rule.steps[at].negated || buffer == Buffer::base64 ||
            rule.steps[at].value_group != 0 || (regex->is_regular() && !rule.blocks()))
            continue;
        for (std::string &literal : regex->required_literals()) {
            literal.resize(std::min(literal.size(), max_literal_size));
            if (literal.size() < least_regex_trigger || rule.steps.size() >= max_steps ||
                has_content_with(rule, buffer, literal))
                continue;
            Chain chain;
            chain.steps.push_back(rule.steps.size());
            rule.steps.push_back({Content{std::move(literal), true, false, {}, {}}, buffer});
            rule.steps.back().is_implied = true;
            rule.steps.back().is_in_request_line = is_in_request_line;
            rule.chains.insert(rule.chains.begin(), std::move(chain));
        }
    }
}

bool is_placed(const Step &step) {
    if (step.buffer > Buffer::file || test_of<Rewind>(step))
        return false;
    if (const Regex *regex = step.regex())
        return regex->depends_on_end() || (!step.follows_cursor && regex->depends_on_start());
    if (step.follows_cursor)
        return test_of<Length>(step) || (step.negated && test_of<IsDataAt>(step));
    const Content *content = step.content();
    return !content || content->span || content->start.constant != 0 || content->start.variable;
}

bool spans_lines(const Step &step) {
    const Content *content = step.content();
    return content && step.buffer == Buffer::raw &&
           content->bytes.find('\n') < content->bytes.size() - 1;
}

int64_t look_behind(const Step &step) {
    int64_t sum = step.content() ? static_cast<int64_t>(step.content()->bytes.size()) : 0;
    for (const Operand &place : operands_of(step).places)
        sum += std::max<int64_t>(-place.constant, 0);
    return sum;
}

} // namespace

void link_steps(Rule &rule, Dialect dialect) {
    rule.chains = make_chains(rule.steps, dialect);
    add_required_literals(rule);
    for (Chain &chain : rule.chains)
        describe(rule, chain, dialect);
    for (const Step &step : rule.steps) {
        rule.position_dependent |= is_placed(step);
        rule.look_behind += look_behind(step);
    }
    rule.spans_lines = rule.monotone && !rule.position_dependent &&
                       std::any_of(rule.steps.begin(), rule.steps.end(), spans_lines);
    rule.look_behind = std::min<int64_t>(rule.look_behind, Window::max_retained);
}

} // namespace weir::detect::rules
