// The steps that read numbers and sizes.
#include <algorithm>
#include <cstdlib>

#include "base/base64.hh"
#include "detect/rules/dataset.hh"
#include "detect/rules/matcher.hh"

namespace weir::detect::rules {
namespace {

/// The most text that `base64_decode` reads. It gives 65,535 bytes, which fill Snort's buffer.
constexpr size_t max_base64 = 87'380;

/// Whether the text for `base64_decode` ends before the byte `at`. It is one header line, with the
/// lines that continue it.
bool ends_base64(const Base64Decode &decode, Bytes text, size_t at) {
    if (decode.is_strict)
        return Base64::value_of(text[at]) < 0;
    return text[at] == '=' ||
           (at != 0 && text[at - 1] == '\n' && text[at] != ' ' && text[at] != '\t');
}

/// Whether the required literal ends within the last base64 character of `bits`, at any of the
/// three possible byte alignments.
bool ends_with_literal(uint64_t bits, const Base64Decode &decode) {
    const auto stands_at = [&](unsigned shift) {
        return (bits >> shift & decode.literal_mask) == decode.literal;
    };
    return stands_at(0) || stands_at(2) || stands_at(4);
}

/// Decodes the last base64 characters of `text` into 64 bits.
uint64_t last_bits(Bytes text, int64_t &work) {
    uint64_t bits = 0;
    for (size_t at = text.size, count = 0; at != 0 && count < 64; --work)
        if (const int value = Base64::value_of(text[--at]); value >= 0) {
            bits |= static_cast<uint64_t>(value) << count;
            count += 6;
        }
    return bits;
}

/// Snort's numbers have 32 bits.
uint64_t wrapped(uint64_t value, const Field &field) {
    return field.is_wide ? value : static_cast<uint32_t>(value);
}

uint64_t number_of(const Operand &operand, const Field &field, const Path &path) {
    return wrapped(operand.variable ? path.variables[*operand.variable] : operand.constant, field);
}

uint64_t aligned(uint64_t value, uint64_t unit) {
    return value + (unit - value % unit) % unit;
}

bool holds(ByteTest::Relation relation, uint64_t left, uint64_t right) {
    using Relation = ByteTest::Relation;
    switch (relation) {
    case Relation::less:
        return left < right;
    case Relation::at_most:
        return left <= right;
    case Relation::equal:
        return left == right;
    case Relation::at_least:
        return left >= right;
    case Relation::greater:
        return left > right;
    case Relation::shares_bits:
        return (left & right) != 0;
    default:
        return left != right;
    }
}

std::optional<uint64_t> calculate(char operation, uint64_t left, uint64_t right) {
    switch (operation) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    case '/':
        return right == 0 ? std::nullopt : std::optional(left / right);
    default:
        return right >= 64 ? 0 : operation == '<' ? left << right : left >> right;
    }
}

} // namespace

bool Matcher::check(const Step &step, const View &view, Path &path) {
    return std::visit(
        [&](const auto &test) {
            using Test = std::decay_t<decltype(test)>;
            if constexpr (std::is_same_v<Test, Content> || std::is_same_v<Test, Pcre>)
                return false;
            else
                return this->check(test, step, view, path);
        },
        step.test);
}

/// If the number has not arrived, the path is left waiting for it.
std::optional<Matcher::Number> Matcher::read(const Field &field, const Step &step, const View &view,
                                             Path &path) {
    const int64_t offset = value_of(field.offset, path);
    const int64_t begin = origin(step, path) + offset;
    int64_t size = value_of(field.size, path);
    if (field.takes_all_digits)
        size = view.edge == Edge::open
                   ? field.max_size()
                   : std::clamp<int64_t>(view.end() - begin, 1, field.max_size());
    Number number{0, begin + size};
    if (size == 0)
        return number;
    if (size > field.max_size() || begin < view.begin() || leaps_too_far(step, offset))
        return std::nullopt;
    if (number.end > view.end()) {
        wait(view, path, {begin, field.takes_all_digits});
        return std::nullopt;
    }
    reach(step, view, number.end, path);

    const Bytes bytes = view.between(begin, number.end);
    if (!field.base) {
        const bool is_little_endian = field.order == Field::Order::of_dcerpc
                                          ? _request->views.is_little_endian
                                          : field.order == Field::Order::little_endian;
        for (size_t i = 0; i < bytes.size; ++i)
            number.value = number.value << 8 | bytes[is_little_endian ? bytes.size - 1 - i : i];
    } else {
        std::array<char, 24> digits{};
        std::copy(bytes.begin(), bytes.end(), digits.begin());
        char *stop = nullptr;
        const int64_t value = std::strtoll(digits.data(), &stop, *field.base);
        if (stop == digits.data() || value < 0 || (value > UINT32_MAX && !field.is_wide))
            return std::nullopt;
        number = {static_cast<uint64_t>(value), begin + (stop - digits.data())};
    }
    if (field.mask != 0)
        number.value = (number.value & field.mask) >> __builtin_ctzll(field.mask);
    return number;
}

bool Matcher::check(const ByteTest &test, const Step &step, const View &view, Path &path) {
    const std::optional<Number> number = read(test.field, step, view, path);
    return number &&
           holds(test.relation, number->value, number_of(test.value, test.field, path)) !=
               step.negated &&
           go_on(path);
}

bool Matcher::check(const ByteJump &jump, const Step &step, const View &view, Path &path) {
    // While the path waits for the jump's target to arrive, it keeps the target in `from`, because
    // the number itself may leave the window.
    if (!path.started) {
        const std::optional<Number> number = read(jump.field, step, view, path);
        if (!number)
            return false;
        int64_t base = jump.from == ByteJump::From::beginning ? 0 : number->end;
        if (jump.from == ByteJump::From::end) {
            const int64_t size = value_of(jump.field.size, path);
            if (view.edge == Edge::open || view.edge == Edge::cut)
                return wait(view, path, {size == 0 ? INT64_MAX : number->end - size, true});
            rely_on_end(view, path);
            base = view.end();
        }
        if (number->value > UINT32_MAX)
            return false;
        const uint64_t length =
            wrapped(aligned(number->value * jump.multiplier, jump.align), jump.field);
        const int64_t distance = static_cast<int64_t>(length) + value_of(jump.post_offset, path);
        path.from = jump.stops_at_start ? std::max<int64_t>(base + distance, 0) : base + distance;
        path.started = true;
        if (path.from < view.begin() || leaps_too_far(step, distance))
            return false;
    }
    if (path.from > view.end())
        return wait(view, path, {});
    reach(step, view, path.from, path);
    path.cursor = path.from;
    return go_on(path);
}

bool Matcher::check(const ByteExtract &extract, const Step &step, const View &view, Path &path) {
    const std::optional<Number> number = read(extract.field, step, view, path);
    if (!number)
        return false;
    const std::optional<uint64_t> result = calculate(
        extract.operation, number->value, number_of(extract.operand, extract.field, path));
    if (!result)
        return false;
    path.variables[extract.variable] = wrapped(aligned(*result, extract.align), extract.field);
    if (extract.moves_cursor)
        path.cursor = number->end;
    return go_on(path);
}

bool Matcher::check(const IsDataAt &test, const Step &step, const View &view, Path &path) {
    const int64_t distance = value_of(test.offset, path) - test.counts_from_one;
    const int64_t offset = origin(step, path) + distance;
    if (offset < view.end()) {
        reach(step, view, offset + 1, path);
        return !step.negated && go_on(path);
    }
    if (leaps_too_far(step, distance))
        return step.negated && go_on(path);
    if (!step.negated || view.edge == Edge::open || view.edge == Edge::cut)
        return wait(view, path, {INT64_MAX, step.negated});
    rely_on_end(view, path);
    return go_on(path);
}

bool Matcher::check(const Length &length, const Step &step, const View &view, Path &path) {
    const Interval<int64_t> &allowed = length.allowed;
    const int64_t start = origin(step, path);
    const int64_t size = view.end() - start;
    // More bytes change nothing once the size is beyond the range, or in one that has no end.
    if (size > allowed.high || (size >= allowed.low && allowed.high == INT64_MAX)) {
        reach(step, view, start + (size > allowed.high ? allowed.high + 1 : allowed.low), path);
        return allowed.has(size) != step.negated && go_on(path);
    }
    if (allowed.has(size) == step.negated)
        return wait(view, path, {});
    if (view.edge == Edge::cut)
        return false;
    if (view.edge == Edge::open)
        return wait(view, path, {INT64_MAX, true});
    reach(step, view, view.end(), path);
    rely_on_end(view, path);
    return go_on(path);
}

bool Matcher::check(const Lookup &lookup, const Step &step, const View &view, Path &path) {
    if (view.edge != Edge::closed)
        return wait(view, path, {0});
    const std::string_view value = view.bytes.text();
    const std::optional<uint16_t> reputation = lookup.set->find(value);
    reach(step, view, view.end(), path);
    return lookup.set->fits(value) &&
           (reputation && lookup.reputation.accepts(*reputation)) != step.negated && go_on(path);
}

/// The first offset at which the text between `begin` and `end` stops, or completes the literal that
/// its rule needs. Paths that start in the same text share the work, and none reads a byte twice.
int64_t Matcher::skip_base64(const Base64Decode &decode, const View &view, int64_t begin,
                             int64_t end, const Path &path) {
    const Bytes text = view.between(begin, end);
    Memo &memo = _memos[path.index];
    if (begin < memo.clear_from || begin >= memo.clear_to) {
        memo.clear_from = begin;
        memo.clear_to = std::max(begin, path.from);
        memo.recent_bits = last_bits(text.first(memo.clear_to - begin), _budget.work);
    }
    const size_t first = memo.clear_to - begin;
    size_t at = first;
    for (; at < text.size && !ends_base64(decode, text, at); ++at) {
        const int value = Base64::value_of(text[at]);
        if (value < 0)
            continue;
        const uint64_t bits = memo.recent_bits << 6 | value;
        if (ends_with_literal(bits, decode))
            break;
        memo.recent_bits = bits;
    }
    _budget.work -= static_cast<int64_t>(at - first);
    memo.clear_to = begin + static_cast<int64_t>(at);
    return std::min(memo.clear_to, end);
}

bool Matcher::check(const Base64Decode &decode, const Step &step, const View &view, Path &path) {
    const int64_t begin = origin(step, path) + decode.offset;
    if (begin < view.begin())
        return false;
    if (begin >= view.end())
        return wait(view, path, {});

    const size_t most = decode.size != 0 ? std::min<size_t>(decode.size, max_base64) : max_base64;
    const Bytes text = view.between(begin, view.end()).first(most);
    // Decoding again for each path and each segment is costly, so decode only once the text is
    // known to hold the required literal.
    if (decode.literal_mask != 0) {
        const int64_t end = begin + static_cast<int64_t>(text.size);
        path.from = skip_base64(decode, view, begin, end, path);
        if (path.from == end)
            return text.size < most && wait(view, path, {begin});
        if (ends_base64(decode, text, path.from - begin))
            return false;
    }
    _decoded.clear();
    Base64 decoder;
    size_t used = 0;
    for (; used < text.size && !ends_base64(decode, text, used); ++used)
        decoder.add(text[used], _decoded);
    _budget.work -= static_cast<int64_t>(used);
    const bool is_whole = used < text.size || used == most;
    _base64 = {{_decoded.data(), _decoded.size()}, 0, 0, is_whole ? Edge::closed : view.edge};
    for (size_t index = _chain->base64_begin; index < _chain->base64_end; ++index)
        _memos[index] = {};
    _base64_need.reset();

    Path onward = path;
    reach(step, view, begin + static_cast<int64_t>(used), onward);
    if (go_on(onward))
        return true;
    return _base64_need && wait(view, path, {begin, _base64_need->may_hold});
}

bool Matcher::check(const Rewind &, const Step &, const View &, Path &path) {
    return go_on(path);
}

} // namespace weir::detect::rules
