#include "proxy/nfs/tables.hh"

namespace weir::proxy::nfs {
namespace {

constexpr uint64_t block_size = 32 << 10;

std::string filed_under(uint64_t number, std::string_view text) {
    return XdrWriter().hyper(number).fixed(text).bytes;
}

std::string block_key(const FileState &file, uint64_t offset) {
    return XdrWriter().hyper(file.content).hyper(offset / block_size).bytes;
}

template <typename Value>
Value &find_or_make(LruMap<Value> &table, const std::string &key) {
    if (!table.find(key))
        table.put(key, {});
    return *table.find(key);
}

} // namespace

Grant *Tables::find_grant(const FileState &file, const Call &call) {
    return _grants.find(filed_under(file.protection, call.credential));
}

Grant &Tables::grant(const FileState &file, const Call &call) {
    return find_or_make(_grants, filed_under(file.protection, call.credential));
}

Rights &Tables::creator_rights(const FileState &file, const Call &call) {
    return find_or_make(_rights, file.attributes.protection() + call.credential);
}

const std::string *Tables::find_name(const FileState &folder, std::string_view name) {
    return _names.find(filed_under(folder.content, name));
}

void Tables::put_name(const FileState &folder, std::string_view name, std::string_view handle) {
    _names.put(filed_under(folder.content, name), std::string(handle), handle.size());
}

void Tables::erase_name(const FileState &folder, std::string_view name) {
    _names.erase(filed_under(folder.content, name));
}

std::optional<std::string> Tables::read(const FileState &file, uint64_t offset, uint64_t size) {
    std::string bytes;
    while (bytes.size() < size) {
        const size_t start = offset % block_size;
        const size_t count = std::min(size - bytes.size(), block_size - start);
        const Extent *extent = _blocks.find(block_key(file, offset));
        if (!extent || start < extent->start ||
            start + count > extent->start + extent->bytes.size())
            return std::nullopt;
        bytes.append(extent->bytes, start - extent->start, count);
        offset += count;
    }
    return bytes;
}

void Tables::write(const FileState &file, uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
        const size_t start = offset % block_size;
        const std::string_view part = ascii::take(bytes, block_size - start);
        std::string key = block_key(file, offset);
        Extent extent{start, std::string(part)};
        if (const Extent *old = _blocks.find(key);
            old && old->start <= start + part.size() && start <= old->start + old->bytes.size()) {
            extent.bytes.append(old->bytes,
                                std::min(start + part.size() - old->start, old->bytes.size()));
            if (old->start < start)
                extent.bytes.insert(0, old->bytes, 0, start - old->start);
            extent.start = std::min(start, old->start);
        }
        const size_t size = extent.bytes.capacity();
        _blocks.put(std::move(key), std::move(extent), size);
        offset += part.size();
    }
}

size_t Tables::memory() const {
    return files.memory() + _grants.memory() + _rights.memory() + _names.memory() +
           _blocks.memory();
}

} // namespace weir::proxy::nfs
