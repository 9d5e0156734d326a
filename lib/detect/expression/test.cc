#include "detect/expression/test.hh"

#include "base/text_file.hh"

namespace weir::detect::expression {
namespace {

/// Keeps one of the values that a subscriber describes.
class Picker final : Fields {
  public:
    Picker(const Operand &operand, const Subject &subject) : _name(operand.name) {
        subject.control.peer(subject.peers[operand.peer])->describe_event(subject.event, *this);
    }

    uint64_t picked_number = absent;
    std::optional<std::string> picked_text;

  private:
    std::string_view only() const override { return _name; }
    void number(std::string_view name, uint64_t value) override {
        if (name == _name)
            picked_number = std::min(value, absent - 1);
    }
    void flag(std::string_view name, bool value) override { number(name, value); }
    void text(std::string_view name, std::string_view value) override {
        if (name == _name)
            picked_text = lower_case(value);
    }

    std::string_view _name;
};

} // namespace

uint64_t Operand::described_number(const Subject &subject) const {
    return Picker(*this, subject).picked_number;
}

std::optional<std::string> Operand::text(const Subject &subject) const {
    if (!field)
        return Picker(*this, subject).picked_text;
    // The only built-in text field is `app_proto`. It is empty until the flow has been labelled.
    if (!subject.event.flow)
        return std::nullopt;
    return std::string(subject.control.app_proto());
}

bool AddressTest::passes(const Subject &subject) const {
    const Flow *flow = subject.event.flow;
    return flow && hosts.has({field->address(subject.event), flow->key.ip_version}) != negated;
}

bool TextTest::passes(const Subject &subject) const {
    const std::optional<std::string> text = operand.text(subject);
    if (!text)
        return false;
    return negated != (partial ? text->find(texts.front()) != std::string::npos
                               : std::binary_search(texts.begin(), texts.end(), *text));
}

bool PairTest::passes(const Subject &subject) const {
    const uint64_t a = left.number(subject);
    const uint64_t b = right.number(subject);
    if (a == absent || b == absent)
        return false;
    if (left.field && left.field->address) // a key holds only part of an IPv6 address
        return (left.field->address(subject.event) == right.field->address(subject.event)) ==
               if_equal;
    if (a == b)
        return if_equal;
    return a < b ? if_less : if_greater;
}

} // namespace weir::detect::expression
