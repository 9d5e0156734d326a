// The steps that read numbers and sizes.
#include <cstdlib>

#include "rules/base64.hh"
#include "rules/matcher.hh"

namespace weir::rules {
namespace {

uint32_t aligned(uint32_t value, uint32_t unit) {
    return value + (unit - value % unit) % unit;
}

bool holds(ByteTest::Relation relation, uint32_t left, uint32_t right) {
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

std::optional<uint32_t> calculate(char operation, uint32_t left, uint32_t right) {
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
        return right >= 32 ? 0 : operation == '<' ? left << right : left >> right;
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

std::optional<Matcher::Reading> Matcher::read(const Field &field, const Step &step,
                                              const View &view, Path &path) {
    const int64_t begin = origin(step, view, path) + value_of(field.offset);
    Reading reading{0, begin + field.size};
    if (field.size == 0)
        return reading;
    if (begin < 0)
        return std::nullopt;
    if (reading.end > size_of(view)) {
        starve(view);
        return std::nullopt;
    }
    reach(view, reading.end, path);

    const Bytes bytes = view.bytes.after(begin).first(field.size);
    if (!field.base) {
        for (size_t i = 0; i < bytes.size; ++i)
            reading.value =
                reading.value << 8 | bytes[field.little_endian ? bytes.size - 1 - i : i];
    } else {
        std::array<char, 16> digits{};
        std::copy(bytes.begin(), bytes.end(), digits.begin());
        char *stop = nullptr;
        const int64_t number = std::strtoll(digits.data(), &stop, *field.base);
        if (stop == digits.data() || number < 0 || number > UINT32_MAX)
            return std::nullopt;
        reading = {static_cast<uint32_t>(number), begin + (stop - digits.data())};
    }
    if (field.mask != 0)
        reading.value = (reading.value & field.mask) >> __builtin_ctz(field.mask);
    return reading;
}

bool Matcher::check(const ByteTest &test, const Step &step, const View &view, Path &path) {
    const std::optional<Reading> reading = read(test.field, step, view, path);
    return reading && holds(test.relation, reading->value, value_of(test.value)) != step.negated;
}

bool Matcher::check(const ByteJump &jump, const Step &step, const View &view, Path &path) {
    const std::optional<Reading> reading = read(jump.field, step, view, path);
    if (!reading)
        return false;
    int64_t target = reading->end;
    if (jump.from == ByteJump::From::beginning) {
        target = -static_cast<int64_t>(view.skipped);
    } else if (jump.from == ByteJump::From::end) {
        _starved |= view.edge != Edge::closed;
        if (view.edge == Edge::cut)
            return false;
        rely_on_end(view, path);
        target = size_of(view);
    }
    target += aligned(reading->value * jump.multiplier, jump.align) + value_of(jump.post_offset);
    if (target < 0)
        return false;
    if (target > size_of(view))
        return starve(view);
    reach(view, target, path);
    move(path, step, target);
    return true;
}

bool Matcher::check(const ByteExtract &extract, const Step &step, const View &view, Path &path) {
    const std::optional<Reading> reading = read(extract.field, step, view, path);
    if (!reading)
        return false;
    const std::optional<uint32_t> result =
        calculate(extract.operation, reading->value, value_of(extract.operand));
    if (!result)
        return false;
    _variables[extract.variable] = aligned(*result, extract.align);
    if (extract.moves_cursor)
        move(path, step, reading->end);
    return true;
}

bool Matcher::check(const IsDataAt &test, const Step &step, const View &view, Path &path) {
    const int64_t position = origin(step, view, path) + value_of(test.offset);
    if (position < size_of(view)) {
        reach(view, position + 1, path);
        return !step.negated;
    }
    if (!step.negated || view.edge == Edge::cut)
        return starve(view);
    rely_on_end(view, path);
    return true;
}

bool Matcher::check(const Length &length, const Step &, const View &view, Path &path) {
    const auto skipped = static_cast<int64_t>(view.skipped);
    const Interval &allowed = length.allowed;
    const int64_t size = skipped + size_of(view);
    if (size < allowed.low)
        return starve(view);
    if (allowed.high == INT64_MAX) {
        reach(view, allowed.low - skipped, path);
        return true;
    }
    reach(view, size_of(view), path);
    rely_on_end(view, path);
    return size <= allowed.high && view.edge != Edge::cut;
}

bool Matcher::check(const Base64Decode &decode, const Step &step, const View &view, Path &path) {
    const int64_t begin = origin(step, view, path) + decode.offset;
    if (begin < 0)
        return false;
    if (begin >= size_of(view))
        return starve(view);

    // It reads one header line, with the lines that continue it.
    const Bytes text = view.bytes.after(begin).first(decode.size ? decode.size : SIZE_MAX);
    _decoded.clear();
    Base64 decoder;
    size_t used = 0;
    for (; used < text.size && text[used] != '='; ++used) {
        if (used != 0 && text[used - 1] == '\n' && text[used] != ' ' && text[used] != '\t')
            break;
        decoder.add(text[used], _decoded);
    }
    _work -= static_cast<int64_t>(2 * used);
    const bool is_whole = used < text.size || used == decode.size;
    _base64 = {{_decoded.data(), _decoded.size()}, 0, 0, is_whole ? Edge::closed : view.edge};
    reach(view, begin, path);
    return true;
}

bool Matcher::check(const Rewind &, const Step &, const View &, Path &path) {
    path.buffer.reset();
    return true;
}

} // namespace weir::rules
