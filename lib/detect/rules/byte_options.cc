// The options that read numbers from the payload.
#include <map>

#include "detect/rules/payload_options.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

/// Splits off the arguments that have fixed places, and leaves the flags in `words`.
template <size_t Count>
std::array<std::string_view, Count> take_arguments(std::vector<std::string_view> &words) {
    if (words.size() < Count)
        reject("needs at least {} arguments", Count);
    std::array<std::string_view, Count> arguments;
    std::copy_n(words.begin(), Count, arguments.begin());
    words.erase(words.begin(), words.begin() + Count);
    return arguments;
}

} // namespace

/// The parsed arguments of a `byte_*` option: the field that it reads, and its remaining flags.
struct PayloadOptions::Number {
    Field field;
    bool relative = false;
    std::map<std::string, std::string_view> flags;

    std::optional<std::string_view> take(const std::string &name) {
        const auto node = flags.extract(name);
        return node ? std::optional(node.mapped()) : std::nullopt;
    }
    std::string_view need(const std::string &name) {
        if (const std::optional<std::string_view> value = take(name))
            return *value;
        reject("lacks '{}'", name);
    }
    void finish() const {
        if (!flags.empty())
            reject("{} is not supported", quote(flags.begin()->first));
    }
};

/// If `size` is empty, the size and the offset are taken from the flags `bytes` and `offset`, as
/// `byte_math` writes them.
PayloadOptions::Number PayloadOptions::number(std::string_view size, std::string_view offset,
                                              const Words &flags) const {
    Number number;
    for (std::string_view flag : flags) {
        const std::string name = lower_case(take_word(flag));
        number.flags[name] = flag;
    }
    if (size.empty()) {
        size = number.need("bytes");
        offset = number.need("offset");
    }

    Field &field = number.field;
    number.relative = number.take("relative").has_value();
    number.take("big");
    field.little_endian = number.take("little") || number.take("endian") == "little";
    if (const auto mask = number.take("bitmask"))
        field.mask = integer(*mask, 1, UINT32_MAX);
    if (const auto base = number.take("string")) {
        const auto says = [&](const std::string &name) {
            return number.take(name) || base == name;
        };
        field.base = says("hex") ? 16 : says("dec") ? 10 : says("oct") ? 8 : 0;
    }
    field.size = decimal(size, 0, field.base ? 10 : 4);
    field.offset = operand(offset, -max_offset, max_offset);
    return number;
}

void PayloadOptions::byte_test(std::string_view value) {
    using Relation = ByteTest::Relation;
    static constexpr std::pair<std::string_view, Relation> relations[] = {
        {"<", Relation::less},      {"<=", Relation::at_most}, {"=", Relation::equal},
        {">=", Relation::at_least}, {">", Relation::greater},  {"&", Relation::shares_bits},
        {"^", Relation::differs}};
    Words words = split(value, ',');
    auto [size, sign, compared, offset] = take_arguments<4>(words);
    const Number read = number(size, offset, words);
    read.finish();
    const bool negated = take_negation(sign);
    const Relation *relation = look_up(relations, negated && sign.empty() ? "=" : sign);
    if (!relation)
        reject("{} is not an operator", quote(sign));
    if (read.field.size == 0)
        reject("reads no bytes");
    add(ByteTest{read.field, *relation, operand(compared, INT32_MIN, UINT32_MAX, true)},
        read.relative)
        .negated = negated;
}

void PayloadOptions::byte_jump(std::string_view value) {
    Words words = split(value, ',');
    const auto [size, offset] = take_arguments<2>(words);
    Number read = number(size, offset, words);
    ByteJump jump;
    jump.field = read.field;
    jump.multiplier = decimal(read.take("multiplier").value_or("1"), 1, max_offset);
    jump.align = read.take("align") ? 4 : 1;
    jump.from = read.take("from_beginning") ? ByteJump::From::beginning
                : read.take("from_end")     ? ByteJump::From::end
                                            : ByteJump::From::field;
    jump.post_offset = operand(read.take("post_offset").value_or("0"), -max_offset, max_offset);
    read.finish();
    _rule.monotone &= jump.from != ByteJump::From::end;
    add(jump, read.relative);
}

void PayloadOptions::byte_extract(std::string_view value) {
    Words words = split(value, ',');
    const auto [size, offset, name] = take_arguments<3>(words);
    Number read = number(size, offset, words);
    ByteExtract extract;
    extract.field = read.field;
    extract.operand.constant = decimal(read.take("multiplier").value_or("1"), 1, max_offset);
    extract.align = decimal(read.take("align").value_or("1"), 1, 4);
    read.finish();
    extract.variable = declare(name);
    add(extract, read.relative);
}

void PayloadOptions::byte_math(std::string_view value) {
    static constexpr std::string_view operations[] = {"+", "-", "*", "/", "<<", ">>"};
    Number read = number({}, {}, split(value, ','));
    const std::string_view operation = read.need("oper");
    if (std::count(std::begin(operations), std::end(operations), operation) == 0)
        reject("{} is not an operator", quote(operation));
    ByteExtract math;
    math.field = read.field;
    math.operation = operation[0];
    math.operand = operand(read.need("rvalue"), 0, UINT32_MAX, true);
    math.variable = declare(read.need("result"));
    math.moves_cursor = false;
    read.finish();
    add(math, read.relative);
}

/// Turns `rpc` into byte tests on five fields of an ONC RPC call: the message type, the RPC
/// version, the program, the program's version and the procedure.
void PayloadOptions::rpc(std::string_view value) {
    const std::bitset<256> &protocols = _rule.header.protocols;
    if (protocols[protocol::tcp] == protocols[protocol::udp])
        reject("is for tcp and udp rules");
    Words words = split(value, ',');
    if (words.empty() || words.size() > 3)
        reject("takes a program, a version and a procedure");
    words.insert(words.begin(), {"0", "2"});
    Field field;
    field.size = 4;
    field.offset.constant = protocols[protocol::tcp] ? 4 : 0; // the record's length
    for (const std::string_view word : words) {
        field.offset.constant += field.size;
        if (word != "*")
            add(ByteTest{field, ByteTest::Relation::equal, {integer(word, 0, UINT32_MAX), {}}})
                .buffer = Buffer::raw;
    }
}

} // namespace weir::detect::rules
