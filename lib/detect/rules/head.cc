#include "detect/rules/head.hh"

#include <algorithm>

#include "base/ascii.hh"
#include "detect/rules/packet_fields.hh"

namespace weir::detect::rules {

/// Adds the values of one buffer after another.
class Head::Copier final : public FieldValue {
  public:
    Copier(Head &head, std::string_view text, TransformScratch &scratch)
        : _head(head), _text(ascii::bytes_of(text)), _scratch(scratch) {
        head._values.clear();
        head._copy.assign(_text.begin(), _text.end());
    }

    void begin(Buffer buffer, const Transforms *transforms) {
        _buffer = buffer;
        _transforms = transforms;
    }
    void text(std::string_view value) override {
        if (!_transforms || _transforms->empty())
            add(ascii::bytes_of(value));
        else if (const auto result = transformed(value, *_transforms, _scratch))
            add(ascii::bytes_of(*result));
    }
    void number(uint64_t value) override { text(std::to_string(value)); }
    void flag(bool) override {}

  private:
    void add(Bytes value) {
        std::vector<uint8_t> &copy = _head._copy;
        const bool is_slice = !value.empty() && _text.holds(value);
        const size_t begin = is_slice ? value.data - _text.data : copy.size();
        _head._values.push_back(
            {_buffer, static_cast<uint32_t>(begin), static_cast<uint32_t>(value.size)});
        if (!is_slice)
            copy.insert(copy.end(), value.begin(), value.end());
    }

    Head &_head;
    Bytes _text;
    TransformScratch &_scratch;
    Buffer _buffer = Buffer::raw;
    const Transforms *_transforms = nullptr;
};

void Head::assign(const FieldSource &source, const std::vector<Buffer> &fields,
                  const BufferTable &table, TransformScratch &scratch) {
    using Origin = NamedBuffer::Origin;
    Copier copier(*this, source.text, scratch);
    if (!source.raw.empty())
        copier.text(source.raw.text());
    for (const Buffer buffer : fields) {
        const NamedBuffer &named = table[buffer];
        copier.begin(buffer, named.transforms.get());
        if (const FieldSpec *field = named.fields[source.protocol]; field && source.transaction)
            field->get(*source.transaction, copier);
        else if (named.origin == Origin::file_name && source.file_name)
            copier.text(*source.file_name);
        else if (named.origin == Origin::packet && source.packet)
            if (const Bytes part = part_of(*source.packet, named.part); !part.empty())
                copier.text(part.text());
    }
    _present = true;
}

const Head::Value *Head::find(Buffer buffer, size_t number) const {
    const auto first = std::partition_point(
        _values.begin(), _values.end(), [&](const Value &value) { return value.buffer < buffer; });
    const size_t at = first - _values.begin() + number;
    return at < _values.size() && _values[at].buffer == buffer ? &_values[at] : nullptr;
}

} // namespace weir::detect::rules
