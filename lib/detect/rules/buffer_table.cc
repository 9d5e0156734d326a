#include "detect/rules/buffer_table.hh"

#include <algorithm>

#include "detect/rules/syntax.hh"

namespace weir::detect::rules {

bool NamedBuffer::is_list() const {
    return std::any_of(fields.begin(), fields.end(), [](const FieldSpec *field) {
        return field && field->type == FieldType::structure;
    });
}

Buffer BufferTable::number_of(const NamedBuffer &buffer, Dialect dialect) {
    std::string key = fmt::format("{} {}", static_cast<int>(dialect), buffer.keyword);
    for (const Transform &transform : *buffer.transforms)
        key += fmt::format(" {} {} {}", static_cast<int>(transform.kind), transform.argument.size(),
                           transform.argument);
    if (const auto known = _numbers.find(key); known != _numbers.end())
        return known->second;
    if (_buffers.size() == max_buffers)
        reject("the rules have more than {} different buffers and transforms", max_buffers);
    _buffers.push_back(buffer);
    return _numbers[key] = static_cast<Buffer>(stream_buffer_count + _buffers.size() - 1);
}

} // namespace weir::detect::rules
