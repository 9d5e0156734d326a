#include "proto/files/content.hh"

#include "base/hex.hh"
#include "proto/files/media_type.hh"

namespace weir::proto {

void FileContent::add(Bytes bytes) {
    _md5.add(bytes);
    _sha1.add(bytes);
    _sha256.add(bytes);
    _first_bytes += bytes.first(type_sample_size - _first_bytes.size()).text();
    _size += bytes.size;
    if (_writer)
        _writer->add(bytes);
}

std::string_view FileContent::media_type() const {
    return _size == 0 ? std::string_view() : sniff_media_type(_first_bytes);
}

void FileContent::finish(FileRecord &record) {
    constexpr size_t md5_size = 16;
    constexpr size_t sha1_size = 20;
    const Sha256 sha256 = _sha256.finish();
    record.hashes = {hex_of({_md5.finish().data(), md5_size}),
                     hex_of({_sha1.finish().data(), sha1_size}),
                     hex_of({sha256.data(), sha256.size()})};
    if (_writer)
        record.store_result = _writer->commit(sha256);
}

} // namespace weir::proto
