// The keywords that read numbers from the payload.
#include <algorithm>
#include <map>

#include "detect/rules/keywords/draft.hh"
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

using Words = std::vector<std::string_view>;

/// The parsed arguments of a `byte_*` option: the field that it reads, and its remaining flags.
struct Number {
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
Number number(RuleDraft &draft, std::string_view size, std::string_view offset,
              const Words &flags) {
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
    const std::string_view endian = number.take("endian").value_or("");
    if (number.take("little") || endian == "little")
        field.order = Field::Order::little_endian;
    if (number.take("dce") || endian == "dce")
        field.order = Field::Order::of_dcerpc;
    draft.rule.reads_byte_order |= field.order == Field::Order::of_dcerpc;
    field.is_wide = draft.is_suricata();
    if (const auto mask = number.take("bitmask"))
        field.mask = integer(*mask, 1, field.is_wide ? INT64_MAX : UINT32_MAX);
    if (const auto base = number.take("string")) {
        const auto says = [&](const std::string &name) {
            return number.take(name) || base == name;
        };
        const uint8_t usual_base = draft.dialect == Dialect::snort3 ? 10 : 0;
        field.base = says("hex") ? 16 : says("dec") ? 10 : says("oct") ? 8 : usual_base;
    }
    field.size = draft.operand(size, 0, field.max_size());
    field.takes_all_digits = field.is_wide && field.base && size == "0";
    const int64_t farthest = field.is_wide ? INT32_MAX : draft.max_offset();
    field.offset = draft.operand(offset, -farthest, farthest);
    return number;
}

void read_byte_test(RuleDraft &draft, const Option &option) {
    using Relation = ByteTest::Relation;
    static constexpr std::pair<std::string_view, Relation> relations[] = {
        {"<", Relation::less},      {"<=", Relation::at_most}, {"=", Relation::equal},
        {">=", Relation::at_least}, {">", Relation::greater},  {"&", Relation::shares_bits},
        {"^", Relation::differs}};
    Words words = split(option.value, ',');
    auto [size, sign, compared, offset] = take_arguments<4>(words);
    const Number read = number(draft, size, offset, words);
    read.finish();
    const bool negated = take_negation(sign);
    const Relation *relation = look_up(relations, negated && sign.empty() ? "=" : sign);
    if (!relation)
        reject("{} is not an operator", quote(sign));
    if (read.field.size.constant == 0 && !read.field.size.variable && !read.field.takes_all_digits)
        reject("reads no bytes");
    draft
        .add(ByteTest{read.field, *relation,
                      draft.operand(compared, INT32_MIN,
                                    read.field.is_wide ? INT64_MAX : UINT32_MAX, true)},
             read.relative)
        .negated = negated;
}

void read_byte_jump(RuleDraft &draft, const Option &option) {
    Words words = split(option.value, ',');
    const auto [size, offset] = take_arguments<2>(words);
    Number read = number(draft, size, offset, words);
    ByteJump jump;
    jump.field = read.field;
    jump.stops_at_start = draft.is_suricata();
    jump.multiplier = decimal(read.take("multiplier").value_or("1"), 1, draft.max_offset());
    jump.align = read.take("align") ? 4 : 1;
    jump.from = read.take("from_beginning") ? ByteJump::From::beginning
                : read.take("from_end")     ? ByteJump::From::end
                                            : ByteJump::From::field;
    jump.post_offset = draft.operand(read.take("post_offset").value_or("0"), -draft.max_offset(),
                                     draft.max_offset());
    read.finish();
    draft.rule.monotone &= jump.from != ByteJump::From::end;
    draft.add(jump, read.relative);
}

void read_byte_extract(RuleDraft &draft, const Option &option) {
    Words words = split(option.value, ',');
    const auto [size, offset, name] = take_arguments<3>(words);
    Number read = number(draft, size, offset, words);
    ByteExtract extract;
    extract.field = read.field;
    extract.operand.constant =
        decimal(read.take("multiplier").value_or("1"), 1, draft.max_offset());
    extract.align = decimal(read.take("align").value_or("1"), 1, 4);
    read.finish();
    extract.variable = draft.declare(name);
    draft.add(extract, read.relative);
}

void read_byte_math(RuleDraft &draft, const Option &option) {
    static constexpr std::string_view operations[] = {"+", "-", "*", "/", "<<", ">>"};
    Number read = number(draft, {}, {}, split(option.value, ','));
    const std::string_view operation = read.need("oper");
    if (std::count(std::begin(operations), std::end(operations), operation) == 0)
        reject("{} is not an operator", quote(operation));
    ByteExtract math;
    math.field = read.field;
    math.operation = operation[0];
    math.operand = draft.operand(read.need("rvalue"), 0, UINT32_MAX, true);
    math.variable = draft.declare(read.need("result"));
    math.moves_cursor = draft.is_suricata();
    read.finish();
    draft.add(math, read.relative);
}

/// Turns `rpc` into byte tests on five fields of an ONC RPC call: the message type, the RPC
/// version, the program, the program's version and the procedure.
void read_rpc(RuleDraft &draft, const Option &option) {
    const std::bitset<256> &protocols = draft.rule.header.protocols;
    if (protocols[protocol::tcp] == protocols[protocol::udp])
        reject("is for tcp and udp rules");
    Words words = split(option.value, ',');
    if (words.empty() || words.size() > 3)
        reject("takes a program, a version and a procedure");
    words.insert(words.begin(), {"0", "2"});
    Field field;
    field.size.constant = 4;
    field.offset.constant = protocols[protocol::tcp] ? 4 : 0; // the record's length
    for (const std::string_view word : words) {
        field.offset.constant += field.size.constant;
        if (word != "*")
            draft.add_in(
                {Buffer::raw},
                ByteTest{field, ByteTest::Relation::equal, {integer(word, 0, UINT32_MAX), {}}});
    }
}

} // namespace

std::vector<Keyword> byte_keywords() {
    return {{"byte_test", in_all, Argument::needed, read_byte_test},
            {"byte_jump", in_all, Argument::needed, read_byte_jump},
            {"byte_extract", in_all, Argument::needed, read_byte_extract},
            {"byte_math", in_all, Argument::needed, read_byte_math},
            {"rpc", in_all, Argument::needed, read_rpc}};
}

} // namespace weir::detect::rules
